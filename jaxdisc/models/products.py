"""Matrix products in float32 or in bfloat16, with their gradients."""

from functools import partial

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

_Pair = tuple[jax.Array, jax.Array]
_NAN = 0x7FC00000


@partial(jax.custom_vjp, nondiff_argnums=(0, 3))
def product(subscripts: str, left: jax.Array, right: jax.Array, dtype: DTypeLike) -> jax.Array:
    """An einsum with products in `dtype` and sums in float32, in its gradient too."""
    # Left to themselves, GPUs multiply float32 as TF32.
    precision = jax.lax.Precision.HIGHEST if dtype == jnp.float32 else None
    left, right = rounded(left, dtype), rounded(right, dtype)
    return jnp.einsum(subscripts, left, right, precision=precision, preferred_element_type=jnp.float32)


def rounded(x: jax.Array, dtype: DTypeLike) -> jax.Array:
    """As `astype`. On a CPU, XLA's own way from float32 to bfloat16 takes a fifteenth of a model's pass."""
    if (x.dtype, jnp.dtype(dtype), jax.default_backend()) != (jnp.float32, jnp.bfloat16, "cpu"):
        return x.astype(dtype)
    bits = jax.lax.bitcast_convert_type(x, jnp.uint32)
    nearest_even = jnp.where(jnp.isnan(x), _NAN, bits + 0x7FFF + ((bits >> 16) & 1))
    return jax.lax.bitcast_convert_type((nearest_even >> 16).astype(jnp.uint16), dtype)


def _forward(subscripts: str, left: jax.Array, right: jax.Array, dtype: DTypeLike) -> tuple[jax.Array, _Pair]:
    return product(subscripts, left, right, dtype), (rounded(left, dtype), rounded(right, dtype))


def _backward(subscripts: str, dtype: DTypeLike, operands: _Pair, gradient: jax.Array) -> _Pair:
    """JAX's own rule would multiply in float32, the gradient's type."""
    left, right, out = subscripts.replace("->", ",").split(",")
    return (
        _by_rows(out, right, left, gradient, operands[1], dtype),
        _by_rows(out, left, right, gradient, operands[0], dtype),
    )


def _by_rows(first: str, second: str, out: str, a: jax.Array, b: jax.Array, dtype: DTypeLike) -> jax.Array:
    """`product`, on a CPU summing over its left side's last axis. Over another, XLA there takes up to twice as long."""
    if jax.default_backend() != "cpu":  # a GPU's products read either layout, and a transpose would be a copy
        return product(f"{first},{second}->{out}", a, b, dtype)
    if out[-2] not in first:
        first, second, a, b = second, first, b, a
    (summed,) = set(first) - set(out)
    if first[-1] == summed:
        return product(f"{first},{second}->{out}", a, b, dtype)

    # So an array has to be transposed: the left side, or else the right side and the result.
    result_size = b.size // a.shape[-2] * a.shape[-1]
    if a.size <= b.size + result_size:
        return product(f"{_swapped(first)},{second}->{out}", _transposed(a), b, dtype)
    return _transposed(product(f"{_swapped(second)},{first}->{_swapped(out)}", _transposed(b), a, dtype))


def _swapped(axes: str) -> str:
    return axes[:-2] + axes[-1] + axes[-2]


def _transposed(x: jax.Array) -> jax.Array:
    """Behind barriers, or XLA would fold it into the product again."""
    return jax.lax.optimization_barrier(jax.lax.optimization_barrier(x).mT)


product.defvjp(_forward, _backward)
