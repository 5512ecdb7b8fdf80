"""Arm's tools and LiteRT as judges. `QDQ_ARM_TOOLS` names the `bin` of the environment that `make test-chips` makes."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

TOOLS = os.environ.get("QDQ_ARM_TOOLS", "")
needs_tools = pytest.mark.skipif(not TOOLS, reason="`make test-chips` installs Arm's tools")
TO_LITERT = Path(__file__).parents[2] / "examples" / "to_litert.py"
_RUN_LITERT = """
import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
model = Interpreter("model.tflite", experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
model.allocate_tensors()
model.set_tensor(model.get_input_details()[0]["index"], np.load("argument.npy"))
model.invoke()
np.save("result.npy", model.get_tensor(model.get_output_details()[0]["index"]))
"""


def tool(folder, name, *arguments):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    done = subprocess.run([Path(TOOLS, name), *arguments], cwd=folder, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, (done.stderr + done.stdout)[:2000]
    return done.stdout


def on_reference_model(program, arguments, folder, extensions="int16"):
    """The results of a TOSA program, which must be valid. It is left in `folder` as `model.tosa`."""
    program.save(folder / "model.mlir")
    target = f"--tosa-attach-target=profiles=pro_int extensions={extensions}"
    tool(folder, "tosa-opt", target, "--tosa-validate=strict-op-spec-alignment", "model.mlir", "-o", "valid.mlir")
    tool(folder, "tosa-translate", "--serialize", "valid.mlir", "-o", "model.tosa")
    signature, flags = program.module.main.signature, []
    for index, (array, type) in enumerate(zip(arguments, signature.inputs, strict=True)):
        np.save(folder / f"Input{index}.npy", np.array(array, order="C").astype(type.stored.dtype))
    for flag, kind, count in (("ifm", "Input", len(arguments)), ("ofm", "Output", len(signature.outputs))):
        for what, form in (("name", "Tosa{}_{}"), ("file", "{}{}.npy")):
            flags += f"--{flag}_{what}", ",".join(form.format(kind, index) for index in range(count))
    tool(folder, "tosa_reference_model", "--tosa_file", "model.tosa", *flags)
    return [np.load(folder / f"Output{index}.npy").reshape(type.shape) for index, type in enumerate(signature.outputs)]


def percent_on_npu(folder, name="model.tosa", chip="ethos-u85-256"):
    return float(
        re.search(r"NPU operators = \d+ \(([\d.]+)%", tool(folder, "vela", name, "--accelerator-config", chip))[1]
    )


def on_litert(text, argument, folder):
    """The result of a quantized program on LiteRT's reference kernels. It is left in `folder` as `model.tflite`."""
    (folder / "quantized.mlir").write_text(text)
    np.save(folder / "argument.npy", argument)
    tool(folder, "python", TO_LITERT, "quantized.mlir", "model.tflite")
    tool(folder, "python", "-c", _RUN_LITERT)
    return np.load(folder / "result.npy")
