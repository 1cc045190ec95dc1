"""Which model, which head? Each model's selectors on STAC's test split, with the time and memory of its build.

python -m experiments.studies.models DATA

DATA holds the folder `stac`. A model that is in `results/models.json` is not timed again.
"""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import jaxdisc
from experiments.benchmarks.attention import build, figures
from experiments.measuring import RESULTS, command_line, save, take_turns
from experiments.stores import BASE, LARGE, READINGS, SMOL_1_7B, SMOL_135M, SMOL_360M, store_of, store_path

DRAWS = 500
SELECTORS = ("global", "silver", "semi_10", "semi_50", "oracle")
MODELS: list[tuple[str, dict[str, Any]]] = [
    (BASE, {}),
    (LARGE, {}),
    ("facebook/bart-large-mnli", {}),
    ("FacebookAI/roberta-base", {}),
    ("FacebookAI/roberta-large", {}),
    ("FacebookAI/xlm-roberta-base", {}),
    ("google-bert/bert-base-uncased", {}),
    ("google-bert/bert-base-cased", {}),
    ("google-bert/bert-base-multilingual-cased", {}),
    ("distilbert/distilgpt2", {}),
    ("openai-community/gpt2", {}),
    (SMOL_135M, {}),
    (SMOL_360M, {}),
    (SMOL_1_7B, {"precision": "bfloat16"}),
    (BASE, {"random_weights": 0}),
    (SMOL_135M, {"random_weights": 0}),
]


def measure(data: Path, model: str, options: dict[str, Any], scratch: Path) -> dict[str, Any]:
    from huggingface_hub import snapshot_download

    snapshot_download(model, allow_patterns=["config.json", "tokenizer*", "vocab*", "merges.txt", "model.safetensors"])
    kept = store_path("stac", model, **options)
    path = scratch if kept.exists() else kept
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    job = build(model, path, data / "stac/dev.json", data / "stac/test.json", *flags)
    take_turns(job)
    return figures(job)


def selections(data: Path, model: str, options: dict[str, Any]) -> dict[str, Any]:
    store = store_of(data, "stac", model, "dev", "test", **options)
    return {name: jaxdisc.select(store, runs=DRAWS, **how).to_dict()["results"] for name, how in READINGS.items()}


def row(name: str, found: dict[str, Any]) -> str:
    cells = [" / ".join(f"{found[reading][selector]['f1']:.1f}" for reading in READINGS) for selector in SELECTORS]
    head = "{layer}:{head}".format(**found["mass"]["labelled"])
    cells += [head, f"{found['process_seconds']:.0f} s", f"{found['peak_gigabytes']:.1f} GB"]
    return f"| {name} | {' | '.join(cells)} |"


if __name__ == "__main__":
    parser = command_line(__doc__)
    args = parser.parse_args()

    saved = RESULTS / "models.json"
    results = json.loads(saved.read_text())["models"] if saved.exists() else {}
    for model, options in MODELS:
        label = ", ".join([model, *(f"{name} {value}" for name, value in options.items())])
        if label not in results:
            with TemporaryDirectory() as folder:
                results[label] = measure(args.data, model, options, Path(folder))
        results[label] |= selections(args.data, model, options)
        save("models", {"models": results}, show=False)
        print(row(label, results[label]), flush=True)
