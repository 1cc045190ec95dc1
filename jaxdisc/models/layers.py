"""The building blocks that all model families share, in float32 or in bfloat16."""

import platform
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike

from jaxdisc.import_lock import IMPORTING
from jaxdisc.wording import warn

_Pair = tuple[jax.Array, jax.Array]
_Module = TypeVar("_Module", bound=nnx.Module)


def gelu(x: jax.Array) -> jax.Array:
    """The exact one. `jax.nn.gelu` goes by erfc, which is several times slower on a CPU."""
    return 0.5 * x * (1.0 + jax.lax.erf(x * 0.5**0.5))


ACTIVATIONS: dict[str, Callable[[jax.Array], jax.Array]] = {
    "gelu": gelu,
    "gelu_new": partial(jax.nn.gelu, approximate=True),
    "gelu_pytorch_tanh": partial(jax.nn.gelu, approximate=True),
    "relu": jax.nn.relu,
    "silu": jax.nn.silu,
}


class Dtypes(NamedTuple):
    weights: DTypeLike  # of linear layers and the tokens' table
    products: DTypeLike


@partial(jax.custom_vjp, nondiff_argnums=(0, 3))
def product(subscripts: str, left: jax.Array, right: jax.Array, dtype: DTypeLike) -> jax.Array:
    """An einsum with products in `dtype` and sums in float32, in its gradient too."""
    # Left to themselves, GPUs multiply float32 as TF32.
    precision = jax.lax.Precision.HIGHEST if dtype == jnp.float32 else None
    return jnp.einsum(
        subscripts, left.astype(dtype), right.astype(dtype), precision=precision, preferred_element_type=jnp.float32
    )


def _forward(subscripts: str, left: jax.Array, right: jax.Array, dtype: DTypeLike) -> tuple[jax.Array, _Pair]:
    return product(subscripts, left, right, dtype), (left.astype(dtype), right.astype(dtype))


def _backward(subscripts: str, dtype: DTypeLike, operands: _Pair, gradient: jax.Array) -> _Pair:
    """JAX's own rule would multiply in float32, the gradient's type."""
    left, right, out = subscripts.replace("->", ",").split(",")
    return (
        _by_rows(out, right, left, gradient, operands[1], dtype),
        _by_rows(out, left, right, gradient, operands[0], dtype),
    )


def _by_rows(first: str, second: str, out: str, a: jax.Array, b: jax.Array, dtype: DTypeLike) -> jax.Array:
    """`product`, summing over its left side's last axis. Over another, XLA on a CPU takes up to twice as long."""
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


class Linear(nnx.Module):
    """Its weight is as checkpoints have it: (outputs, inputs), or `transposed`."""

    def __init__(
        self, inputs: int, outputs: int, dtypes: Dtypes, rngs: nnx.Rngs, bias: bool = True, transposed: bool = False
    ) -> None:
        self.dtype = dtypes.products
        self.subscripts = "ti,io->to" if transposed else "ti,oi->to"
        shape = (inputs, outputs) if transposed else (outputs, inputs)
        self.weight = nnx.Param(nnx.initializers.normal(0.02)(rngs.params(), shape, dtypes.weights))
        self.bias = nnx.Param(jnp.zeros(outputs)) if bias else None

    def __call__(self, x: jax.Array) -> jax.Array:
        y = product(self.subscripts, x, self.weight[...], self.dtype)
        return y if self.bias is None else y + self.bias[...][None]


def by_head(x: jax.Array, rows: int, heads: int) -> jax.Array:
    """(rows · width, heads · depth) as (rows, width, heads, depth)."""
    return x.reshape(rows, -1, heads, x.shape[-1] // heads)


def repeated(depth: int, layer: _Module) -> nnx.List[_Module]:
    """`depth` copies of a layer, to be filled with a checkpoint's weights.

    Each has arrays of its own, and one compiled function runs them in turn. So compile time does not grow with depth,
    and no weights are copied out of a stack, as a scan would on a CPU.
    """
    return nnx.List([nnx.clone(layer) for _ in range(depth)])


def layer_norm(size: int, epsilon: float, rngs: nnx.Rngs) -> nnx.LayerNorm:
    """With PyTorch's two-pass variance, which outlying activations do not upset."""
    return nnx.LayerNorm(size, epsilon=epsilon, use_fast_variance=False, rngs=rngs)


def is_slow(precision: str) -> bool:
    return precision == "bfloat16" and jax.default_backend() == "cpu" and lacks_bfloat16()


def warn_if_slow(precision: str) -> None:
    """Warn where bfloat16 is asked of a processor that has to emulate it."""
    if is_slow(precision):
        warn(
            "This processor has no bfloat16 instructions, so bfloat16 is slower here than float32. "
            "Leave out --precision unless memory is short."
        )


def lacks_bfloat16() -> bool:
    """Known only of x86: LLVM lists few of an ARM processor's features, and none of some others'."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    with IMPORTING:
        from llvmlite.binding import get_host_cpu_features

    features = get_host_cpu_features()
    return not any(features.get(name) for name in ("avx512bf16", "amx-bf16"))
