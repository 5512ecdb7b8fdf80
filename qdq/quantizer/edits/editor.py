"""Making edits while logging them, and making them again from the log."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from qdq.io.spool import has_mapped_weights, page_out
from qdq.quantizer.edits import kinds
from qdq.quantizer.edits.kinds import Edit, references_to
from qdq.quantizer.edits.storage import write_log
from qdq.quantizer.heads import heads_to_tie
from qdq.quantizer.keep_float import named_layers
from qdq.quantizer.preparation.batched_weights import has_batched_weights
from qdq.quantizer.preparation.rare_ops import needs_spelling_for_integers
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.scalars import Array
from qdq_dialect.ir import Op, walk
from qdq_passes.pipelines.notes import remove_notes
from qdq_passes.transforms.jax_convention import platform_place


class Editor:
    """The only way in which the quantizer changes the float model. It notices a change that went around it."""

    def __init__(self, module: ModuleOp) -> None:
        remove_notes(module)  # those of an earlier run are about another model
        self.module = module
        self.edits: list[Edit] = []
        self._graph = _graph_hash(module)
        self._is_mapped = has_mapped_weights(module)

    def prepare(
        self,
        keep_float: Sequence[str] = (),
        integer_only: bool = False,
        read_names: Callable[[ModuleOp], None] | None = None,
    ) -> None:
        """Bring the layers and their weights into view, and mark those that the patterns name.

        `read_names` sees the model while its weights still have their names.
        """
        self.make(kinds.ImportConstants())
        if integer_only:
            self.make(kinds.InlineComposites())
        self.make(kinds.ExposeLayers())
        if platform_place(self.module.main) is not None:
            self.make(kinds.MergePlatforms())
        if integer_only and needs_spelling_for_integers(self.module):
            self.make(kinds.SpellForIntegers())
        kept = named_layers(self.module, keep_float)  # before folding, which loses the names of weights
        if kept:
            self.make(kinds.KeepFloat(references_to(kept, self.module)))
        if read_names is not None:
            read_names(self.module)
        self.make(kinds.FoldConstants())
        if has_batched_weights(self.module):
            self.make(kinds.UnbatchWeights())
        if integer_only:
            self.make(kinds.PrecomputeConstants())

    def tie_heads(self) -> None:
        if any(heads_to_tie(self.module)):
            self.make(kinds.TieHeads())

    def separate_layers(self) -> None:
        self.make(kinds.SeparateLayers())

    def divide_after(self, ops: Iterable[Op]) -> None:
        self.make(kinds.DivideAfter(references_to(ops, self.module)))

    def smooth(self, factors: Mapping[Op, Array]) -> None:
        if factors:
            self.make(kinds.Smooth(references_to(factors, self.module), tuple(factors.values())))

    def make(self, edit: Edit) -> None:
        """Make an edit and log it."""
        self._require_no_unlogged_edit()
        self.edits.append(edit.make(self.module))
        self._graph = _graph_hash(self.module)
        if self._is_mapped:  # then the weights that the edit made do not stay in memory either
            page_out(self.module)

    def store(self, quantized: ModuleOp) -> None:
        """Put the log on the module that was made from the float model, in the place of all other notes."""
        self._require_no_unlogged_edit()
        remove_notes(quantized)
        write_log(self.edits, quantized)

    def _require_no_unlogged_edit(self) -> None:
        assert self._graph == _graph_hash(self.module), "the float model was changed by something other than an Edit"


def replay(float_model: ModuleOp, edits: Iterable[Edit]) -> None:
    """Change `float_model` in place as the quantizer did. Raises `Error` if the edits were made to another model."""
    for edit in edits:
        edit.remake(float_model)


def _graph_hash(module: ModuleOp) -> int:
    """A hash of the identities of all ops, operands and properties. It reads no weights."""
    return hash(tuple((op, *op.inputs, *map(id, op.properties.values())) for op in walk(module)))
