"""Rules that make one fused op of each layer in a quantized program."""
