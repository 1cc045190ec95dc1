"""Compiled functions that a later process neither traces nor compiles again.

JAX's own cache finds compiled code only by tracing, which takes longer than a small job and needs Flax or Optax
imported. And it is switched on for a whole process, which a library should not do to the program that calls it.
"""

import base64
import hashlib
import os
import pickle
import secrets
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, wraps
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import jax
from jax.experimental.serialize_executable import deserialize_and_load, serialize
from jaxlib.xla_client import get_topology_for_devices

from jaxdisc.models.checkpoint.memo import Memo, library_state, source_state
from jaxdisc_storage.locations import cache_folder, is_url

_CPU_OPTIONS: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}  # or XLA's own loops use half of AVX-512
_JAX_OPTIONS = ("enable_x64", "default_matmul_precision", "numpy_dtype_promotion", "numpy_rank_promotion")
_LIBRARIES = ("jax", "jaxlib", "flax", "optax")


class _Call(NamedTuple):
    """All that a function is compiled for."""

    function: Callable[..., Any]
    donated: int | None  # the place of the argument whose memory the result may take
    settings: Any
    tree: Any  # of the other arguments
    types: tuple[Any, ...]
    device: Any
    options: tuple[Any, ...]


def program(donated: int | None = None) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """As `jax.jit`, outside any trace.

    The first argument is static and can be pickled. The first JAX array among the others says on which device it runs.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def run(settings: Any, *arguments: Any) -> Any:
            leaves, tree = jax.tree.flatten(arguments)
            device = next(leaf.device for leaf in leaves if isinstance(leaf, jax.Array))
            options = tuple(getattr(jax.config, f"jax_{name}") for name in _JAX_OPTIONS)
            types = tuple((leaf.shape, leaf.dtype) if hasattr(leaf, "shape") else type(leaf) for leaf in leaves)
            return _executable(_Call(function, donated, settings, tree, types, device, options))(*arguments)

        return run

    return decorate


@lru_cache(maxsize=256)
def _executable(call: _Call) -> Callable[..., Any]:
    lock = Lock()  # or two threads would compile the same
    compiled = None

    def run(*arguments: Any) -> Any:
        nonlocal compiled
        with lock:
            if compiled is None:
                compiled = _kept(call, arguments)
        return compiled(*arguments)

    return run


def _kept(call: _Call, arguments: tuple[Any, ...]) -> jax.stages.Compiled:
    """An entry that is damaged, or a back end that cannot write or read one, costs only time."""
    memo = None
    with suppress(Exception):
        memo = _memo(call)
        if memo and (written := memo.recall()):
            code, inputs, outputs = pickle.loads(zlib.decompress(base64.b64decode(written)))
            return deserialize_and_load(code, inputs, outputs, call.device.client, execution_devices=[call.device])
    if not memo:
        return _compiled(call, arguments, call.function.__name__)
    # What comes from JAX's cache is serialised without its code, so the name is one that it cannot have.
    name = f"{call.function.__name__}_{secrets.token_hex(8)}"
    compiled = _compiled(call, arguments, name)
    with suppress(Exception):
        memo.keep(base64.b64encode(zlib.compress(pickle.dumps(serialize(compiled)), 1)).decode())
        for never_read in _folder().glob(f"*{name}-*"):
            never_read.unlink()
    return compiled


def _compiled(call: _Call, arguments: tuple[Any, ...], name: str) -> jax.stages.Compiled:
    def function(*arguments: Any) -> Any:
        return call.function(call.settings, *arguments)

    function.__name__ = name
    donated = () if call.donated is None else call.donated - 1
    with jax.default_device(call.device):
        return jax.jit(function, donate_argnums=donated).lower(*arguments).compile(_CPU_OPTIONS)


def _folder() -> Path:
    chosen = jax.config.values["jax_compilation_cache_dir"]
    return Path(chosen) if chosen and not is_url(chosen) else cache_folder() / "jax"


def _memo(call: _Call) -> Memo | None:
    if not jax.config.values["jax_enable_compilation_cache"]:
        return None
    # The fingerprint is how JAX's cache tells kinds of processors and cards apart.
    machine = get_topology_for_devices([call.device]).fingerprint(), call.device.client.platform_version
    described = call.settings, str(call.tree), str(call.types), call.options, call.device.id, machine
    key = hashlib.sha256(pickle.dumps((described, os.environ.get("XLA_FLAGS")))).hexdigest()
    subject = f"{call.function.__module__}.{call.function.__name__} for {key} by {__file__}"
    return Memo(subject, [], source_state(), *map(library_state, _LIBRARIES), folder=_folder())
