"""Running a function over parts on a Dask cluster, with what it needs prepared once a worker."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from threading import Lock
from typing import Any, TypeVar
from uuid import uuid4

from jaxdisc.gpus import share_gpus
from jaxdisc_storage import InputError

CONNECT_SECONDS = 15

T = TypeVar("T")

_log = logging.getLogger("jaxdisc")
_preparing = Lock()
_prepared: dict[object, dict[str, Any]] = {}  # on a worker: for each kind of job, what the latest one prepared


@dataclass(frozen=True)
class Cluster:
    client: Any
    prepare: partial[Any]
    job: str  # a file may change between two jobs, so they share nothing

    def map(self, function: Callable[[Any, Any], T], items: Iterable[Any]) -> Iterator[T]:
        """`function(prepared, item)` in order. Few are asked for ahead, so that results do not pile up."""
        waiting: deque[Any] = deque()
        for item in items:
            task = partial(_run, self.prepare, self.job, function, item)  # or Dask would search `item` for tasks
            waiting.append(self.client.submit(task, key=f"jaxdisc-{uuid4()}"))
            while len(waiting) > 2 * sum(self.client.nthreads().values()):
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


@contextmanager
def connected(address: str, prepare: partial[Any]) -> Iterator[Cluster]:
    try:
        from distributed import Client, KilledWorker
        from distributed.comm import CommClosedError
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install jaxdisc's `cluster` extra.") from error
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, and give the "
            "address that it prints, such as tcp://node1:8786."
        ) from error
    try:
        if not client.nthreads():
            _log.info("Waiting for a worker to join %s.", address)
        yield Cluster(client, prepare, uuid4().hex)
    except KilledWorker as error:
        raise InputError(
            f"One part killed several workers of {address}, most likely for lack of memory. Raise their "
            "--memory-limit and run the command again: a build resumes."
        ) from error
    except (CancelledError, CommClosedError) as error:
        raise InputError(f"The scheduler at {address} is gone. Start it again; a build resumes.") from error
    finally:
        client.close()


def _run(prepare: partial[Any], job: str, function: Callable[[Any, Any], T], item: Any) -> T:
    with _preparing:
        kept = _prepared.setdefault(prepare.func, {})
        if job not in kept:
            kept.clear()
            share_gpus()  # with the machine's other workers
            kept[job] = prepare()
        prepared = kept[job]
    return function(prepared, item)
