"""The model families, and from a config its family's outline and network."""

import json
from functools import cache
from types import SimpleNamespace
from typing import Any

import jax.numpy as jnp
from flax import nnx

from jaxdisc.models.bart import BartEncoder, LedEncoder
from jaxdisc.models.bert import Bert, Roberta
from jaxdisc.models.gpt2 import Gpt2
from jaxdisc.models.layers import Dtypes
from jaxdisc.models.llama import Llama
from jaxdisc.models.network import Network, Options, named_parameters
from jaxdisc.models.outline import Definition, Outline, Weights

# By the `model_type` of a config.
FAMILIES: dict[str, type[Network]] = {
    "bart": BartEncoder,
    "led": LedEncoder,
    "bert": Bert,
    "roberta": Roberta,
    "xlm-roberta": Roberta,
    "gpt2": Gpt2,
    **dict.fromkeys(("llama", "mistral", "qwen2", "qwen3"), Llama),
}

# What no family implements. `auto_map` names a checkpoint's own code, which may compute anything.
COMMON_OPTIONS: Options = {"quantization_config": (None,), "auto_map": (None, {}), "pruned_heads": (None, {})}


def outline_of(config: Any) -> Outline:
    network = _empty(config, "bfloat16")
    reaches = network.reaches_of(config) or (None,) * config.num_hidden_layers
    named = named_parameters(network, network.WEIGHT_NAMES)
    (tokens,) = (tensor for tensor, (parameter,) in named.items() if parameter is network.tokens.embedding)
    return Outline(network.CAUSAL, network.max_tokens(config), network.PREFIXES, reaches, tuple(named), tokens)


def network_of(definition: Definition, weights: Weights) -> Network:
    network = nnx.merge(*_parts(definition), copy=True)
    for tensor, (parameter,) in named_parameters(network, network.WEIGHT_NAMES).items():
        if tensor.names[0] in weights:
            parameter.set_value(weights[tensor.names[0]])
    return network


@cache
def _parts(definition: Definition) -> Any:
    return nnx.split(_empty(SimpleNamespace(**json.loads(definition.config)), definition.precision))


def _empty(config: Any, precision: str) -> Network:
    dtypes = Dtypes(weights=jnp.dtype(precision), products=jnp.dtype(precision))
    return nnx.eval_shape(lambda: FAMILIES[config.model_type](config, 1, dtypes, nnx.Rngs(0)))
