"""Pretrained networks for chips: `int32` on an IREE without 64-bit integers, and TOSA under Arm's tools."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from accuracy import decibels
from measuring import Figures, table
from networks import NETWORKS, with_samples

import qdq
from support import arm, iree
from support.chips import stored

ON_IREE, ON_REFERENCE_MODEL = 64, 4


def _as_tosa(quantized: qdq.Program, samples: list, folder: Path) -> list[str]:
    lowered = qdq.lower(quantized, target="tosa")
    types = dict(lowered.journal.moved_parameters)
    arguments = ([stored(x, types.get(f"arg{i}")) for i, x in enumerate(sample)] for sample in samples)
    got = np.array([arm.on_reference_model(lowered, each, folder)[0] for each in arguments], np.float64)
    real = (got - types["result0"].zero_point) * types["result0"].scale
    return [f"{decibels(qdq.run(quantized, samples)['result0'], real):.1f} dB", f"{arm.percent_on_npu(folder):.0f}%"]


def measure() -> Figures:
    rows = []
    for title in NETWORKS:
        model, calibration, evaluation = with_samples(title)
        samples = evaluation[:ON_IREE]
        want = qdq.run(model, samples, backend="xla")["result0"]
        in_64_bits = qdq.lower(qdq.quantize(model, calibration, integer_only=True), integer_only=True)
        quantized = qdq.quantize(model, calibration, target="int32")
        run = iree.load(str(qdq.lower(quantized, target="int32")), iree.WITHOUT_64_BITS)
        results = qdq.run(in_64_bits, samples, backend="xla")["result0"], np.array([run("main", *x) for x in samples])
        with TemporaryDirectory() as folder:
            as_tosa = _as_tosa(quantized, samples[:ON_REFERENCE_MODEL], Path(folder))
        rows.append([title, *(f"{decibels(want, got):.1f} dB" for got in results), *as_tosa])
    return Figures(table(["Network", "`--integer-only`", "`int32`", "TOSA against its source", "On the NPU"], rows))
