"""Post-training quantization. `quantizing.py` has the order of the steps."""

from qdq.quantizer.quantizing import LayerChoice, QuantizedProgram, quantize

__all__ = ["LayerChoice", "QuantizedProgram", "quantize"]
