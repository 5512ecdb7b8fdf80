"""The rounding of activations that are scaled at run time."""

import numpy as np

from qdq.quantizer.run_time_scales import round_trip


def test_each_block_is_rounded_at_the_scale_of_its_own_peak():
    real = np.float32([[127, 1.4, -254, 2.8], [0, 0, 0.4, -127]])
    np.testing.assert_allclose(round_trip(real, (1, 2), 8), [[127, 1, -254, 2], [0, 0, 0, -127]], rtol=1e-6)


def test_a_batch_may_be_empty():
    assert round_trip(np.zeros((0, 4), np.float32), (1, 2), 8).shape == (0, 4)
