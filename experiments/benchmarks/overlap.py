"""Long logs in windows that overlap by a fifth, against the default of half: the pass's time, and F1.

python -m experiments.benchmarks.overlap DATA [RUN]

All runs read logs of Ubuntu IRC's dev split.
"""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import jaxdisc
from experiments.benchmarks.attention import build, pass_span
from experiments.measuring import command_line, rounded, save, take_turns
from experiments.stores import BASE, READINGS

OVERLAPS = (0.5, 0.2)
# A model, the ready parser that reads it, a file of DATA, and how many of its logs.
RUNS = {
    "base": (BASE, "stac", "irc_ubuntu/dev.jsonl", 4),
    "long": (BASE, "stac", "irc/2004-11-15_03.ascii.txt", 1),
}


def f1_scores(store: Path, parser: str) -> dict[str, float]:
    ready = jaxdisc.evaluate(jaxdisc.parse(store, parser=parser), store)
    table = jaxdisc.sweep(store, **READINGS["mass"])
    # A start has learnt from this channel, and would hide the attention.
    fitted = jaxdisc.fit(store, start="none", progress=False)
    return {"last": ready.last_f1, parser: ready.f1, "best_head": table.f1.max(), "cross_validated_fit": fitted.f1}


def measure(data: Path, run: str, scratch: Path) -> dict[str, Any]:
    model, parser, file, count = RUNS[run]
    logs = jaxdisc.read_corpus(data / file)[:count]
    corpus = scratch / "dev.jsonl"
    corpus.write_text(jaxdisc.render(logs, "jsonl"), encoding="utf-8")

    take_turns(build(model, scratch / "warm", corpus, "--layers", "0-1", "--overlap", 0))  # fills the caches
    jobs = {overlap: build(model, scratch / str(overlap), corpus, "--overlap", overlap) for overlap in OVERLAPS}
    take_turns(*jobs.values())

    messages = sum(len(log.units) for log in logs)
    times = {overlap: 1e3 * job.seconds(*pass_span(job)) / messages for overlap, job in jobs.items()}
    found: dict[str, Any] = {"messages": messages, "times_faster": round(times[OVERLAPS[0]] / times[OVERLAPS[1]], 2)}
    for overlap, milliseconds in times.items():
        scores = f1_scores(scratch / str(overlap), parser)
        found[str(overlap)] = rounded({"milliseconds_a_message": milliseconds} | scores)
    return found


if __name__ == "__main__":
    arguments = command_line(__doc__)
    arguments.add_argument("run", nargs="?", choices=list(RUNS), help="default: all")
    args = arguments.parse_args()
    warnings.simplefilter("ignore", jaxdisc.InputWarning)
    for name in [args.run] if args.run else RUNS:
        with TemporaryDirectory() as folder:
            save(f"overlap_{name}", measure(args.data, name, Path(folder)))
