"""Pretrained models in plain JAX, and MobileNetV2 in PyTorch, with inputs to feed them.

The weights are downloaded from Hugging Face on first use: `pip install '.[examples]'`.
"""
