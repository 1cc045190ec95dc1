"""How an experiment is measured: its command line, its clocks, and the file of its figures.

A shared machine's speed drifts by a third from one minute to the next. Functions or processes that take turns meet the
same drift, so that the ratio of their times holds. Each one's clock counts only its own turns.
"""

import argparse
import json
import os
import platform
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from statistics import median
from typing import Any

RESULTS = Path(__file__).with_name("results")
TURN = 1.0  # seconds


def command_line(description: str | None, folder: str = "data") -> argparse.ArgumentParser:
    """A parser whose first argument is the folder that the experiment reads."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(folder, type=Path, metavar=folder.upper())
    return parser


def side_by_side(rounds: int, **functions: Callable[[], object]) -> dict[str, float]:
    """Each function's median seconds, taking turns so that a drifting machine treats all alike."""
    times: dict[str, list[float]] = {name: [] for name in functions}
    for _ in range(rounds + 1):
        for name, function in functions.items():
            start = time.perf_counter()
            function()
            times[name].append(time.perf_counter() - start)
    return {name: median(seconds[1:]) for name, seconds in times.items()}  # the first fills caches


def usage_of(*arguments: object) -> dict[str, float]:
    """Of a whole Python process that has the machine to itself. The CPU's time is summed over its threads."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"{process.args!r} failed.")
    seconds = {"seconds": time.perf_counter() - start, "cpu_seconds": used.ru_utime + used.ru_stime}
    return rounded(seconds | {"peak_gigabytes": peak_gigabytes(used)})


def peak_gigabytes(usage: Any) -> float:
    """Of a process's usage, as `os.wait4` gives it."""
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


class Job:
    """Python in a new process, paused until its turn. Its peak memory is at least ours, so stay small."""

    def __init__(self, *arguments: object) -> None:
        command = [sys.executable, "-u", *map(str, arguments)]
        self._process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self._process.send_signal(signal.SIGSTOP)
        self._turns: list[tuple[float, float]] = []
        self.lines: list[tuple[float, str]] = []  # of its output, each with the time at which it came
        self.peak_gigabytes = 0.0
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    @property
    def running(self) -> bool:
        return self._watcher.is_alive()

    def seconds(self, start: float = 0.0, stop: float = float("inf")) -> float:
        """How long it had the machine between two readings of `time.monotonic`."""
        return sum(max(0.0, min(stop, end) - max(start, begin)) for begin, end in self._turns)

    def take_turn(self, seconds: float | None = TURN) -> None:
        """With `seconds` None, until it ends."""
        start = time.monotonic()
        self._signal(signal.SIGCONT)
        self._watcher.join(seconds)
        self._signal(signal.SIGSTOP)
        self._turns.append((start, time.monotonic()))
        self.check()

    def check(self) -> None:
        """Raise if it has failed. One that is killed for want of memory may be so while it is paused."""
        if self._process.returncode:
            raise RuntimeError(f"{self._process.args!r} failed:\n" + "".join(line for _, line in self.lines))

    def kill(self) -> None:
        self._signal(signal.SIGKILL)

    def _signal(self, number: int) -> None:
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self._process.pid, number)

    def _watch(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as output:
            self.lines.extend((time.monotonic(), line) for line in output)
        _, status, usage = os.wait4(self._process.pid, 0)
        self._process.returncode = os.waitstatus_to_exitcode(status)
        self.peak_gigabytes = peak_gigabytes(usage)


def take_turns(*jobs: Job, endless: Job | None = None, until: Callable[[], bool] = lambda: False) -> None:
    """Until all `jobs` end, or `until` says so. `endless` has half turns for as long as the first of them runs."""
    try:
        while any(job.running for job in jobs) and not until():
            for job in jobs:
                job.check()
                if job.running:
                    job.take_turn()
            if endless and jobs[0].running:
                endless.take_turn(TURN / 2)
    finally:
        for job in (*jobs, endless) if endless else jobs:
            job.kill()


def rounded(figures: dict[str, float]) -> dict[str, float]:
    return {name: float(f"{value:.3g}") for name, value in figures.items()}


def save(name: str, figures: dict[str, Any], show: bool = True) -> None:
    from llvmlite.binding import get_host_cpu_name

    machine = {"processor": get_host_cpu_name(), "cores": os.cpu_count(), "python": platform.python_version()}
    for library in ("jax", "ml_dtypes", "numba", "torch", "transformers", "zarr"):
        with suppress(PackageNotFoundError):  # only some experiments need PyTorch
            machine[library] = version(library)

    text = json.dumps({"machine": machine, **figures}, indent=2)
    (RESULTS / f"{name}.json").write_text(text + "\n")
    if show:
        print(text)
