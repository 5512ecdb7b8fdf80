"""LLVM's compiler. Machine code lasts as long as the process, since XLA never forgets a function."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from itertools import count
from typing import Any

from llvmlite import binding, ir

from qdq.native.codegen.emitter import Llvm
from qdq.native.codegen.instruction_sets import InstructionSet
from qdq.native.codegen.tasks import emit_task
from qdq.native.kernel import Kernel

_numbers = count()
_addresses: dict[tuple[Kernel, InstructionSet], int] = {}


def target_machine(processor: InstructionSet) -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    name, features = processor.processor
    return binding.Target.from_default_triple().create_target_machine(cpu=name, features=features, opt=2, jit=True)


@cache
def _engine(processor: InstructionSet) -> Any:
    return binding.create_mcjit_compiler(binding.parse_assembly(""), target_machine(processor))


def new_name(stem: str) -> str:
    return f"{stem}{next(_numbers)}"


def load(module: Llvm, processor: InstructionSet, names: Iterable[str]) -> list[int]:
    """Compile `module`, and give the addresses of these functions."""
    parsed, engine = binding.parse_assembly(str(module)), _engine(processor)
    parsed.verify()
    engine.add_module(parsed)
    engine.finalize_object()
    return [engine.get_function_address(name) for name in names]


def compile_kernels(kernels: Iterable[Kernel], processor: InstructionSet) -> list[int]:
    """The address of the task of each kernel. Equal kernels are compiled once."""
    keys = [(kernel, processor) for kernel in kernels]
    names = {key: new_name("task") for key in keys if key not in _addresses}
    if names:
        module = ir.Module()
        for key, name in names.items():
            emit_task(module, name, *key)
        _addresses.update(zip(names, load(module, processor, names.values()), strict=True))
    return [_addresses[key] for key in keys]
