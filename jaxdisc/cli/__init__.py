"""The `jaxdisc` command, which only parses, calls and prints. Here: running one, its exit code and its messages."""

import atexit
import ctypes
import gc
import io
import logging
import os
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NoReturn

from jaxdisc.cli.arguments import make_parser
from jaxdisc.cli.compiled_code import FAILURE, after_failure, keep_compiled_code
from jaxdisc.cli.options import gather_input_options
from jaxdisc.gpus import share_gpus

__all__ = ["main", "run"]

# glibc's numbers for the settings of `mallopt`
_M_TRIM_THRESHOLD = -1
_M_MMAP_MAX = -4
_M_ARENA_MAX = -8
# Imports and long logs make objects by the million, and hardly any garbage that only a collection finds.
_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


def main(argv: Sequence[str]) -> int:
    """Run one command and return its exit code."""
    # Options that were not given are left to the defaults of the library.
    options = {name: value for name, value in vars(make_parser().parse_args(argv)).items() if value is not None}

    # Not before now, so that --help answers at once.
    from jaxdisc.wording import printable
    from jaxdisc_storage import InputError

    try:
        with _messages():
            del options["command"]
            options.pop("run")(**gather_input_options(options))
            sys.stdout.flush()
        return 0
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        print("jaxdisc: interrupted. A build or a fine-tuning run resumes when it is run again.", file=sys.stderr)
        return 130
    except InputError as error:
        message = str(error)
    except Exception as error:
        from jaxdisc.models.memory import advice_on

        if advice := advice_on(error, "Free some, or give the command less at once."):
            message = f"Too little memory. {advice}"
        elif isinstance(error, OSError):
            place = f"{error.filename}: " if error.filename else ""
            message = f"{place}{error.strerror or error}. Check the path, its permissions and the free disk space."
        else:
            raise
    print(f"jaxdisc: error: {printable(message)}", file=sys.stderr)
    return 2


def run(*command: str) -> NoReturn:
    """The entry point of a process."""
    # transformers imports PyTorch wherever it finds it, and Flax IPython: time and memory, for nothing that runs here.
    for unused in ("torch", "IPython"):
        sys.modules.setdefault(unused, None)  # type: ignore[arg-type]
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")  # or it says that PyTorch is missing
    keep_compiled_code()
    _mend_streams()
    share_gpus()
    _reuse_freed_memory()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    ended: list[int] = []
    atexit.register(_leave, ended)  # before the libraries register theirs, so that it runs after them
    ended.append(main([*command, *sys.argv[1:]]))
    sys.exit(ended[0])


def _leave(ended: list[int]) -> None:
    """After a command that ran to its end. Python would still take every object apart, for a twentieth of a second."""
    if ended:
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(ended[0])


class _Forgiving(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data) or len(data)
        except OSError:
            return len(data)


def _mend_streams() -> None:
    """A message that nobody can read is no reason to lose the work. A result that nobody can read is an error."""
    for descriptor in range(3):
        try:
            os.fstat(descriptor)
        except OSError:  # or the next file that is opened would take its number, and get what is printed
            os.open(os.devnull, os.O_RDONLY)
    if sys.stdout is None:
        sys.stdout = io.TextIOWrapper(io.FileIO(1, "w", closefd=False), write_through=True)
    if sys.stderr is None or (sys.stderr is sys.__stderr__ and sys.platform != "win32"):  # whose console is no file
        encoding = getattr(sys.stderr, "encoding", "utf-8")
        sys.stderr = io.TextIOWrapper(
            _Forgiving(2, "w", closefd=False), encoding, "backslashreplace", write_through=True
        )


def _reuse_freed_memory() -> None:
    """XLA allocates its workspace anew for every call, and glibc would fetch it from the system page by page."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_ARENA_MAX, 1)


@contextmanager
def _messages() -> Iterator[None]:
    """Warnings and notes become plain lines on standard error."""
    from jaxdisc.wording import printable
    from jaxdisc_storage import InputWarning

    said: set[str | None] = {None}

    def show(message: Warning | str, *_: object, **__: object) -> None:
        if failure := re.match(FAILURE, str(message)):
            if (advice := after_failure(failure)) in said:
                return
            said.add(message := str(advice))
        print(f"jaxdisc: warning: {printable(str(message))}", file=sys.stderr)

    log = logging.getLogger("jaxdisc")
    handler = logging.StreamHandler()
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    try:
        with warnings.catch_warnings(action="default", category=InputWarning):
            warnings.filterwarnings("always", FAILURE)
            warnings.showwarning = show
            yield
    finally:
        log.removeHandler(handler)
