"""The time of `jaxdisc fit` on 50 dialogues, as a whole process: the first run, and later ones.

python -m experiments.benchmarks.fit STORE [--against CHECKOUT] [--rounds N]

STORE holds BART-base's attention for STAC's dev split. CHECKOUT is a folder with another version of the
repository. The two take turns, each with a compilation cache of its own that starts empty.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from experiments.benchmarks.small_jobs import OURS, command
from experiments.measuring import command_line, rounded, save


def run(checkout: Path, store: Path, scratch: Path) -> dict[str, float]:
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(scratch / "compiled")}
    fit = command(checkout, "fit", store, "--size", 50, "--out", "p", "--force", "--json")
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *map(str, fit)], cwd=scratch, env=environment, capture_output=True, check=True
    )
    seconds = time.perf_counter() - start
    facts = json.loads(done.stdout)
    return {"seconds": seconds, "f1": facts["f1"], "last_f1": facts["last_f1"]}


def summary(runs: list[dict[str, float]]) -> dict[str, Any]:
    first, *later = runs
    seconds = {"first_seconds": first["seconds"], "later_seconds": median(one["seconds"] for one in later)}
    return rounded(seconds | {"f1": first["f1"], "last_f1": first["last_f1"]})


if __name__ == "__main__":
    parser = command_line(__doc__, "store")
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="after the first (default: 3)")
    args = parser.parse_args()

    checkouts = {"ours": OURS} | ({"against": args.against.resolve()} if args.against else {})
    runs: dict[str, list[dict[str, float]]] = {name: [] for name in checkouts}
    with TemporaryDirectory() as folder:
        for _ in range(1 + args.rounds):
            for name, checkout in checkouts.items():
                Path(folder, name).mkdir(exist_ok=True)
                runs[name].append(run(checkout, args.store.resolve(), Path(folder, name)))
    save("fit", {name: summary(own) for name, own in runs.items()})
