"""Convert the output of `qdq quantize` to a .tflite file: python to_litert.py QUANTIZED.mlir MODEL.tflite

It needs `pip install litert-converter`, in an environment without qdq, since the two want different versions of xDSL.
"""

import sys
from pathlib import Path

from litert_converter import converter_api_ext as converter
from litert_converter.mlir import ir, passmanager

source, output = sys.argv[1:]
with ir.Context() as context, ir.Location.unknown():
    converter.prepare_mlir_context(context)
    module = ir.Module.parse(Path(source).read_text(encoding="utf-8"))
    config = converter.ConvertToTFLConfig()
    config.qdq_conversion_mode = "STATIC"
    converter.run_convert_to_tfl_passes(module, passmanager.PassManager(), config)
    converter.export_flatbuffer_to_file(module.operation, output)
