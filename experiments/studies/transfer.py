"""Does the same head follow replies in STAC, Molweni, IRC and today's chats? `jaxdisc transfer` for three models.

python -m experiments.studies.transfer DATA

DATA holds the files that `CORPORA` names, and the folder `stac`. A model that is in `results/transfer.json` is not run
again. Each one's heatmaps go into `docs/figures`. The teacher learnt from none of these splits.
"""

import json
import time
from pathlib import Path
from typing import Any

import jaxdisc
from experiments.measuring import RESULTS, command_line, save
from experiments.stores import LARGE, SMOL_360M, store_of

FIGURES = Path(__file__).parents[2] / "docs" / "figures"
MODELS = {"smollm2": SMOL_360M, "bart": LARGE, "xlm-r": "FacebookAI/xlm-roberta-base"}
CORPORA = {
    "Molweni": "molweni/test.json",
    "Ubuntu IRC": "irc_ubuntu/test.jsonl",
    "Discord": "chat_discord_meshcore/test.jsonl",
    "busy Telegram": "chat_telegram_busy/test.jsonl",
    "Russian Telegram": "chat_telegram_ru/test.jsonl",
}
OPTIONS: dict[str, Any] = {"sample": 700, "precision": "bfloat16", "overlap": 0.2}


def measure(data: Path, name: str) -> dict[str, Any]:
    sources = {"STAC": store_of(data, "stac", MODELS[name], "test")} | {x: data / path for x, path in CORPORA.items()}
    start = time.process_time()
    found = jaxdisc.transfer(sources, "test", model=MODELS[name], progress=False, **OPTIONS)
    (FIGURES / f"transfer-{name}.svg").write_text(found.draw())
    print(found, flush=True)
    figures = json.loads(json.dumps(found.to_dict()), parse_float=lambda text: round(float(text), 2))
    for corpus in figures["corpora"].values():  # a line for each layer
        corpus["f1"] = [" ".join(f"{f1:.1f}" for f1 in layer) for layer in corpus["f1"]]
    return figures | {"cpu_seconds": round(time.process_time() - start)}


if __name__ == "__main__":
    data = command_line(__doc__).parse_args().data
    saved = RESULTS / "transfer.json"
    results = json.loads(saved.read_text())["models"] if saved.exists() else {}
    for name in MODELS:
        if name not in results:
            results[name] = measure(data, name)
            save("transfer", {"options": OPTIONS, "models": results}, show=False)
