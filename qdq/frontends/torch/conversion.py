"""From a `torch.export.ExportedProgram` to a program. The weights go around torch-mlir, and never become text."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Container, Iterable, Mapping
from dataclasses import replace
from inspect import Parameter
from typing import Any

import torch
from torch.export.graph_signature import InputKind, OutputKind
from torch.utils import _pytree as pytree
from torch_mlir import fx, ir
from torch_mlir.dialects.torch import register_dialect
from torch_mlir.extras.fx_importer import FxImporter

from qdq.frontends.constant_arguments import make_constants
from qdq.frontends.torch.comparison import first_difference, sizes_that_differ_at_one
from qdq.frontends.torch.decompositions import decompositions
from qdq.frontends.torch.exporting import parameters_of, quietly
from qdq.frontends.torch.guards import assert_guards
from qdq.frontends.torch.signature import TorchSignature
from qdq.io.program import Program
from qdq.wording import first_lines
from qdq_dialect import syntax
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.errors import Error, Note, QdqWarning
from qdq_dialect.core.location import Location, Origin
from qdq_dialect.ir import Op, walk
from qdq_passes.transforms.importer.calls import import_foreign_ops

_NODE = "node"
"""torch-mlir keeps only files and lines. So each node goes in as a line of this file, and gets its names afterwards."""
_FRAME = re.compile(r'File "([^"]+)", line (\d+),')
_NODE_LINE = re.compile(rf'"{_NODE}":(\d+):0')
_CURE = "compute that part outside the model, or export with litert-torch; see docs/pytorch.md"
_TORCH_FOLDER = os.path.dirname(torch.__file__) + os.sep


def convert(exported: Any, name: str, source: Any = None) -> Program:
    """`source` is the module. It tells of parameters and of branches that its exported program lacks."""
    forward = None if source is None else parameters_of(source)
    _refuse_training(exported)
    guards = getattr(exported, "_guards_code", ())
    example = exported.example_inputs
    example_leaves = pytree.tree_leaves(example)
    try:
        with quietly():
            exported = exported.run_decompositions(decompositions())
    except Exception as error:
        raise Error(f"PyTorch cannot decompose the program: {first_lines(error)}") from error
    graph = exported.graph
    results = _keep_tensor_results(exported)
    unread = _unread_keywords(exported, forward)
    examples = [x for number, x in enumerate(example_leaves) if isinstance(x, torch.Tensor) and number not in unread]
    arguments, weights, names = _keep_tensor_inputs(exported, unread)
    signature = TorchSignature.of(exported, arguments, results, forward, unread)
    nodes = list(graph.nodes)
    origins = list(map(_origin_of, nodes))
    for line, node in enumerate(nodes):
        node.meta["stack_trace"] = f'File "{_NODE}", line {line},'
    module = syntax.parse(_stablehlo_text(exported.graph_module, nodes, origins), name)
    import_foreign_ops(module)
    lines = _locate(module, origins)
    make_constants(module.main, weights, names)
    never_one: set[Any] = set()

    def with_weights(tensors: Iterable[Any]) -> list[Any]:
        given = iter(tensors)
        return [weights[place] if place in weights else next(given) for place in range(len(names))]

    def run_graph(tensors: Iterable[Any]) -> Any:
        return torch.fx.Interpreter(exported.graph_module).run(*with_weights(tensors))

    if len(examples) == len(signature.tensors) and not any(tensor.is_meta for tensor in examples):
        if source is not None:
            never_one = sizes_that_differ_at_one(source, example, examples, signature, run_graph)
        sources = {op: nodes[line] for op, line in lines.items()}
        if node := first_difference(exported.graph_module, with_weights(examples), module, examples, sources):
            title = _title(node, origins[nodes.index(node)])
            message = f"torch-mlir's program differs from PyTorch's on the example, first at {title}; {_CURE}"
            warnings.warn(QdqWarning(message), stacklevel=2)
    for argument, path in zip(module.main.block.args, signature.paths, strict=True):
        argument.location = replace(module.main.location, origin=Origin("name", path))  # type: ignore[assignment]
    assert_guards(module.main, signature, exported.range_constraints, guards, never_one)
    return Program(module, signature)


def _refuse_training(exported: Any) -> None:
    """Dropout would be random, and a batch norm would take its statistics from each batch."""
    cure = "call eval() on the model before it is exported, and give F.dropout training=self.training"
    for node in exported.graph.nodes:
        schema = getattr(node.target, "_schema", None)
        given = dict(zip((argument.name for argument in schema.arguments), node.args, strict=False)) if schema else {}
        drops = given.get("train") and given.get("p", given.get("dropout"))
        if drops or given.get("dropout_p") or (given.get("training") and given.get("running_mean") is not None):
            raise Error(f"{_title(node, _origin_of(node))} is in training mode; {cure}")


def _keep_tensor_results(exported: Any) -> list[Any]:
    """Leave out what is no tensor, and the new values of inputs that were changed in place. Gives the rest's values."""
    end = exported.graph.output_node()
    kept = []
    for node, spec in zip(end.args[0], exported.graph_signature.output_specs, strict=True):
        if spec.kind is OutputKind.BUFFER_MUTATION:
            raise Error(f"the model changes its buffer '{spec.target}'; make such state an argument and a result")
        if spec.kind is OutputKind.USER_OUTPUT and isinstance(getattr(node, "meta", {}).get("val"), torch.Tensor):
            kept.append(node)
    end.args = (tuple(kept),)
    exported.graph.eliminate_dead_code()
    return [node.meta["val"] for node in kept]


def _unread_keywords(exported: Any, forward: Mapping[str, Parameter] | None) -> set[int]:
    """The numbers of the leaves that went to `**kwargs` and that no op reads, as some of a tokenizer's tensors do."""
    if forward is None:
        return set()
    pairs = zip(exported.graph.find_nodes(op="placeholder"), exported.graph_signature.input_specs, strict=True)
    leaves = [node for node, spec in pairs if spec.kind is InputKind.USER_INPUT]
    _, kwargs = pytree.tree_unflatten(range(len(leaves)), exported.call_spec.in_spec)
    extras = pytree.tree_leaves([numbers for key, numbers in kwargs.items() if key not in forward])
    return {number for number in extras if not leaves[number].users}


def _keep_tensor_inputs(exported: Any, unread: Container[int]) -> tuple[list[Any], dict[int, Any], list[str]]:
    """Leave out Python values, unused weights, and the user's leaves whose numbers are in `unread`.

    Gives the traced value of each of the user's leaves, the weights by their place, and a name for each place.
    """
    state = exported.state_dict | exported.constants  # the latter has the buffers that are not persistent
    arguments, weights, names = list[Any](), {}, list[str]()
    placeholders = exported.graph.find_nodes(op="placeholder")
    for node, spec in zip(placeholders, exported.graph_signature.input_specs, strict=True):
        value, is_given = node.meta.get("val"), spec.kind is InputKind.USER_INPUT
        is_argument = is_given and len(arguments) not in unread
        if is_given:
            arguments.append(value)
        if isinstance(value, torch.Tensor) and (is_argument or node.users):
            if not is_given:
                weights[len(names)] = state[spec.target]
            names.append(spec.target or "")
        elif node.users:
            raise Error(f"the input '{node.name}' is no tensor, and yet is dynamic; make it a tensor, or a constant")
        else:
            exported.graph.erase_node(node)
    return arguments, weights, names


def _origin_of(node: Any) -> Origin:
    """The path of the innermost module, around the innermost line that is not PyTorch's own."""
    paths = [path for path, _ in (node.meta.get("nn_module_stack") or {}).values()]
    frames = [frame for frame in _FRAME.findall(node.meta.get("stack_trace") or "") if _TORCH_FOLDER not in frame[0]]
    lines = tuple(Origin("file", file, f":{line}:0") for file, line in frames[-1:])
    return Origin("name", paths[-1] if paths else "", children=lines)


def _locate(module: ModuleOp, origins: list[Origin]) -> dict[Op, int]:
    """Give each op the origin of its node. Returns the number of that node."""
    lines = {}
    for op in walk(module):
        parts = op.location.origin.nodes() if op.location.origin else ()
        line = next((int(part.position.split(":")[1]) for part in parts if part.name == _NODE), None)
        origin = None
        if line is not None:
            lines[op], origin = line, origins[line]
        if origin is not None and not origin.name:
            origin = next(iter(origin.children), None)
        op.location = Location(op.location.source, op.location.offset, origin)
    return lines


def _title(node: Any, origin: Origin) -> str:
    places = [origin.name, *(f"{line.name}:{line.position.split(':')[1]}" for line in origin.children)]
    return f"{node.target}" + (f" in {', '.join(filter(None, places))}" if any(places) else "")


def _stablehlo_text(graph_module: Any, nodes: list[Any], origins: list[Origin]) -> str:
    """Any error counts, since some of torch-mlir's passes give one and go on."""
    context, errors = ir.Context(), list[tuple[str, str]]()
    register_dialect(context)

    def keep(diagnostic: Any) -> bool:
        if diagnostic.severity == ir.DiagnosticSeverity.ERROR:
            errors.append((str(diagnostic.location), diagnostic.message))
        return True

    context.enable_multithreading(False)  # the handler is Python's
    try:
        with context.attach_diagnostic_handler(keep), quietly():
            converted = fx.stateless_fx_import(graph_module, "stablehlo", FxImporter(context=context))
    except Exception as error:
        errors.append(("", first_lines(error)))
    if not errors:
        return str(converted.operation.get_asm(enable_debug_info=True))
    location, message = errors[0]
    found = _NODE_LINE.search(location)
    title = _title(nodes[int(found[1])], origins[int(found[1])]) if found else "the program"
    raise Error(f"torch-mlir cannot convert {title}: {message[:200]}", notes=[Note(_CURE)])
