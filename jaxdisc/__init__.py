"""Find a dialogue's discourse structure in a language model's attention."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from jaxdisc.import_lock import IMPORTING

__version__ = "0.2.0"

if TYPE_CHECKING:
    from jaxdisc.analysis.analyse import Analysis, analyse
    from jaxdisc.analysis.audit import Audit, audit
    from jaxdisc.attention.build import build
    from jaxdisc.attention.encoder import Encoder
    from jaxdisc.attention.external import build_from_attention
    from jaxdisc.conversations.live import Live, Placement
    from jaxdisc.conversations.threads import threads
    from jaxdisc.corpus.options import InputFormat
    from jaxdisc.corpus.sources import read_corpus
    from jaxdisc.metrics.evaluate import Evaluation, evaluate
    from jaxdisc.output.formats import render, to_frame
    from jaxdisc.output.page.report import report
    from jaxdisc.output.svg import draw
    from jaxdisc.parser.fit import fit
    from jaxdisc.parser.parser import Parser, load_parser
    from jaxdisc.parsing import parse
    from jaxdisc.selection.results import Comparison, Selection
    from jaxdisc.selection.select import compare, select
    from jaxdisc.selection.sweep import sweep
    from jaxdisc.selection.table import Result, Sweep
    from jaxdisc.training.ordering.finetune import finetune
    from jaxdisc.trees.eisner import eisner
    from jaxdisc_storage import (
        Dialogue,
        InputError,
        InputWarning,
        Link,
        Store,
        Unit,
        Verification,
        merge,
        open_store,
        pack,
        verify,
    )

__all__ = [
    "Analysis",
    "Audit",
    "Comparison",
    "Dialogue",
    "Encoder",
    "Evaluation",
    "InputError",
    "InputFormat",
    "InputWarning",
    "Link",
    "Live",
    "Parser",
    "Placement",
    "Result",
    "Selection",
    "Store",
    "Sweep",
    "Unit",
    "Verification",
    "analyse",
    "audit",
    "build",
    "build_from_attention",
    "compare",
    "draw",
    "eisner",
    "evaluate",
    "finetune",
    "fit",
    "load_parser",
    "merge",
    "open_store",
    "pack",
    "parse",
    "read_corpus",
    "render",
    "report",
    "select",
    "sweep",
    "threads",
    "to_frame",
    "verify",
]

# Each name is imported on first use, so that a program pays only for the stages that it runs.
_HOMES = {
    "jaxdisc.analysis.analyse": ("Analysis", "analyse"),
    "jaxdisc.analysis.audit": ("Audit", "audit"),
    "jaxdisc.attention.build": ("build",),
    "jaxdisc.attention.encoder": ("Encoder",),
    "jaxdisc.attention.external": ("build_from_attention",),
    "jaxdisc.conversations.live": ("Live", "Placement"),
    "jaxdisc.corpus.options": ("InputFormat",),
    "jaxdisc.corpus.sources": ("read_corpus",),
    "jaxdisc.metrics.evaluate": ("Evaluation", "evaluate"),
    "jaxdisc.output.formats": ("render", "to_frame"),
    "jaxdisc.output.svg": ("draw",),
    "jaxdisc.parser.fit": ("fit",),
    "jaxdisc.parser.parser": ("Parser", "load_parser"),
    "jaxdisc.parsing": ("parse",),
    "jaxdisc.output.page.report": ("report",),
    "jaxdisc.selection.results": ("Comparison", "Selection"),
    "jaxdisc.selection.select": ("compare", "select"),
    "jaxdisc.selection.sweep": ("sweep",),
    "jaxdisc.selection.table": ("Result", "Sweep"),
    "jaxdisc.training.ordering.finetune": ("finetune",),
    "jaxdisc.trees.eisner": ("eisner",),
    "jaxdisc.conversations.threads": ("threads",),
    "jaxdisc_storage": (
        "Dialogue",
        "InputError",
        "InputWarning",
        "Link",
        "Store",
        "Unit",
        "Verification",
        "merge",
        "open_store",
        "pack",
        "verify",
    ),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            with IMPORTING:
                import_module("jaxdisc_storage").Dialogue._draw = _draw  # for notebooks
                return getattr(import_module(home), name)
    raise AttributeError(f"module 'jaxdisc' has no attribute {name!r}")


def _draw(dialogue: "Dialogue") -> str:
    return str(__getattr__("draw")(dialogue))


def __dir__() -> list[str]:
    return __all__
