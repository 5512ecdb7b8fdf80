"""The fastest peer for whole models: NNCF's quantizer with its defaults, and OpenVINO's kernels."""

import contextlib
import io
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from measuring import THREADS, Model

sys.modules["openvino_telemetry"] = None  # otherwise both send reports of their use

import nncf  # noqa: E402
import openvino  # noqa: E402


def quantized(source: Any, calibration: Sequence[Sequence[np.ndarray]], is_transformer: bool) -> Any:
    """`source` is the path of an ONNX file, or a PyTorch module, whose batch stays dynamic."""
    shapes = [[-1, *x.shape[1:]] for x in calibration[0]]
    if isinstance(source, str):
        model = openvino.Core().read_model(source)
        model.reshape(dict(enumerate([1, *shape[1:]] for shape in shapes)))
    else:
        model = openvino.convert_model(source, example_input=tuple(calibration[0]), input=shapes)
    samples = nncf.Dataset([list(map(np.asarray, sample)) for sample in calibration])
    kind = nncf.ModelType.TRANSFORMER if is_transformer else None
    with contextlib.redirect_stdout(io.StringIO()):
        return nncf.quantize(model, samples, subset_size=len(calibration), model_type=kind)


def load(model: Any, example: Sequence[np.ndarray]) -> Model:
    """Compiled for the shapes of `example`, which is faster than for dynamic ones."""
    model = model.clone()
    model.reshape(dict(enumerate(list(x.shape) for x in example)))
    request = openvino.Core().compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": THREADS}).create_infer_request()
    return lambda *arguments: request.infer(arguments)[0]
