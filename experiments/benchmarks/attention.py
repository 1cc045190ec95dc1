"""The attention pass in both precisions beside a bare matrix product, ONNX Runtime and PyTorch; a loaded model.

python -m experiments.benchmarks.attention STAC [base | large | decoder | loaded]

STAC is the folder of train.json, dev.json and test.json.
"""

import json
import os
import re
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from experiments.benchmarks import bare_product
from experiments.measuring import Job, command_line, rounded, save, take_turns
from experiments.stores import BASE, LARGE, SMOL_360M

BATCH_TOKENS = 1024  # the peers' budget for a length-sorted batch
PRECISIONS = ("float32", "bfloat16")


def count_operations(corpus: list[str], model: str) -> int:
    """The multiplications and additions that real tokens need. Padding, softmax and pooling count nothing."""
    from transformers import AutoConfig, AutoTokenizer

    import jaxdisc
    from experiments.benchmarks.pytorch_pass import windows

    config, tokenizer = AutoConfig.from_pretrained(model), AutoTokenizer.from_pretrained(model)
    size, depth = config.hidden_size, config.num_hidden_layers
    causal = config.model_type == "llama"
    keys = config.num_key_value_heads * config.head_dim if causal else size
    inner = 3 * config.intermediate_size if causal else 2 * config.encoder_ffn_dim

    total = 0
    for dialogue in jaxdisc.read_corpus(corpus):
        for n in map(len, windows(dialogue, tokenizer, config)):
            seen = (n + 1) // 2 if causal else n
            scores = 2 * n * size * (size + keys + seen)  # queries, keys and their product: all the last layer needs
            total += depth * scores + (depth - 1) * 2 * n * size * (size + keys + seen + inner)
    return total


def pass_span(job: Job) -> tuple[float, float]:
    """When the pass began and ended, by the line that both programs print after it."""
    for ended, line in job.lines:
        if found := re.search(r"tokens in ([\d.]+) s", line):
            return ended - float(found[1]), ended
    raise RuntimeError("The job did not print the time of its pass.")


def figures(job: Job) -> dict[str, float]:
    return {
        "pass_seconds": round(job.seconds(*pass_span(job)), 1),
        "process_seconds": round(job.seconds(), 1),
        "peak_gigabytes": round(job.peak_gigabytes, 2),
    }


def build(model: str, out: Path, *arguments: object) -> Job:
    return Job("-m", "jaxdisc.build_store", *arguments, "--model", model, "--out", out)


def race(model: str, corpus: list[str], scratch: Path, **peers: Job) -> dict[str, Any]:
    """Two builds, a bare product and `peers`, taking turns. The builds find their compiled code in the cache."""
    script = f"from experiments.benchmarks.attention import count_operations as c; print(c({corpus}, {model!r}))"
    counting = Job("-c", script)  # in its own process, so that this one stays small
    warm = (build(model, scratch / f"warm-{own}", *corpus, "--layers", "0-1", "--precision", own) for own in PRECISIONS)
    take_turns(counting, *warm)
    operations = int(counting.lines[-1][1])

    bare = bare_product.start()
    jobs = {own: build(model, scratch / own, *corpus, "--precision", own) for own in PRECISIONS} | peers
    take_turns(*jobs.values(), endless=bare)

    runs = {name: figures(job) for name, job in jobs.items()}
    rates = bare_product.rates(bare, *pass_span(jobs["float32"]))
    gflops = operations / runs["float32"]["pass_seconds"] / 1e9
    ratios = {"share_of_bare_product": gflops / max(rates.values())}
    for ours, name, part in product(PRECISIONS, peers, ("pass", "process")):
        ratios[f"{ours}_{part}_times_{name}"] = runs[name][f"{part}_seconds"] / runs[ours][f"{part}_seconds"]

    details = {"model": model, "operations": operations, "gflops": round(gflops, 1), "bare_gflops": rates}
    return rounded(ratios) | details | {"dev_and_test": runs, "f1_errors": f1_errors(scratch, list(jobs)[1:])}


def f1_errors(scratch: Path, names: list[str]) -> dict[str, Any]:
    import jaxdisc
    from experiments.benchmarks.precision import as_store, errors

    exact = jaxdisc.open_store(scratch / "float32")
    found = {}
    for name in names:
        store = jaxdisc.open_store(scratch / name) if name in PRECISIONS else as_store(scratch / f"{name}.npz", exact)
        found[name] = errors(store, exact)
    return found


def pytorch(model: str, corpus: list[str], scratch: Path) -> Job:
    options = ["--model", model, "--out", scratch / "pytorch.npz", "--batch-tokens", BATCH_TOKENS]
    return Job("-m", "experiments.benchmarks.pytorch_pass", *corpus, *options)


def race_both_peers(model: str, corpus: list[str], scratch: Path) -> dict[str, Any]:
    """The graphs are exported first, and that time does not count."""
    command = "-m", "experiments.benchmarks.onnx_pass", scratch / "onnx"
    take_turns(Job(*command, "--export", model))
    peers = {
        name: Job(*command, *corpus, "--out", scratch / f"{name}.npz", "--batch-tokens", BATCH_TOKENS, *options)
        for name, options in {"onnx_runtime": [], "onnx_runtime_8_bit": ["--eight-bit"]}.items()
    }
    return race(model, corpus, scratch, **peers, pytorch=pytorch(model, corpus, scratch))


def base(stac: Path, corpus: list[str], scratch: Path) -> None:
    save("attention_base", race_both_peers(BASE, corpus, scratch))


def large(stac: Path, corpus: list[str], scratch: Path) -> None:
    save("attention", race_both_peers(LARGE, corpus, scratch))


def decoder(stac: Path, corpus: list[str], scratch: Path) -> None:
    save("attention_decoder", race(SMOL_360M, corpus, scratch, pytorch=pytorch(SMOL_360M, corpus, scratch)))


def parse_twice(corpus: str) -> None:
    """Print the seconds of loading BART-base, and of two parses of the corpus's first dialogue of eight units."""
    import jaxdisc

    dialogue = next(dialogue for dialogue in jaxdisc.read_corpus(corpus) if len(dialogue.units) == 8)
    start = time.perf_counter()
    model = jaxdisc.Encoder(BASE)
    seconds = {"load_seconds": time.perf_counter() - start}

    for name in ("first", "second"):
        start = time.perf_counter()
        jaxdisc.parse([dialogue], parser="stac", model=model, progress=False)
        seconds[f"{name}_seconds"] = time.perf_counter() - start
    print("seconds", json.dumps(seconds))


def loaded(stac: Path, corpus: list[str], scratch: Path) -> None:
    """In two new processes: the first compiles, and the second finds that code in the cache."""
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(scratch / "compiled")
    found = {}
    for cache in ("empty_cache", "filled_cache"):
        job = Job("-c", f"from experiments.benchmarks.attention import parse_twice; parse_twice({corpus[0]!r})")
        job.take_turn(seconds=None)  # no pause may fall into its own clock
        seconds = next(json.loads(line.partition(" ")[2]) for _, line in job.lines if line.startswith("seconds "))
        found[cache] = rounded(seconds | {"second_over_first": seconds["second_seconds"] / seconds["first_seconds"]})
    save("attention_loaded", {"model": BASE, **found})


if __name__ == "__main__":
    parts = {part.__name__: part for part in (base, large, decoder, loaded)}
    parser = command_line(__doc__, "stac")
    parser.add_argument("part", nargs="?", choices=list(parts), help="default: all")
    args = parser.parse_args()
    for name in [args.part] if args.part else parts:
        with TemporaryDirectory() as folder:
            parts[name](args.stac, [str(args.stac / f"{split}.json") for split in ("dev", "test")], Path(folder))
