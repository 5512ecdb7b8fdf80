"""How the threads of one call share its tasks.

Each worker goes through the kernels in order. It takes tasks from its own share first, so that it tends to meet the
rows that it wrote itself, and then from the shares of the others. A worker waits only for tasks that another has
begun, so a helper that comes late, or never, holds nothing up. Whoever leaves last frees the job.
"""

from __future__ import annotations

import ctypes
import time
from ctypes import c_int64, c_void_p

from llvmlite import binding, ir

from qdq.native.codegen.emitter import CACHE_LINE, I32, I64, POINTER, VOID, Emitter, Llvm
from qdq.native.codegen.tasks import OUT_OF_MEMORY, SIGNATURE

_SPINS_BEFORE_YIELDING = 1024
_PATIENCE_NANOSECONDS = 150_000  # waking a thread on an idle core takes less


class Step(ctypes.Structure):
    """One kernel. It may start once `after` tasks of the job have ended."""

    _fields_ = (("task", c_void_p), ("arguments", c_void_p), ("tasks", c_int64), ("after", c_int64))


class Job(ctypes.Structure):
    """The addresses of the buffers follow it, and then for each worker a count of the taken tasks of each step."""

    _fields_ = (
        *((name, c_int64) for name in ("steps", "step_count", "workers", "owners", "begun", "counters", "stride")),
        ("is_out_of_memory", c_int64),
        ("before", ctypes.c_char * CACHE_LINE),
        ("ended", c_int64),
        ("behind", ctypes.c_char * CACHE_LINE),
    )


def new_job(emit: Emitter, steps: Llvm, step_count: Llvm, workers: Llvm, buffer_count: Llvm) -> Llvm:
    """A job whose buffers are yet to be filled in, with `buffer_address`; null if there is no memory for it."""
    counters = emit.linear((buffer_count, 8), plus=ctypes.sizeof(Job) + CACHE_LINE)
    stride = emit.linear((step_count, 8), plus=CACHE_LINE)
    job = emit.external("calloc", POINTER, I64(1), emit.add(counters, emit.mul(workers, stride)))
    fields = {"steps": steps, "step_count": step_count, "counters": counters, "stride": stride}
    with emit.if_then(emit.not_(emit.is_null(job)), likely=True):
        for name, value in (fields | {"workers": workers, "owners": workers}).items():
            emit.write(value, _field(emit, job, name))
    return job


def ran_out_of_memory(emit: Emitter, job: Llvm) -> Llvm:
    """Whether a task that has ended got no scratch memory, and so wrote nothing. The later ones still ran."""
    flag = emit.load_atomic(_field(emit, job, "is_out_of_memory"), "monotonic", 8, typ=I64)
    return emit.icmp_signed("!=", flag, I64(0))


def buffer_address(emit: Emitter, job: Llvm, index: Llvm) -> Llvm:
    return emit.at(job, (index, 8), plus=ctypes.sizeof(Job))


def emit_worker_and_helper(module: Llvm) -> tuple[Llvm, Llvm]:
    """Two functions of a job: one that takes tasks while there are any, and one that then also leaves."""
    worker, helper = (Emitter(module, name, VOID, POINTER) for name in ("work", "help"))
    _work(worker, *worker.function.args)
    helper.call(worker.function, helper.function.args)
    leave(helper, *helper.function.args)
    worker.finish()
    helper.finish()
    return worker.function, helper.function


def _work(emit: Emitter, job: Llvm) -> None:
    worker = emit.atomic_rmw("add", _field(emit, job, "begun"), I64(1), "monotonic")
    loneliness = _Loneliness(emit, job)
    step_count, workers, counters, stride = (
        emit.read(_field(emit, job, name), I64) for name in ("step_count", "workers", "counters", "stride")
    )
    steps, buffers = emit.read(_field(emit, job, "steps")), buffer_address(emit, job, 0)
    with emit.loop(step_count) as number:
        step = emit.at(steps, (number.index, ctypes.sizeof(Step)))
        task = emit.read(
            emit.at(step, plus=Step.task.offset), ir.FunctionType(SIGNATURE[0], SIGNATURE[1:]).as_pointer()
        )
        arguments = emit.read(emit.at(step, plus=Step.arguments.offset))
        tasks, after = (emit.read(emit.at(step, plus=field.offset), I64) for field in (Step.tasks, Step.after))
        wait_for(emit, job, after)
        with emit.loop(workers, [I64(0)]) as turn:
            owner = emit.urem(emit.add(worker, turn.index), workers)
            first, end = (emit.udiv(emit.mul(tasks, emit.add(owner, I64(side))), workers) for side in (0, 1))
            counter = emit.at(job, (counters, 1), (emit.mul(owner, stride), 1), (number.index, 8))
            before, take, run, done = emit.block, *(emit.append_basic_block() for _ in range(3))
            emit.branch(take)
            emit.position_at_end(take)
            ended = emit.phi(I64)
            ended.add_incoming(turn.carried[0], before)
            index = emit.add(first, emit.atomic_rmw("add", counter, I64(1), "monotonic"))
            emit.cbranch(emit.icmp_signed("<", index, end), run, done)
            emit.position_at_end(run)
            status = emit.call(task, [buffers, arguments, index])
            with emit.if_then(emit.icmp_signed("==", status, OUT_OF_MEMORY), likely=False):
                emit.atomic_rmw("or", _field(emit, job, "is_out_of_memory"), I64(1), "monotonic")
            loneliness.nap_if_due()
            ended.add_incoming(emit.add(ended, I64(1)), emit.block)
            emit.branch(take)
            emit.position_at_end(done)
            turn.carried = [ended]
        with emit.if_then(emit.icmp_signed("!=", ended, I64(0))):
            emit.atomic_rmw("add", _field(emit, job, "ended"), ended, "release")


class _Loneliness:
    """Linux may wake a helper on the core of its caller, and leave both there for milliseconds.

    A worker that stays alone therefore naps: the other then runs, and it wakes on an idle core itself. In case the
    helpers are only busy, it waits longer each time.
    """

    def __init__(self, emit: Emitter, job: Llvm) -> None:
        self._emit, self._job = emit, job
        self._time, self._patience = emit.scratch(16), emit.scratch(8)
        self._start = self._nanoseconds()
        emit.write(I64(_PATIENCE_NANOSECONDS), self._patience)

    def nap_if_due(self) -> None:
        emit = self._emit
        begun = emit.load_atomic(_field(emit, self._job, "begun"), "monotonic", 8, typ=I64)
        others = emit.least(emit.read(_field(emit, self._job, "workers"), I64), 2)
        with emit.if_then(emit.icmp_signed("<", begun, others), likely=False):
            patience = emit.read(self._patience, I64)
            with emit.if_then(emit.icmp_signed(">", emit.sub(self._nanoseconds(), self._start), patience)):
                emit.external("usleep", I32, I32(1))
                emit.write(emit.mul(patience, I64(4)), self._patience)

    def _nanoseconds(self) -> Llvm:
        emit = self._emit
        emit.external("clock_gettime", I32, I32(time.CLOCK_MONOTONIC), self._time)
        seconds, nanoseconds = (emit.read(emit.at(self._time, plus=offset), I64) for offset in (0, 8))
        return emit.linear((seconds, 10**9), (nanoseconds, 1))


def wait_for(emit: Emitter, job: Llvm, tasks: Llvm) -> None:
    """Spin until so many tasks have ended. It yields now and then, as another worker may need the core."""
    before, test, spin, done = emit.block, *(emit.append_basic_block() for _ in range(3))
    emit.branch(test)
    emit.position_at_end(test)
    spins = emit.phi(I64)
    spins.add_incoming(I64(1), before)
    ended = emit.load_atomic(_field(emit, job, "ended"), "acquire", 8, typ=I64)
    emit.cbranch(emit.icmp_signed("<", ended, tasks), spin, done)
    emit.position_at_end(spin)
    if binding.get_process_triple().startswith("x86_64"):
        emit.external("llvm.x86.sse2.pause", VOID)
    with emit.if_then(emit.icmp_signed("==", emit.urem(spins, I64(_SPINS_BEFORE_YIELDING)), I64(0))):
        emit.external("sched_yield", I32)
    spins.add_incoming(emit.add(spins, I64(1)), emit.block)
    emit.branch(test)
    emit.position_at_end(done)


def leave(emit: Emitter, job: Llvm) -> None:
    owners = emit.atomic_rmw("sub", _field(emit, job, "owners"), I64(1), "acq_rel")
    with emit.if_then(emit.icmp_signed("==", owners, I64(1))):
        emit.external("free", VOID, job)


def _field(emit: Emitter, job: Llvm, name: str) -> Llvm:
    return emit.at(job, plus=getattr(Job, name).offset)
