"""Every table and figure of the paper, with ours beside the published ones.

python -m experiments.paper [DATA]

DATA holds the folders `stac` and `molweni`, and for fine-tuning `dailydialog`. Stores that are missing are built into
the user's cache, and a build that is stopped resumes. A model that cannot be had is left out, with a warning.
"""

import argparse
import json
import os
import re
import shutil
import sys
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import jaxdisc
from experiments.paper.findings import Findings, Gold
from experiments.paper.models import MAIN, MODELS, Checkpoint, findings_or_none
from experiments.paper.table import Table
from experiments.paper.tables import corpus_tables, model_tables
from experiments.stores import CACHE

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "results.md"
KEPT = ROOT / "experiments" / "results" / "paper_tables.json"  # with the rows that the page leaves out


def main(argv: Sequence[str]) -> None:
    parser = _parser()
    args = parser.parse_args(argv)
    if not (find_spec("matplotlib") and find_spec("tabulate")):
        parser.error("tables and figures need the `paper` extra: pip install '.[paper]'")
    from experiments.paper.figures import save_figures

    try:
        gold = Gold.read(args.data or _default_data(bool(args.finetune)))
        tables = corpus_tables(gold)
        args.out.mkdir(parents=True, exist_ok=True)
    except (jaxdisc.InputError, OSError) as error:
        parser.error(str(error))

    models = _run_models(gold, args.only, args.finetune)
    if not models:
        parser.error("no model could be run. Connect to the network, or choose others with --only.")
    tables |= model_tables(models, gold)
    for name, table in tables.items():
        table.save(args.out / name)
    save_figures(models, gold, args.out)
    if args.docs:
        _refresh_page(_for_the_page(tables, models), args.out)
        kept = {name: ["|".join(row) for row in (table.columns, *table.rows)] for name, table in tables.items()}
        KEPT.write_text(json.dumps(kept, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    print(tables["selectors"].markdown())
    print(f"All tables and figures are in {args.out}.", file=sys.stderr)


def _run_models(gold: Gold, only: list[str], finetune: list[str]) -> dict[str, Findings]:
    models = {}
    for model in MODELS:
        if only and model.key not in only + finetune:
            continue
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "These trees are just LAST's")  # the tables show it
            found = findings_or_none(model, gold, model.key in finetune)
        if found:
            models[model.name] = found
    return models


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python -m experiments.paper", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    keys = [model.key for model in MODELS]
    tuned = [model.key for model in MODELS if not isinstance(model, Checkpoint)]
    add = parser.add_argument
    add(
        "data",
        nargs="?",
        type=Path,
        metavar="DATA",
        help="default: ../shared/data if it exists, else download the corpora",
    )
    add("--out", type=Path, default=Path("paper"), metavar="DIR", help="default: paper")
    add("--only", nargs="+", choices=keys, default=[], metavar="MODEL", help="run only these of: %(choices)s")
    add("--finetune", nargs="+", choices=tuned, default=[], metavar="RUN", help="first fine-tune these of: %(choices)s")
    add(
        "--docs",
        action="store_true",
        help="also refresh the tables and figures of docs/results.md, and paper_tables.json",
    )
    return parser


def _default_data(finetuning: bool) -> Path:
    if (shared := Path(os.environ.get("JAXDISC_SHARED", ROOT.parent / "shared"), "data")).is_dir():
        return shared
    for name in ["stac", "molweni", *["dailydialog"] * finetuning]:
        jaxdisc.read_corpus(name)  # which downloads it into the cache
    return CACHE / "corpora"


def _for_the_page(tables: dict[str, Table], models: dict[str, Findings]) -> dict[str, str]:
    """Two tables have every model that was run, and the others the main ones."""
    minor = {model.name for model in MODELS} - set(MAIN)
    return {
        name: table.without(minor - models.keys() if name in ("selectors", "heads") else minor).markdown()
        for name, table in tables.items()
    }


def _refresh_page(tables: dict[str, str], figures: Path) -> None:
    """A table stands between `<!-- NAME -->` and `<!-- end -->`."""
    text = PAGE.read_text(encoding="utf-8")
    text = re.sub(r"(?s)(<!-- (\w+) -->\n).*?(<!-- end -->)", lambda x: f"{x[1]}{tables[x[2]]}\n{x[3]}", text)
    PAGE.write_text(text, encoding="utf-8")
    for name in re.findall(r"\]\(figures/([\w.]+)\)", text):
        shutil.copyfile(figures / name, PAGE.parent / "figures" / name)


if __name__ == "__main__":
    # transformers imports PyTorch wherever it finds it: seconds, for nothing that runs here.
    sys.modules.setdefault("torch", None)  # type: ignore[arg-type]
    os.environ.setdefault("TRANSFORMERS_NO_ADVISORY_WARNINGS", "1")
    main(sys.argv[1:])
