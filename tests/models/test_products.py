import jax
import ml_dtypes
import numpy as np

from jaxdisc.models.products import rounded


def test_rounding_to_bfloat16_is_that_of_ml_dtypes():
    """Every bfloat16, with the lower halves on either side of a tie. That has infinities and every kind of NaN."""
    lower = np.array([0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF], np.uint32)
    x = (np.arange(2**16, dtype=np.uint32)[:, None] << 16 | lower).view(np.float32)
    with np.errstate(invalid="ignore", over="ignore"):
        expected = x.astype(ml_dtypes.bfloat16).astype(np.float32)
        found = np.asarray(jax.jit(rounded, static_argnums=1)(x, "bfloat16")).astype(np.float32)
    np.testing.assert_array_equal(found, expected)
