"""What is held in arrays at fixed points of a run. Unlike the peak of a process, that is the same every time."""

import tracemalloc
import weakref
from typing import NamedTuple
from unittest import mock

import numpy as np

from qdq_dialect.core.ir import collector_paused
from qdq_dialect.interpreter import Interpreter


class Held(NamedTuple):
    arguments: int
    """How many of the arrays that the interpreter was given are alive."""
    array_bytes: int
    """In all the live arrays that own their data."""


def most_held(action) -> Held:
    """The most that `action` holds just before any run of the interpreter. What only a collection frees counts too."""
    given, seen, run = weakref.WeakValueDictionary(), [], Interpreter.run

    def counting_run(self, name, arguments=(), *rest):
        given.update((id(array), array) for array in arguments)
        traces = tracemalloc.take_snapshot().traces
        seen.append(Held(len(given), sum(t.size for t in traces if t.domain == np.lib.tracemalloc_domain)))
        return run(self, name, arguments, *rest)

    with collector_paused(), mock.patch.object(Interpreter, "run", counting_run):
        tracemalloc.start()
        try:
            action()
        finally:
            tracemalloc.stop()
    return Held(*map(max, zip(*seen, strict=True)))
