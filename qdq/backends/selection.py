"""From a module to a function of arrays."""

from importlib import import_module

from qdq.backend_names import BACKENDS
from qdq.backends.model import BackendError, Model
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.suggestions import suggestion
from qdq_dialect.ir import walk
from qdq_passes.rewriting.conversion import is_plain
from qdq_passes.targets.names import PORTABLE


def load_model(module: ModuleOp, backend: str = "numpy") -> Model:
    """`@main` as a function. The model takes the module for its own, and lowers it first if the back end needs that."""
    if backend not in BACKENDS:
        raise BackendError(f"unknown back end '{backend}'{suggestion(backend, BACKENDS)}")
    if backend == "numpy":
        return _interpreted(module)
    try:
        engine = import_module(f"qdq.backends.{backend}")
    except ModuleNotFoundError as error:
        cure = f"pip install 'qdq-dialect[{'xla' if backend == 'native' else backend}]'"
        raise BackendError(f"the {backend} back end needs '{error.name}': {cure}") from None
    from qdq.backends.compiled import CompiledModel

    spell_for_back_ends(module, engine.TARGET)
    return CompiledModel(module, backend, engine.compile_program)


def spell_for_back_ends(module: ModuleOp, target: str = PORTABLE) -> None:
    """Leave only ops that every back end knows. A program that proves to be quantized is lowered for `target`."""
    from qdq_passes.transforms.expand_newer_ops import ExpandNewerOps
    from qdq_passes.transforms.importer.calls import import_foreign_ops, refuse_leftover_calls

    import_foreign_ops(module)
    if not all(map(is_plain, walk(module))):
        from qdq_passes.pipelines.lower import Lower

        Lower(target).run(module)
    else:
        refuse_leftover_calls(module)
        ExpandNewerOps().run(module)


def _interpreted(module: ModuleOp) -> Model:
    from qdq_dialect.interpreter import Interpreter, UnsupportedError
    from qdq_passes.transforms.importer.calls import import_foreign_ops, refuse_leftover_calls

    import_foreign_ops(module)
    interpreter, name = Interpreter(module), module.main.symbol
    try:
        interpreter.require_support(name)
    except UnsupportedError:
        refuse_leftover_calls(module)  # it has the cure; a call that was given a reference does not come here
        raise
    return lambda arguments: interpreter.run(name, arguments)
