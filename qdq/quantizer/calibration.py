"""Running the float model on the samples, one at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from qdq.io.samples import Samples, with_progress
from qdq.quantizer.masks import MaskTracker
from qdq_dialect.builtin.module import ModuleOp
from qdq_dialect.core.scalars import Array
from qdq_dialect.interpreter import Interpreter
from qdq_dialect.ir import Value

Watcher = Callable[[Array], None]


class Findings(NamedTuple):
    reached: set[Value]
    masked: set[Value]
    """The watched values that held fills."""


class Calibrator:
    def __init__(self, module: ModuleOp, samples: Samples, shows_progress: bool) -> None:
        self.module, self.samples, self.shows_progress = module, samples, shows_progress

    def run(self, title: str, watchers: Iterable[tuple[Value, Watcher]]) -> Findings:
        """Show each watcher every array that its value takes, masks left out."""
        watching: dict[Value, list[Watcher]] = defaultdict(list)
        for value, watcher in watchers:
            watching[value].append(watcher)
        masks, reached = MaskTracker(self.module), set()

        def observe(value: Value, array: Array) -> None:
            reached.add(value)
            masks.observe(value, array)
            if value in watching and array.size:
                data = np.asarray(masks.clean(value, array))
                for watcher in watching[value]:
                    watcher(data)

        interpreter = Interpreter(self.module)
        for sample in with_progress(self.samples, title, self.shows_progress):
            masks.reset()
            interpreter.run(self.module.main.symbol, sample, observe)
        return Findings(reached, masks.cleaned)
