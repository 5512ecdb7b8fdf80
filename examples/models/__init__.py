"""Pretrained models in plain JAX. Each has `load()` for its function and `samples(calibration, evaluation)`.

The weights are downloaded from Hugging Face on first use: `pip install '.[examples]'`.
"""
