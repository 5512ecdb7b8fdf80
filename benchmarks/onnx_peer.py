"""A peer for whole models: ONNX Runtime's quantizer and kernels, on the same weights and samples."""

import contextlib
import io
import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from measuring import THREADS, Model
from models import resnet18
from onnx import helper, numpy_helper
from onnxruntime import quantization
from onnxruntime.quantization import QuantType

Feed = dict[str, np.ndarray]

WAYS: dict[str, dict[str, dict[str, Any]]] = {
    "resnet18": {"static i8": {"activation_type": QuantType.QInt8}, "static u8": {"activation_type": QuantType.QUInt8}},
    # Static quantization of every op leaves nothing of MiniLM, so the peer quantizes only its products.
    "minilm": {"static": {"activation_type": QuantType.QInt8, "op_types_to_quantize": ["MatMul"]}, "dynamic": {}},
}


def resnet18_onnx() -> onnx.ModelProto:
    """The graph of the JAX model, batch norm unfolded."""
    nodes: list[onnx.NodeProto] = []

    def add(op: str, *inputs: str, **attributes: Any) -> str:
        name = f"{op}{len(nodes)}"
        nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def convolve(x: str, convolution: str, norm: str, stride: int) -> str:
        pad = weights[f"{convolution}.weight"].shape[-1] // 2
        x = add("Conv", x, f"{convolution}.weight", strides=[stride] * 2, pads=[pad] * 4)
        parts = (f"{norm}.{part}" for part in ("weight", "bias", "running_mean", "running_var"))
        return add("BatchNormalization", x, *parts, epsilon=resnet18.EPSILON)

    weights = resnet18.load_weights()
    x = add("Relu", convolve("image", "conv1", "bn1", 2))
    x = add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block, stride in resnet18.BLOCKS:
        y = add("Relu", convolve(x, f"{block}.conv1", f"{block}.bn1", stride))
        y = convolve(y, f"{block}.conv2", f"{block}.bn2", 1)
        if stride > 1:
            x = convolve(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        x = add("Relu", add("Add", x, y))
    x = add("Gemm", add("Flatten", add("GlobalAveragePool", x)), "fc.weight", "fc.bias", transB=1)
    image = helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, resnet18.SIZE, resnet18.SIZE])
    logits = helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, [1, 1000])
    constants = [numpy_helper.from_array(v, k) for k, v in weights.items() if v.dtype == np.float32]
    graph = helper.make_graph(nodes, "resnet18", [image], [logits], constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def minilm_onnx() -> onnx.ModelProto:
    """The published encoder, which stops before pooling. Per-channel QDQ needs opset 13, LayerNormalization 17."""
    model = onnx.load(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    return onnx.version_converter.convert_version(model, 17)


def resnet18_feed(image: np.ndarray) -> Feed:
    return {"image": image}


def minilm_feed(ids: np.ndarray, mask: np.ndarray) -> Feed:
    ids, mask = ids.astype(np.int64), mask.astype(np.int64)
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def _pooled(states: np.ndarray, feed: Feed) -> np.ndarray:
    """The masked mean and the L2 norm with which the JAX model ends."""
    total = np.einsum("ntw,nt->nw", states, feed["attention_mask"].astype(np.float32))
    return total / np.linalg.norm(total, axis=1, keepdims=True)


class _Reader(quantization.CalibrationDataReader):
    def __init__(self, feeds: Sequence[Feed]) -> None:
        self.feeds = iter(feeds)

    def get_next(self) -> Feed | None:
        return next(self.feeds, None)


def _load(path: Path, feed: Callable[..., Feed]) -> Model:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    # Threads that spin after a run would slow down the model that is timed next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    runner = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    return like_ours(lambda given: runner.run(None, given)[0], feed)


def like_ours(run: Callable[[Feed], np.ndarray], feed: Callable[..., Feed]) -> Model:
    """A function of the ONNX model's inputs, with the arguments and the result of the JAX model."""

    def model(*arguments: np.ndarray) -> np.ndarray:
        result = run(given := feed(*arguments))
        return _pooled(result, given) if "attention_mask" in given else result

    return model


def saved(name: str, folder: Path) -> tuple[Path, Callable[..., Feed]]:
    """The float model's file, and what makes its inputs."""
    graph, feed = (resnet18_onnx(), resnet18_feed) if name == "resnet18" else (minilm_onnx(), minilm_feed)
    onnx.save(graph, folder / "float.onnx")
    return folder / "float.onnx", feed


def quantized(name: str, calibration: Sequence[Sequence[np.ndarray]], folder: Path) -> Iterator[tuple[str, Model]]:
    """The model with per-channel int8 weights, in each of the ways that ONNX Runtime recommends."""
    logging.disable(logging.WARNING)
    (source, feed), prepared = saved(name, folder), folder / "prepared.onnx"
    quantization.quant_pre_process(source, prepared, skip_symbolic_shape=True)
    for way, options in WAYS[name].items():
        target, options = folder / f"{way}.onnx", {"per_channel": True, "weight_type": QuantType.QInt8} | options
        with contextlib.redirect_stdout(io.StringIO()):
            if "activation_type" in options:
                reader = _Reader([feed(*sample) for sample in calibration])
                quantization.quantize_static(prepared, target, reader, quantization.QuantFormat.QDQ, **options)
            else:
                quantization.quantize_dynamic(prepared, target, **options)
        yield way, _load(target, feed)
