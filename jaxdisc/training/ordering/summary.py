"""What a run has to show: the table of its epochs, and the model card."""

from dataclasses import asdict, dataclass, field
from typing import Any

from jaxdisc.printing import table
from jaxdisc.wording import counted, printable
from jaxdisc_storage.extras import frame_of

_OPTIONS = {
    "freeze_embeddings": ["word embeddings", "frozen"],
    "markers_only": ["softmax", "over the markers alone: allow no other token when generating"],
}


@dataclass(frozen=True, repr=False, kw_only=True)
class Summary:
    """What `finetune` returns: the model's folder, the run's settings, each epoch's scores, and the heads' curve."""

    out: str
    settings: dict[str, Any]
    epochs: list[dict[str, Any]]
    curve: list[dict[str, Any]] = field(default_factory=list)
    paused_at: int | None = None

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def to_frame(self) -> Any:
        """A DataFrame with a row for each `epoch`, and its scores on the validation dialogues. It needs pandas."""
        return frame_of(self.epochs)

    def __repr__(self) -> str:
        lines = [f"The model is in {printable(self.out)}. Give that folder to `jaxdisc build --model`."]
        if self.paused_at:
            lines.append(f"The run is paused at step {self.paused_at} of {self.settings['steps']}.")
            lines.append("To go on, give the same command with a later --pause-at, or none.")
        return "\n".join([self._table(), "", *lines])

    def card(self) -> str:
        """The model card, in Markdown."""
        s = self.settings
        recipe = ("steps", "epochs", "shuffles", "batch_size", "learning_rate", "seed", "precision")
        facts = [["starts from", s["model"] + (f" at revision {s['revision']}" if s["revision"] else "")]]
        facts += [
            [name, f"{counted(s[name]['dialogues'], 'dialogue')} of {', '.join(s[name]['splits'])}"]
            for name in ("training", "validation")
        ]
        facts += [["files", ", ".join(s["files"])], ["digest of the dialogues", s["dialogues"]]]
        facts += [[name.replace("_", " "), str(s[name])] for name in recipe]
        facts += [fact for name, fact in _OPTIONS.items() if s.get(name)]
        if self.paused_at:
            facts.append(["steps taken", str(self.paused_at)])
        return f"""---
library_name: transformers
tags: [sentence-ordering, discourse, jaxdisc]
---

# A model fine-tuned for sentence ordering

Trained with `jaxdisc finetune` to put shuffled dialogues back in order, after Li et al. 2023 (arXiv:2302.05895),
so that discourse structure shows in its encoder's attention. The licences of the first model and of the data apply.

It reads `[shuffled]<S0> spk1: …<S1> spk2: …[orig]` and writes the markers in the original order: `<S1><S0><eos>`.

## Data and recipe

Four shuffles, mixed evenly: partial, minimal pair, block and speaker turn. AdamW with linear decay and no warm-up,
epsilon 1e-8, no weight decay, gradient norm clipped at 1, and the first model's dropout.

{_indented(table(facts, "<<"))}

## Scores on the validation dialogues

{_indented(self._table())}
"""

    def _table(self) -> str:
        tables = [list(map(epoch_cells, self.epochs)), list(map(curve_cells, self.curve))]
        return "\n\n".join(_table_of(rows) for rows in tables if rows)


def _table_of(rows: list[dict[str, str]]) -> str:
    return table([list(rows[0]), *(list(row.values()) for row in rows)], ">" * len(rows[0]))


def curve_cells(point: dict[str, Any]) -> dict[str, str]:
    """The best head's F1, with that head, beside LAST's."""
    cells = {"step": str(point["step"])}
    for split, found in point["heads"].items():
        for reading in ("mean", "mass"):
            best = found[reading]
            cells[f"{split} by {reading}"] = f"{best['f1']:.2f} ({best['layer']}:{best['head']})"
        cells[f"{split} LAST"] = f"{found['last_f1']:.2f}"
    return cells


def epoch_cells(epoch: dict[str, Any]) -> dict[str, str]:
    cells = {
        "epoch": str(epoch["epoch"]),
        "step": str(epoch["step"]),
        "accuracy (chance)": f"{epoch['accuracy']:.1f} ({epoch['chance_accuracy']:.1f})",
        "perfect match (chance)": f"{epoch['perfect_match']:.1f} ({epoch['chance_perfect_match']:.1f})",
        "tau (chance)": f"{epoch['kendall_tau']:.2f} (0)",
    }
    if "f1" in epoch:
        cells |= {
            "best head": f"{epoch['layer']}:{epoch['head']}",
            "F1 (LAST)": f"{epoch['f1']:.2f} ({epoch['last_f1']:.2f})",
        }
    return cells


def _indented(text: str) -> str:
    """As a code block, in which a file's name stays text."""
    return "\n".join("    " + line for line in text.splitlines())
