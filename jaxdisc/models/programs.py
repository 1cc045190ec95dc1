"""Compiled functions that a later process does not trace again.

JAX's cache keeps compiled code, but finds it only by tracing. For a small job that takes longer than the work, and
needs Flax or Optax imported. So wherever that cache is on, the traced function is kept too, as `jax.export` writes it.
"""

import base64
import hashlib
import pickle
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial, wraps
from typing import Any

import jax

from jaxdisc.models.checkpoint.memo import Memo, library_state, source_state

_CPU_OPTIONS = {"xla_cpu_prefer_vector_width": 512}  # or XLA's own loops use half of AVX-512


def program(donated: int | tuple[int, ...] = ()) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """As `jax.jit`. The first argument is static and can be pickled; the result is made of tuples and lists."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def traced(settings: Any, *arguments: Any) -> Any:
            if not jax.config.values["jax_compilation_cache_dir"]:
                return function(settings, *arguments)
            leaves, tree = jax.tree.flatten(arguments)
            return _kept(function, settings, tree, list(map(jax.typeof, leaves))).call(*leaves)

        return jax.jit(traced, static_argnums=0, donate_argnums=donated, compiler_options=_CPU_OPTIONS)

    return decorate


def _kept(function: Callable[..., Any], settings: Any, tree: Any, types: list[Any]) -> jax.export.Exported:
    call = hashlib.sha256(pickle.dumps((settings, str(tree), str(types)))).hexdigest()
    subject = f"{function.__module__}.{function.__name__} on {jax.default_backend()} for {call}"
    memo = Memo(f"{subject} by {__file__}", [], *_made_with())
    if (written := memo.recall()) is None:
        flat = jax.jit(partial(_unflattened, function, settings, tree))
        shapes = (jax.ShapeDtypeStruct(type.shape, type.dtype, weak_type=type.weak_type) for type in types)
        written = base64.b64encode(jax.export.export(flat)(*shapes).serialize()).decode()
        memo.keep(written)
    exported = jax.export.deserialize(bytearray(base64.b64decode(written)))
    # It was made for this back end. If that is named the CPU, JAX imports SciPy for LAPACK, which no program uses.
    return replace(exported, platforms=("this",), disabled_safety_checks=(jax.export.DisabledSafetyCheck.platform(),))


def _unflattened(function: Callable[..., Any], settings: Any, tree: Any, *leaves: Any) -> Any:
    return function(settings, *jax.tree.unflatten(tree, leaves))


@cache
def _made_with() -> list[str]:
    settings = (str(jax.config.values[name]) for name in ("jax_enable_x64", "jax_default_matmul_precision"))
    return [source_state(), jax.__version__, *map(library_state, ("flax", "optax")), *settings]
