"""Builds that are killed: a process at random moments, and then resumed, or one of two Dask workers on the way.

python -m experiments.reliability.kills DATA [process | worker]
"""

import multiprocessing
import os
import shutil
import signal
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

import jaxdisc
from experiments.measuring import command_line, save
from experiments.random_bart import write_checkpoint


def small_model(folder: Path) -> Path:
    """So small that much of a build is writing, where a kill can do most harm."""
    sizes = {"d_model": 8, "encoder_layers": 2, "encoder_attention_heads": 2, "encoder_ffn_dim": 8}
    return write_checkpoint(folder / "small", max_position_embeddings=128, **sizes)


def build(corpus: list[jaxdisc.Dialogue], out: Path, model: Path) -> None:
    with warnings.catch_warnings(action="ignore", category=jaxdisc.InputWarning):  # of the narrow window
        jaxdisc.build(corpus, out=out, model=model, progress=False)


def build_when_warm(corpus: list[jaxdisc.Dialogue], out: Path, model: Path, parent: Connection) -> None:
    """Compiling comes first, or most kills would fall before anything is written."""
    with TemporaryDirectory() as scratch:
        build(corpus[:3], Path(scratch), model)
    parent.send("warm")
    build(corpus, out, model)


def files(folder: Path) -> dict[Path, bytes]:
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def held(store: Path) -> list[str] | None:
    try:
        return jaxdisc.open_store(store).ids
    except jaxdisc.InputError:
        return None


def build_until_killed(corpus: list[jaxdisc.Dialogue], out: Path, model: Path, seconds: float) -> bool:
    """Whether a build in a new process was still running after `seconds`, when it was killed."""
    # Children start from a process that has imported the libraries, and has run none of them.
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["flax.nnx", "transformers.models.bart", "tqdm.auto"])
    warm, sender = processes.Pipe(duplex=False)
    child = processes.Process(target=build_when_warm, args=(corpus, out, model, sender))
    child.start()
    sender.close()
    with warm:
        warm.recv()

    child.join(seconds)
    child.kill()
    child.join()
    assert child.exitcode in (0, -9)
    return child.exitcode != 0


def trial(corpus: list[jaxdisc.Dialogue], model: Path, folder: Path, count: int, seed: int = 0) -> Counter[str]:
    """Every other run appends to a store of the first tenth. A run that ends before its kill does not count."""
    out, base = folder / "killed", folder / "base"
    build(corpus[: len(corpus) // 10], base, model)
    build(corpus, shutil.copytree(base, folder / "appended"), model)
    start = time.perf_counter()
    build(corpus, folder / "new", model)
    seconds = time.perf_counter() - start

    rng = np.random.default_rng(seed)
    tally = Counter[str]()
    while tally["killed"] < count:
        appending = tally["killed"] % 2
        shutil.rmtree(out, ignore_errors=True)
        if appending:
            shutil.copytree(base, out)
        if not build_until_killed(corpus, out, model, rng.uniform(0, 1.1 * seconds)):
            continue

        clean = files(folder / ("appended" if appending else "new"))
        ids = held(out)
        published = ids == [item.key for item in corpus] and clean.items() <= files(out).items()
        committed = [out / "parts" / path.stem / "zarr.json" for path in out.glob("commits/*.json")]
        written = [path.stat().st_mtime_ns for path in committed]

        start = time.perf_counter()
        build(corpus, out, model)
        if not committed and not published and not appending:  # a whole build again: the machine's speed drifts
            seconds = time.perf_counter() - start
        tally.update(
            killed=1,
            while_appending=appending,
            with_parts_committed=int(bool(committed)),
            after_publishing=int(published),
            readable_too_soon=int(not published and ids is not None and not (appending and ids == held(base))),
            old_store_unreadable=int(bool(appending) and ids is None),
            committed_parts_redone=int(np.not_equal(written, [path.stat().st_mtime_ns for path in committed]).sum()),
            resumed_to_the_same_bytes=int(files(out) == clean),
        )
    return tally


def kill_processes(data: Path) -> None:
    corpus = jaxdisc.read_corpus(data / "stac")[:600]
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        tally = trial(corpus, small_model(folder), folder, 50)
        save("store_kills", {"parts": jaxdisc.open_store(folder / "new").describe()["parts"], **tally})


@contextmanager
def two_workers(folder: Path) -> Iterator[Any]:
    """A client of two worker processes on loopback."""
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(folder)}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def busy_workers(client: Any) -> list[str]:
    return [worker for worker, tasks in client.processing().items() if tasks]


def build_with_a_kill(client: Any, corpus: Any, out: Path, model: Path) -> jaxdisc.Store:
    """A worker is killed while it holds a task, once a part is committed."""
    pids = client.run(os.getpid)
    with ThreadPoolExecutor(1) as thread:
        building = thread.submit(jaxdisc.build, corpus, out=out, model=model, scheduler=client.scheduler.address)
        while not (any(out.glob("commits/*.json")) and (busy := busy_workers(client))):
            assert not building.done(), f"The build ended before a worker could be killed: {building.result()}"
            time.sleep(0.005)
        os.kill(pids[busy[0]], signal.SIGKILL)
        return building.result()


def largest_difference(store: jaxdisc.Store, other: jaxdisc.Store) -> float:
    assert store.dialogues() == other.dialogues() and store.identity == other.identity
    pairs = zip(store.matrices(store.ids), other.matrices(store.ids), strict=True)
    return max(float(np.abs(one.cells - two.cells).max()) for one, two in pairs)


def kill_a_worker(data: Path) -> None:
    """Against a build in one process."""
    with TemporaryDirectory() as scratch, two_workers(folder := Path(scratch)) as client:
        model = write_checkpoint(folder / "tiny", encoder_layers=2)
        alone = jaxdisc.build(data / "stac", out=folder / "alone", model=model)
        store = build_with_a_kill(client, data / "stac", folder / "cluster", model)
        tables = jaxdisc.sweep(alone, "train"), jaxdisc.sweep(store, "train", scheduler=client.scheduler.address)
        figures = {
            "dialogues": len(store),
            "parts": store.describe()["parts"],
            "largest_difference": largest_difference(store, alone),
            "largest_difference_of_swept_das": float(np.abs(tables[0].das - tables[1].das).max()),
        }
    save("store_cluster", figures)


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("part", nargs="?", choices=["process", "worker"], help="default: both")
    args = parser.parse_args()
    if args.part != "worker":
        kill_processes(args.data)
    if args.part != "process":
        kill_a_worker(args.data)
