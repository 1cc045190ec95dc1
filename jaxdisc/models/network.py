"""What a model family defines."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import jax
from flax import nnx

from jaxdisc.models.dropout import Dropout
from jaxdisc.models.layers import Dtypes
from jaxdisc.models.outline import Tensor

# Module -> its names in checkpoints, the first that is found; {} is the layer's number.
WeightNames = Mapping[str, Sequence[str]]
# Config option -> the values that a definition implements. The first stands for an option that is not set.
Options = Mapping[str, Sequence[object]]

Projections = tuple[jax.Array, jax.Array, jax.Array]


class Layer(nnx.Module):
    """The work on either side of attention. `x` is (rows · width, size)."""

    def project(self, x: jax.Array, rows: int, places: Any) -> Projections:
        """The queries, keys and values, each (rows, width, heads, depth). `places` comes from `Network.locate`."""
        raise NotImplementedError

    def finish(self, x: jax.Array, context: jax.Array, dropout: Dropout) -> jax.Array:
        """The layer's output, from its input and the heads' outputs. Only families that train apply `dropout`."""
        raise NotImplementedError


class Network(nnx.Module):
    """A model's first `depth` layers, with the loop over them and attention itself left to the caller."""

    WEIGHT_NAMES: ClassVar[WeightNames]
    PREFIXES: ClassVar[tuple[str, ...]]  # that a task's model puts before those names
    OPTIONS: ClassVar[Options]
    CAUSAL: ClassVar[bool] = False

    layers: Any  # a list of `Layer`

    def __init__(self, config: Any, depth: int, dtypes: Dtypes, rngs: nnx.Rngs) -> None:
        self.reaches = self.reaches_of(config) or (None,) * depth
        self.tokens = nnx.Embed(config.vocab_size, config.hidden_size, param_dtype=dtypes.weights, rngs=rngs)

    @classmethod
    def check(cls, config: Any) -> None:
        """Raise `Unsupported` for what `OPTIONS` cannot describe."""

    @staticmethod
    def max_tokens(config: Any) -> int:
        return config.max_position_embeddings

    @staticmethod
    def reaches_of(config: Any) -> tuple[int, ...] | None:
        """How many tokens away each layer can attend, where some cannot see all."""
        return None

    def embed(self, tokens: jax.Array, positions: jax.Array) -> jax.Array:
        return tokens

    def locate(self, positions: jax.Array) -> Any:
        """What every layer needs to know of the positions."""
        return None


def named_parameters(module: nnx.Module, names: WeightNames) -> dict[Tensor, list[nnx.Variable]]:
    """Each tensor of checkpoints, with its parameter in every layer.

    They are in the order of their names: stores record the digest, so renaming a module must not change it.
    """
    named = defaultdict(list)
    for (*path, leaf), parameter in nnx.to_flat_state(nnx.state(module, nnx.Param)):
        owner = ".".join(part for part in path if isinstance(part, str))  # a layer's number is an integer
        ending = "bias" if leaf == "bias" else "weight"  # PyTorch calls embeddings and norms' scales `weight` too
        value = parameter.get_value()
        tensor = Tensor(tuple(f"{name}.{ending}" for name in names[owner]), value.shape, value.dtype.itemsize < 4)
        named[tensor].append(parameter)
    return dict(sorted(named.items()))


class Unsupported(ValueError):
    """A config's option has a value that the definition does not implement."""

    def __init__(self, option: str, value: object, implemented: Sequence[object]) -> None:
        cure = "it unset" if list(implemented) == [None] else " or ".join(map(repr, implemented))
        super().__init__(f"sets {option} to {value!r}, which jaxdisc does not implement. Choose a model with {cure}.")
