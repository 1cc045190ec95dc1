"""What was worked out from a checkpoint's files, kept on disk for as long as they stay as they are."""

import json
import os
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from jaxdisc import __version__
from jaxdisc_storage import InputError
from jaxdisc_storage.atomic import written_whole
from jaxdisc_storage.documents import digest
from jaxdisc_storage.locations import cache_folder

_SECOND = 10**9  # nanoseconds
# Two changes to a file may get the same time if they are closer than this.
_TICK = _SECOND // 50
_TICK_OF_WHOLE_SECONDS = 2 * _SECOND


class Memo:
    """One JSON value about some files. Make it before they are read, so that a change meanwhile is noticed.

    Args:
        subject: What the value is, and of which folder. A subject has one memo, which the next replaces.
        files: Those that it follows from. Each is known by its path, inode, size and two times, of which the time of
            change moves at every write, even where a program sets the other back.
        facts: Whatever else it follows from, such as a `library_state`.
        folder: Where it is kept, if not with what is known of models.
    """

    def __init__(self, subject: str, files: Iterable[Path], *facts: str, folder: Path | None = None) -> None:
        self._path = (folder or cache_folder() / "models") / f"{digest(subject)[:32]}.json"
        states = {str(file.absolute()): file.stat() for file in files if file.is_file()}
        stamps = {name: [s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns] for name, s in states.items()}
        self._key = [subject, __version__, *facts, stamps]
        _wait_out_tick(max((state.st_ctime_ns for state in states.values()), default=0))

    def recall(self) -> Any:
        """None unless a value was kept for these very files."""
        with suppress(OSError, ValueError, TypeError):
            key, value = json.loads(self._path.read_bytes())
            if key == self._key:
                return value
        return None

    def keep(self, value: Any) -> None:
        """A cache that cannot be written costs only time."""
        with suppress(OSError, InputError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with written_whole(self._path, sync=False) as file:
                file.write(json.dumps([self._key, value]).encode())


@cache
def library_state(name: str) -> str:
    """A fact for what follows from a library: when it was installed, which is quicker to read than its version."""
    spec = find_spec(name)
    return str(spec and spec.origin and Path(spec.origin).stat().st_ctime_ns)


@cache
def source_state() -> str:
    """A fact for what follows from jaxdisc's own code, which may change under one version."""
    folders = os.walk(Path(__file__).parents[2])
    states = [Path(folder, name).stat() for folder, _, names in folders for name in names if name.endswith(".py")]
    return digest(sorted([state.st_size, state.st_ctime_ns] for state in states))


def _wait_out_tick(changed: int) -> None:
    """Until a further change would get another time."""
    tick = _TICK if changed % _SECOND else _TICK_OF_WHOLE_SECONDS
    time.sleep(min(max(changed + tick - time.time_ns(), 0), tick) / _SECOND)
