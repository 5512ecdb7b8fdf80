"""Tracing follows one side of `if x.shape[0] > 4`, and notes the sizes that take it. torch-mlir drops those notes."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Mapping
from typing import Any

import torch

from qdq.frontends.torch.signature import TorchSignature
from qdq_dialect import stablehlo as hlo
from qdq_dialect.builtin.func import FuncOp
from qdq_dialect.builtin.types import TensorType
from qdq_dialect.core.scalars import i32
from qdq_dialect.ir import ops_of
from qdq_passes.rewriting import Builder

_REMAINDER = re.compile(r"\(L\['(\w+)'\](\S*)\.size\(\)\[(\d+)\] % (\d+)\) ([=!]=) (\d+)")
"""Guards such as `size != 512` are left out: mostly they come from PyTorch's own shortcuts, which keep the values."""


def assert_guards(
    main: FuncOp, signature: TorchSignature, ranges: Mapping[Any, Any], guards: Iterable[str], never_one: Container[Any]
) -> None:
    """Stop the program at a size outside its range, or with another remainder than in the example.

    Tracing assumes 2 of any size, so that bound holds only for the sizes in `never_one`.
    """
    build = Builder(ops_of(main.block)[0])
    arguments = dict(zip(signature.paths, main.block.args, strict=True))

    def require(name: str, axis: int, direction: str, number: int, words: str, modulus: int = 0) -> None:
        size = build.make(hlo.GetDimensionSizeOp, [arguments[name]], TensorType((), i32), dimension=axis)
        holds = (size.apply(hlo.RemainderOp, modulus) if modulus else size).compare(direction, number)
        build.assert_that(holds, f"axis {axis} of {name} has size {{0}}, but the export holds only for {words}", size)

    for leaf in signature.tensors:
        for axis, size in enumerate(leaf.value.shape):
            if isinstance(size, torch.SymInt) and (bounds := ranges.get(size.node.expr)) is not None:
                if bounds.lower > 2 or size.node.expr in never_one:
                    require(leaf.name, axis, "GE", int(bounds.lower), f"at least {bounds.lower}")
                if bounds.upper < i32.max:
                    require(leaf.name, axis, "LE", int(bounds.upper), f"at most {bounds.upper}")
    for found in filter(None, map(_REMAINDER.fullmatch, guards)):
        name, modulus, sign, rest = found[1] + found[2], int(found[4]), found[5], int(found[6])
        if name in arguments:
            require(
                name, int(found[3]), "EQ" if sign == "==" else "NE", rest, f"size % {modulus} {sign} {rest}", modulus
            )
