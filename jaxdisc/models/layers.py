"""The building blocks that all model families share, in float32 or in bfloat16."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike

from jaxdisc.models.products import product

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
