"""Reading a checkpoint's weights, and the digest that names them."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from jaxdisc.models.backend import start_backend
from jaxdisc.models.checkpoint.find import Checkpoint, find_checkpoint
from jaxdisc.models.checkpoint.memo import Memo
from jaxdisc.models.checkpoint.tensors import Read, aligned, untrained
from jaxdisc.models.outline import Definition, Tensor, Weights
from jaxdisc_storage import InputError, NotFoundError

_DTYPES = {"float32": np.float32, "bfloat16": ml_dtypes.bfloat16}


class Loaded(NamedTuple):
    """One `Tensor`, of each layer if it is layered."""

    arrays: list[Any]
    hashes: list[bytes]  # the running one after each layer


@dataclass(frozen=True)
class Model:
    name: str
    checkpoint: Checkpoint
    tokenizer: Any
    definition: Definition
    tokens: np.ndarray  # their table, which no device holds: a batch needs few of its rows
    weights: tuple[Weights, list[Weights]]  # the others before the layers, and each layer's
    layers: range  # whose attention is wanted
    digests: list[str]  # item i is of the weights up to layer i, so the last is of the whole model

    def embeddings(self, ids: np.ndarray) -> np.ndarray:
        """(tokens, features) in float32, as rounded to the model's precision."""
        return np.asarray(self.tokens[ids.ravel()], _DTYPES[self.definition.precision]).astype(np.float32, copy=False)

    @property
    def partial_digest(self) -> str | None:
        """Of the weights that were loaded, where those are not all."""
        return self.digests[self.layers[-1]] if self.layers.stop < len(self.digests) else None

    @property
    def vector_layer(self) -> int:
        """Whose input stands for a unit: two thirds up, or as far as the model runs."""
        return min(2 * self.checkpoint.config.num_hidden_layers // 3, self.layers[-1])


def load_model(
    name: str | os.PathLike[str],
    precision: str,
    layers: range | None = None,
    random_weights: int | None = None,
    revision: str | None = None,
) -> Model:
    """Keeps the weights of no layer after `layers`. With `random_weights`, a seed, none is read or downloaded."""
    checkpoint = find_checkpoint(name, revision)
    config = checkpoint.config
    depth = config.num_hidden_layers
    layers = layers or range(depth)
    if layers[-1] >= depth:
        raise NotFoundError(f"{checkpoint.name} has no layer {layers[-1]}. Choose --layers within 0-{depth - 1}.")
    tokenizer = checkpoint.bare_tokenizer()
    kept = {tensor: layers.stop if tensor.layered else 1 for tensor in checkpoint.outline.tensors}
    load = partial(load_tensors, kept, precision=precision)

    table = checkpoint.outline.tokens
    tokens = None
    if random_weights is None:
        label = checkpoint.name
        files = checkpoint.tensors()
        memo = Memo(f"digests of {checkpoint.folder.resolve()}", files.paths, json.dumps(vars(config)))
        if (digests := memo.recall()) and checkpoint.revision:  # the Hub's files never change, as a folder's may
            tokens = files.read(table.names, table.shape, mapped=True)
            del kept[table]
        loaded = load(files.read, hashed=0 if digests else depth)
        if not digests:
            memo.keep(digests := digests_of(loaded))
    else:
        label = f"{checkpoint.name} (random, seed {random_weights})"
        spread = getattr(config, "init_std", None) or config.initializer_range
        loaded = load(partial(untrained, random_weights, spread), hashed=depth)
        digests = digests_of(loaded)

    if tokens is None:
        tokens = np.asarray(loaded.pop(table).arrays[0])

    def named(layered: bool, layer: int = 0) -> Weights:
        return {tensor.names[0]: own.arrays[layer] for tensor, own in loaded.items() if tensor.layered == layered}

    weights = named(False), [named(True, layer) for layer in range(layers.stop)]
    return Model(label, checkpoint, tokenizer, checkpoint.definition(precision), tokens, weights, layers, digests)


def load_tensors(tensors: dict[Tensor, int], read: Read, precision: str, hashed: int) -> dict[Tensor, Loaded]:
    """Read them onto the device. The first ones are read while JAX is imported.

    Args:
        tensors: Each with the number of layers to keep of it.
        hashed: How many layers are hashed at least, or 0 for no hashes. So a model's digest does not depend on how
            much of it is kept.
    """
    to_device: Callable[[np.ndarray], Any] = np.asarray

    def load(tensor: Tensor) -> Loaded:
        dtype = _DTYPES[precision if tensor.narrow else "float32"]
        kept = tensors[tensor]
        running = hashlib.sha256()
        own = Loaded([], [])

        def values(layer: int) -> np.ndarray:
            array = read([name.format(layer) for name in tensor.names], tensor.shape)
            if hashed:
                running.update(array.data)
                own.hashes.append(running.digest())
            return array

        own.arrays.extend(to_device(aligned(values(layer), dtype)) for layer in range(kept))
        with suppress(InputError):  # a checkpoint may lack layers that do not run
            for layer in range(kept, hashed if tensor.layered else 0):
                values(layer)
        return own

    with ThreadPoolExecutor(2) as threads:
        largest_first = sorted(tensors, key=lambda tensor: -prod(tensor.shape))
        loading = {tensor: threads.submit(load, tensor) for tensor in largest_first}
        try:
            start_backend()
        except InputError:
            threads.shutdown(cancel_futures=True)
            raise
        import jax

        def to_device(array: np.ndarray) -> Any:
            return jax.device_put(array).block_until_ready()

        loaded = {tensor: loading[tensor].result() for tensor in tensors}
    return {tensor: own._replace(arrays=jax.device_put(own.arrays)) for tensor, own in loaded.items()}


def digests_of(loaded: dict[Tensor, Loaded]) -> list[str]:
    """As `Model.digests`."""
    readable = min(len(own.hashes) for tensor, own in loaded.items() if tensor.layered)
    return [digest_of(own.hashes[n * tensor.layered] for tensor, own in loaded.items()) for n in range(readable)]


def digest_of(hashes: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashes)).hexdigest()
