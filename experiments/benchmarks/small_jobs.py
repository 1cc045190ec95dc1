"""Every command, and its Python function, as a whole process on a small and a large input.

    python -m experiments.benchmarks.small_jobs DATA [--only JOB...]

DATA holds the folders `stac` and `irc_ubuntu`. The yardstick is `python -c "import numpy"`. Other benchmarks have
`finetune`, the model's pass over a large corpus, and `threads` on a million messages.
"""

import json
import multiprocessing
import os
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from dataclasses import replace
from itertools import count, cycle, islice
from pathlib import Path
from shutil import rmtree
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import jaxdisc
from experiments.benchmarks.long_log import messages, write_log
from experiments.measuring import RESULTS, command_line, rounded, save, usage_of
from experiments.stores import BASE, LARGE, store_of, store_path

OURS = Path(__file__).parents[2]
CHAT = "Ann: anyone has wood?\nBob: no, sorry\nCy: I do, for a sheep\n"
DIALOGUES = 10_000
MESSAGES = 20_000
ROUNDS = 5
_QUICK = 3  # seconds of a job that is run in rounds

# A job's command and its call, and what stands for {} in them: the small input, and the large one.
JOBS = {
    "threads": ("threads {}", "print(threads('{}'))", "chat.txt", "log.csv"),
    "convert": ("convert {}", "render(read_corpus('{}'), 'jsonl')", "chat.txt", "log.csv"),
    "parse": ("parse {} --parser stac", "parse('{}', parser='stac')", "chat.txt", "test.json"),
    "parse a store": ("parse {} --head 3:8", "parse('{}', head=(3, 8))", "sample", "many.zarr"),
    "build": (
        f"build {{}} --model {BASE} --out out",
        f"build('{{}}', model='{BASE}', out='out')",
        "chat.txt",
        "test.json",
    ),
    "fit on 50": ("fit {} --split dev --size 50 --out out", "fit('{}', 'dev', size=50)", "base.zarr", "large.zarr"),
    "fit": ("fit {} --out out", "fit('{}')", "sample", "large.zarr"),
    "select": ("select {}", "select('{}')", "large.zarr", "many.zarr"),
    "compare": ("compare {0} {0}", "compare(['{0}', '{0}'])", "large.zarr", "many.zarr"),
    "transfer": ("transfer sample {}", "transfer(['sample', '{}'])", "packed.zip", "base.zarr"),
    "report": ("report {} --out out.html", "report('{}', out='out.html')", "sample", "many.zarr"),
    "evaluate": ("evaluate {0} {0}", "evaluate('{0}', '{0}')", "test.json", "many.jsonl"),
    "audit": ("audit {}", "audit('{}')", "test.json", "many.zarr"),
    "info": ("info {}", "open_store('{}').describe()", "sample", "many.zarr"),
    "verify": ("verify {}", "verify('{}')", "sample", "many.zarr"),
    "pack": ("pack {} out.zip", "pack('{}', 'out.zip')", "sample", "many.zarr"),
    "merge": ("merge {} --out out", "merge(['{}'], 'out')", "sample", "many.zarr"),
}


def copies_of_stac(data: Path) -> Iterator["jaxdisc.Dialogue"]:
    train = jaxdisc.read_corpus(data / "stac/train.json")
    return (replace(dialogue, id=f"d{number}") for number, dialogue in enumerate(cycle(train)))


def write_store(data: Path, folder: Path) -> None:
    """STAC's labelled dialogues, with random attention of BART-base's shape."""
    import numpy as np

    from jaxdisc_storage import Identity, Matrices, StoreWriter

    identity = Identity("random", None, "0" * 64, "{text}", "float32", 1024, False, tuple(range(6)), 12)
    rng = np.random.default_rng(0)
    dialogues = islice(copies_of_stac(data), DIALOGUES)
    with StoreWriter(folder / "many.zarr", identity) as writer:
        for position, part in zip(count(0, 400), iter(lambda: tuple(islice(dialogues, 400)), ())):
            units = np.array([len(dialogue.units) for dialogue in part], np.int32)
            widths = units.repeat(units)
            cells = rng.random((6, 12, widths.sum()), np.float32)
            writer.write(Matrices(part, np.ones_like(widths), np.zeros_like(widths), widths, cells), position)
        writer.finish()


def write_inputs(data: Path, folder: Path) -> None:
    (folder / "chat.txt").write_text(CHAT)
    (folder / "test.json").symlink_to(data / "stac/test.json")
    write_log(folder / "log.csv", messages(data, MESSAGES))
    write_store(data, folder)
    (folder / "many.jsonl").write_text(jaxdisc.render(list(islice(copies_of_stac(data), DIALOGUES)), "jsonl"), "utf-8")
    jaxdisc.pack("sample", folder / "packed.zip")
    for name, model, splits in (("base", BASE, ["dev"]), ("large", LARGE, ["train", "dev", "test"])):
        store_of(data, "stac", model, *splits)
        (folder / f"{name}.zarr").symlink_to(store_path("stac", model))


def command(tree: Path, *arguments: object) -> list[object]:
    """Python's arguments for a command of the jaxdisc in `tree`."""
    paths = [str(tree), str(tree / "storage")]
    return ["-c", f"import sys; sys.path[:0] = {paths}; from jaxdisc.cli import run; run()", *arguments]


def prepare(data: Path, folder: Path) -> None:
    """The inputs. In another process, since a job's peak memory is at least ours."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(write_inputs, data, folder).result()
    os.sync()


def timed(arguments: list[object]) -> dict[str, float]:
    """After a run that fills the caches. A quick job has the median of several, in turns with the yardstick."""
    runs: list[dict[str, float]] = []
    yardstick = []
    while len(runs) <= (ROUNDS if not runs or runs[-1]["seconds"] < _QUICK else 1):
        for out in Path().glob("out*"):
            rmtree(out) if out.is_dir() else out.unlink()
        yardstick.append(usage_of("-c", "import numpy")["seconds"])
        runs.append(usage_of(*arguments))
    seconds = median(run["seconds"] for run in runs[1:])
    peak = max(run["peak_gigabytes"] for run in runs[1:])
    return rounded({"seconds": seconds, "times_numpy": seconds / median(yardstick), "peak_gigabytes": peak})


def measure(line: str, call: str, source: str) -> dict[str, Any]:
    names = ", ".join(name for name in dir(jaxdisc) if f"{name}(" in call)
    script = f"from jaxdisc import {names}; {call}"
    found: dict[str, list[Any]] = {
        "command": command(OURS, *line.format(source).split()),
        "python": ["-c", script.format(source)],
    }
    return {"input": source} | {way: timed(arguments) for way, arguments in found.items()}


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("--only", choices=list(JOBS), nargs="+", metavar="JOB", help="keep the other jobs' figures")
    args = parser.parse_args()
    figures = json.loads((RESULTS / "small_jobs.json").read_text())["jobs"] if args.only else {}
    with TemporaryDirectory() as temporary:
        prepare(args.data.resolve(), Path(temporary))
        with chdir(temporary):
            for name in args.only or JOBS:
                line, call, small, large = JOBS[name]
                figures[name] = {"small": measure(line, call, small), "large": measure(line, call, large)}
                save("small_jobs", {"jobs": figures}, show=False)
    print(json.dumps(figures, indent=2))
