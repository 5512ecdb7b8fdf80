"""XLA's C interface for foreign functions, as `xla/ffi/api/c_api.h` in jaxlib declares it, and our handler for it."""

from __future__ import annotations

import ctypes
import mmap
import re
from ctypes import c_int, c_int64, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

import jax
from llvmlite import ir

from qdq.native import threads
from qdq.native.codegen.compiling import load, new_name
from qdq.native.codegen.emitter import I32, I64, POINTER, Emitter, Llvm
from qdq.native.codegen.instruction_sets import INSTRUCTION_SETS

KNOWN_VERSIONS = ("0.3", "0.4", "0.5", "0.6")
"""Those whose structures begin as the ones below do."""
_METADATA_EXTENSION, _INVALID_ARGUMENT, _RESOURCE_EXHAUSTED = 1, 3, 8
_HUGE_BYTES = 4 << 20
"""Two huge pages, so that one lies wholly inside."""
_MISMATCH = ctypes.create_string_buffer(b"these are not the buffers that qdq made the kernels for")
_OUT_OF_MEMORY = ctypes.create_string_buffer(b"out of memory for the rows that a kernel of qdq works on")


def _structure(**fields: Any) -> Any:
    """Each of XLA's structures starts with its size and a list of extensions."""
    head = {"size": ctypes.c_size_t, "extension": c_void_p}
    return type("Structure", (ctypes.Structure,), {"_fields_": list((head | fields).items())})


_Version = _structure(major=c_int, minor=c_int)
_Buffer = _structure(type=c_int, data=c_void_p, rank=c_int64, dims=c_void_p)
_Buffers = _structure(count=c_int64, kinds=c_void_p, buffers=c_void_p)
_Frame = _structure(api=c_void_p, context=c_void_p, stage=c_int, arguments=_Buffers, results=_Buffers)
_Api = _structure(
    version=_Version,
    internal=c_void_p,
    create_error=c_void_p,
    others=c_void_p * 10,
    schedule=c_void_p,
    count_threads=c_void_p,
)
_EXTENSION_TYPE, _EXTENSION_METADATA, _METADATA_VERSION = 8, 24, 8  # offsets in the two structures that start otherwise


class Call(ctypes.Structure):
    """All that the handler knows of one custom call."""

    _fields_ = (
        *((name, c_int64) for name in ("steps", "step_count", "tasks", "most_workers")),
        *((name, c_int64) for name in ("argument_count", "result_count", "arena_bytes")),
        ("buffers", c_void_p),  # the data type and the number of elements of each
    )


@cache
def version() -> str | None:
    """That of the interface in the installed jaxlib."""
    header = Path(jax.ffi.include_dir(), "xla/ffi/api/c_api.h")
    numbers = re.findall(r"#define XLA_FFI_API_M..OR (\d+)", header.read_text()) if header.exists() else []
    return ".".join(numbers) or None


def register(name: str, call: Call) -> None:
    """Make `call` the target of that name. The caller keeps it, and all that it points to, for good."""
    module, symbol = ir.Module(), new_name("handler")
    emit = Emitter(module, symbol, POINTER, POINTER)
    handler = emit.inttoptr(I64(_handler()), ir.FunctionType(POINTER, [POINTER, POINTER]).as_pointer())
    emit.ret(emit.call(handler, [emit.function.args[0], emit.inttoptr(I64(ctypes.addressof(call)), POINTER)]))
    (address,) = load(module, INSTRUCTION_SETS[-1], [symbol])
    function = ctypes.CFUNCTYPE(c_void_p, c_void_p)(address)
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(function), platform="cpu")


@cache
def _handler() -> int:
    """The address of `handle(frame, call)`, which gives an error or null."""
    module = ir.Module()
    worker, helper = threads.emit_worker_and_helper(module)
    emit = Emitter(module, "handle", POINTER, POINTER, POINTER)
    frame, call = emit.function.args
    request, thread_count = emit.scratch(64), emit.scratch(8)
    api, context = (emit.read(emit.at(frame, plus=field.offset)) for field in (_Frame.api, _Frame.context))

    def known(name: str) -> Llvm:
        return emit.read(emit.at(call, plus=getattr(Call, name).offset), I64)

    def ask_xla(function: Any, *fields: Llvm) -> Llvm:
        for index, field in enumerate((I64(16 + 8 * len(fields)), I64(0), *fields)):
            emit.write(field, emit.at(request, plus=8 * index))
        service = emit.read(emit.at(api, plus=function.offset), ir.FunctionType(POINTER, [POINTER]).as_pointer())
        return emit.call(service, [request])

    def fail_if(condition: Llvm, message: Any, code: int) -> None:
        with emit.if_then(condition):
            emit.ret(ask_xla(_Api.create_error, I64(ctypes.addressof(message)), I64(code)))

    def refuse_unless(holds: Llvm) -> None:
        fail_if(emit.not_(holds), _MISMATCH, _INVALID_ARGUMENT)

    _answer_metadata(emit, frame)
    lists = [emit.at(frame, plus=field.offset) for field in (_Frame.arguments, _Frame.results)]
    arguments, results = counts = [emit.read(emit.at(each, plus=_Buffers.count.offset), I64) for each in lists]
    for count, name in zip(counts, ("argument_count", "result_count"), strict=True):
        refuse_unless(emit.icmp_signed("==", count, known(name)))
    buffer_count = emit.add(arguments, results)

    def buffer_at(index: Llvm) -> Llvm:
        is_argument = emit.icmp_signed("<", index, arguments)
        buffers = emit.read(emit.at(emit.select(is_argument, *lists), plus=_Buffers.buffers.offset))
        return emit.read(emit.at(buffers, (emit.select(is_argument, index, emit.sub(index, arguments)), 8)))

    with emit.loop(buffer_count) as each:
        expected = emit.at(emit.read(emit.at(call, plus=Call.buffers.offset)), (each.index, 16))
        for place, found in enumerate(_type_and_size(emit, buffer_at(each.index))):
            refuse_unless(emit.icmp_signed("==", found, emit.read(emit.at(expected, plus=8 * place), I64)))

    emit.write(I64(1), thread_count)
    ask_xla(_Api.count_threads, context, thread_count)
    workers = emit.least(emit.read(thread_count, I64), known("most_workers"))
    job = threads.new_job(emit, known("steps"), known("step_count"), workers, buffer_count)
    fail_if(emit.is_null(job), _OUT_OF_MEMORY, _RESOURCE_EXHAUSTED)
    with emit.loop(buffer_count) as each:
        data = emit.read(emit.at(buffer_at(each.index), plus=_Buffer.data.offset))
        emit.write(data, threads.buffer_address(emit, job, each.index))
    if hasattr(mmap, "MADV_HUGEPAGE"):
        _ask_for_huge_pages(
            emit, emit.read(threads.buffer_address(emit, job, emit.sub(buffer_count, I64(1)))), known("arena_bytes")
        )
    with emit.loop(emit.sub(workers, I64(1)), may_be_empty=True):
        ask_xla(_Api.schedule, context, helper, job)
    emit.call(worker, [job])
    threads.wait_for(emit, job, known("tasks"))
    is_out_of_memory = threads.ran_out_of_memory(emit, job)
    threads.leave(emit, job)
    fail_if(is_out_of_memory, _OUT_OF_MEMORY, _RESOURCE_EXHAUSTED)
    emit.ret(POINTER(None))
    return load(module, INSTRUCTION_SETS[-1], ["handle"])[0]


def _answer_metadata(emit: Emitter, frame: Llvm) -> None:
    """When XLA registers a handler, it calls it with an extension in which to state the version."""
    extension = emit.read(emit.at(frame, plus=_Frame.extension.offset))
    with emit.if_then(emit.not_(emit.is_null(extension))):
        type = emit.read(emit.at(extension, plus=_EXTENSION_TYPE), I32)
        with emit.if_then(emit.icmp_signed("==", type, I32(_METADATA_EXTENSION))):
            stated = emit.at(emit.read(emit.at(extension, plus=_EXTENSION_METADATA)), plus=_METADATA_VERSION)
            for field, number in zip((_Version.major, _Version.minor), str(version()).split("."), strict=True):
                emit.write(I32(int(number)), emit.at(stated, plus=field.offset))
            emit.ret(POINTER(None))


def _ask_for_huge_pages(emit: Emitter, arena: Llvm, size: Llvm) -> None:
    """XLA maps large memory afresh for each run, and a fault for each small page can take longer than the kernels."""
    with emit.if_then(emit.icmp_signed(">=", size, I64(_HUGE_BYTES))):
        start = emit.at(arena, (emit.and_(emit.neg(emit.ptrtoint(arena, I64)), I64(mmap.PAGESIZE - 1)), 1))
        whole_pages = emit.and_(emit.sub(size, I64(mmap.PAGESIZE)), I64(-mmap.PAGESIZE))
        emit.external("madvise", I32, start, whole_pages, I32(mmap.MADV_HUGEPAGE))


def _type_and_size(emit: Emitter, buffer: Llvm) -> tuple[Llvm, Llvm]:
    type = emit.zext(emit.read(emit.at(buffer, plus=_Buffer.type.offset), I32), I64)
    rank, dims = (
        emit.read(emit.at(buffer, plus=_Buffer.rank.offset), I64),
        emit.read(emit.at(buffer, plus=_Buffer.dims.offset)),
    )
    with emit.loop(rank, [I64(1)], may_be_empty=True) as dim:
        dim.carried = [emit.mul(dim.carried[0], emit.read(emit.at(dims, (dim.index, 8)), I64))]
    return type, dim.carried[0]
