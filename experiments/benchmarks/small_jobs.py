"""Everyday commands as whole processes, beside those of an earlier jaxdisc.

    python -m experiments.benchmarks.small_jobs DATA EARLIER STORE... [--only PART...]

DATA holds the folders `stac` and `irc_ubuntu`. EARLIER is a source tree, such as `git archive` gives. `select` is
timed on each STORE.
"""

import csv
import json
import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import count, cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import jaxdisc
from experiments.benchmarks.long_log import COLUMNS, messages
from experiments.measuring import RESULTS, Job, command_line, rounded, save, take_turns

OURS = Path(__file__).parents[2]
CHAT = "Ann: anyone has wood?\nBob: no, sorry\nCy: I do, for a sheep\n"
CORPUS_BYTES = 200e6
DIALOGUES = 10_000
ROUNDS = 5
PARTS = ("parse", "select", "report", "csv", "jsonl")


def copies_of_stac(data: Path) -> Iterator["jaxdisc.Dialogue"]:
    train = jaxdisc.read_corpus(data / "stac/train.json")
    return (replace(dialogue, id=f"d{number}") for number, dialogue in enumerate(cycle(train)))


def write_table(data: Path, path: Path) -> None:
    """IRC messages in dialogues of 50."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        size = writer.writerow(["dialogue", *COLUMNS])
        for number, row in enumerate(messages(data, 10**9)):
            if (size := size + writer.writerow([f"d{number // 50}", *row])) >= CORPUS_BYTES:
                break


def write_records(data: Path, path: Path) -> None:
    """STAC's dialogues with their links."""
    with path.open("w", encoding="utf-8") as file:
        size = 0
        for dialogue in copies_of_stac(data):
            if (size := size + file.write(json.dumps(dialogue.to_record()) + "\n")) >= CORPUS_BYTES:
                break


def write_store(data: Path, folder: Path) -> None:
    """STAC's labelled dialogues, with random attention of BART-base's shape."""
    import numpy as np

    from jaxdisc_storage import Identity, Matrices, StoreWriter

    identity = Identity("random", None, "0" * 64, "{text}", "float32", 1024, False, tuple(range(6)), 12)
    rng = np.random.default_rng(0)
    dialogues = islice(copies_of_stac(data), DIALOGUES)
    with StoreWriter(folder / "random.zarr", identity) as writer:
        for position, part in zip(count(0, 400), iter(lambda: tuple(islice(dialogues, 400)), ())):
            units = np.array([len(dialogue.units) for dialogue in part], np.int32)
            widths = units.repeat(units)
            cells = rng.random((6, 12, widths.sum()), np.float32)
            writer.write(Matrices(part, np.ones_like(widths), np.zeros_like(widths), widths, cells), position)
        writer.finish()


def command(tree: Path, *arguments: object) -> list[object]:
    """Python's arguments for a command of the jaxdisc in `tree`."""
    paths = [str(tree), str(tree / "storage")]
    return ["-c", f"import sys; sys.path[:0] = {paths}; from jaxdisc.cli import run; run()", *arguments]


def short(**commands: list[object]) -> dict[str, Any]:
    """One after another, in rounds, of which the first fills the caches."""
    jobs: dict[str, list[Job]] = {name: [] for name in commands}
    for _ in range(ROUNDS + 1):
        for name, arguments in commands.items():
            jobs[name].append(Job(*arguments))
            jobs[name][-1].take_turn(None)
    return summary({name: done[1:] for name, done in jobs.items()})


def long(earlier: Path, *arguments: object, out: Path) -> dict[str, Any]:
    """Once each, taking turns."""
    trees = {"ours": OURS, "earlier": earlier}
    jobs = {name: Job(*command(tree, *arguments, "--out", out.with_stem(name))) for name, tree in trees.items()}
    take_turns(*jobs.values())
    for name in trees:
        out.with_stem(name).unlink()
    return summary({name: [job] for name, job in jobs.items()})


def summary(jobs: dict[str, list[Job]]) -> dict[str, Any]:
    seconds = {name: median(job.seconds() for job in done) for name, done in jobs.items()}
    return {
        "seconds": rounded(seconds),
        "ours_against": rounded({name: seconds["ours"] / seconds[name] for name in seconds if name != "ours"}),
        "peak_gigabytes": rounded({name: max(job.peak_gigabytes for job in done) for name, done in jobs.items()}),
    }


def prepare(write: Callable[[Path, Path], None], data: Path, folder: Path) -> None:
    """In another process, since a job's peak memory is at least ours."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(write, data, folder).result()
    os.sync()


def measure(part: str, data: Path, earlier: Path, stores: list[Path], folder: Path) -> Iterator[tuple[str, Any]]:
    chat = folder / "chat.txt"
    chat.write_text(CHAT)
    if part == "parse":
        parse = ("parse", chat, "--parser", "stac")
        yield part, short(ours=command(OURS, *parse), earlier=command(earlier, *parse))
    elif part == "select":
        for store in stores:
            ours, theirs = (command(tree, "select", store) for tree in (OURS, earlier))
            splits = " and ".join(jaxdisc.open_store(store).splits)
            yield f"select on {splits}", short(ours=ours, earlier=theirs, numpy=["-c", "import numpy"])
    elif part == "report":
        prepare(write_store, data, folder)
        yield part, long(earlier, "report", folder / "random.zarr", out=folder / "page.html")
    else:
        corpus = folder / f"corpus.{part}"
        prepare(write_table if part == "csv" else write_records, data, corpus)
        yield f"convert {part}", long(earlier, "convert", corpus, out=folder / "out.jsonl")


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("earlier", type=Path, metavar="EARLIER")
    parser.add_argument("stores", type=Path, metavar="STORE", nargs="+")
    parser.add_argument("--only", choices=PARTS, nargs="+", help="keep the other parts' figures")
    args = parser.parse_args()
    figures = json.loads((RESULTS / "small_jobs.json").read_text()) if args.only else {}
    figures.pop("machine", None)
    for part in args.only or PARTS:
        with TemporaryDirectory() as temporary:
            figures.update(measure(part, args.data, args.earlier, args.stores, Path(temporary)))
    save("small_jobs", figures)
