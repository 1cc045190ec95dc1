"""Untangle chats, and find which utterance answers which in a dialogue. `__init__.pyi` lists the public names."""

from typing import Any

import lazy_loader

from jaxdisc.import_lock import IMPORTING

__version__ = "0.2.0"

# Each name is imported on first use, so that a program pays only for the stages that it runs.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name not in __all__:  # such as a submodule, whose importer must not wait for the lock
        raise AttributeError(f"module 'jaxdisc' has no attribute {name!r}")
    with IMPORTING:
        return _load(name)
