"""JAX's compilation cache, whose failures may cost a command time and nothing else."""

import glob
import os
import re
from contextlib import suppress
from pathlib import Path

# How JAX warns of an entry, whose file it names after the function.
FAILURE = r"Error (reading|writing) persistent compilation cache entry for '(.*?)':"
_FOLDER = "JAX_COMPILATION_CACHE_DIR"


def keep_compiled_code() -> None:
    """Before JAX is imported."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "jaxdisc"
    os.environ.setdefault(_FOLDER, str(cache / "jax"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    # Or JAX hands the folder to XLA's autotuner on CUDA, for which a file that it cannot write fails the compilation.
    os.environ.setdefault("JAX_PERSISTENT_CACHE_ENABLE_XLA_CACHES", "none")


def after_failure(failure: re.Match[str]) -> str | None:
    """Mend what can be mended, and otherwise return what to tell the user.

    JAX writes an entry in place, and never over one that exists, so one that was cut short would stay for ever. It
    warns before it compiles, so the entry that is removed here is written anew in this run.
    """
    step, function = failure.groups()
    folder = os.environ.get(_FOLDER, "")
    if step == "reading" and folder:
        for entry in Path(folder).glob(f"{glob.escape(function)}-*-cache"):
            with suppress(OSError):
                entry.unlink()
        if os.access(folder, os.W_OK) and Path(folder).is_dir():
            return None
    return f"{folder} cannot be written, so code is compiled anew in each run. Set {_FOLDER} to a folder that can."
