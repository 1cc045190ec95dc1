"""The rows of the tables, and where each one's attention comes from."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jaxdisc
from experiments.paper.findings import Findings, Gold
from experiments.stores import BASE, LARGE, SMOL_1_7B, SMOL_135M, SMOL_360M, store_of, store_path
from experiments.studies import ordering

_BART, _LED = "facebook/bart-large", "MingZhong/DialogLED-large-5120"
_BATCH_SIZES = {"stac": 4, "dailydialog": 2}


class NotRun(Exception):
    """Its message is the reason."""


@dataclass(frozen=True)
class Checkpoint:
    name: str
    checkpoint: str
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def key(self) -> str:
        return Path(self.checkpoint).name

    def findings(self, gold: Gold, finetune: bool) -> Findings:
        return Findings.of_store(store_of(gold.data, "stac", self.checkpoint, "dev", "test", **self.options), gold)


@dataclass(frozen=True)
class Recipe:
    """Sentence ordering as in the paper, which is work for a GPU."""

    name: str
    key: str
    checkpoint: str
    corpus: str

    def findings(self, gold: Gold, finetune: bool) -> Findings:
        folder = ordering.CACHE / self.key
        if not store_path("stac", str(folder)).exists():
            if not finetune:
                raise NotRun(f"It needs --finetune {self.key}.")
            batch_size = _BATCH_SIZES[self.corpus]
            jaxdisc.finetune(gold.data / self.corpus, model=self.checkpoint, out=folder, batch_size=batch_size)
        return Checkpoint(self.name, str(folder)).findings(gold, finetune)


@dataclass(frozen=True)
class ShortRun:
    """One of `experiments.studies.ordering`, whose results are in the repository."""

    name: str
    key: str

    def findings(self, gold: Gold, finetune: bool) -> Findings:
        if finetune:
            ordering.result(self.key, gold.data)
        if not (path := ordering.RESULTS / f"{self.key}.npz").exists():
            raise NotRun(f"It needs --finetune {self.key}.")
        return Findings.of_saved_run(path, gold)


Model = Checkpoint | Recipe | ShortRun
MODELS: list[Model] = [
    Checkpoint("BART", _BART),
    Checkpoint("BART + CNN", LARGE),
    Checkpoint("BART + SAMSum", "linydub/bart-large-samsum"),
    Checkpoint("BART + SQuAD2", "phiyodr/bart-large-finetuned-squad2"),
    Recipe("BART + SO-DD", "so-dd", _BART, "dailydialog"),
    Recipe("BART + SO-STAC", "so-stac", _BART, "stac"),
    Checkpoint("RoBERTa", "FacebookAI/roberta-large"),
    Checkpoint("DialoGPT", "microsoft/DialoGPT-small"),
    Checkpoint("DialogLED", _LED),
    Recipe("DialogLED + SO-DD", "so-dd-led", _LED, "dailydialog"),
    Recipe("DialogLED + SO-STAC", "so-stac-led", _LED, "stac"),
    # Not in the paper
    ShortRun("BART + CNN + short SO-STAC", ordering.DEFAULT_RUN),
    Checkpoint("BART + MNLI", "facebook/bart-large-mnli"),
    Checkpoint("BART-base", BASE),
    Checkpoint("RoBERTa-base", "FacebookAI/roberta-base"),
    Checkpoint("XLM-R-base", "FacebookAI/xlm-roberta-base"),
    Checkpoint("BERT-base", "google-bert/bert-base-uncased"),
    Checkpoint("BERT-base, cased", "google-bert/bert-base-cased"),
    Checkpoint("mBERT", "google-bert/bert-base-multilingual-cased"),
    Checkpoint("DistilGPT-2", "distilbert/distilgpt2"),
    Checkpoint("GPT-2", "openai-community/gpt2"),
    Checkpoint("SmolLM2-135M", SMOL_135M),
    Checkpoint("SmolLM2-360M", SMOL_360M),
    Checkpoint("SmolLM2-1.7B", SMOL_1_7B, {"precision": "bfloat16"}),
]
# Those of the figures, and of the docs' side tables. The paper's best stands beside our shorter run of it.
MAIN = ("BART + CNN", "BART + SO-STAC", "BART + CNN + short SO-STAC", "RoBERTa", "SmolLM2-360M", "SmolLM2-1.7B")


def findings_or_none(model: Model, gold: Gold, finetune: bool) -> Findings | None:
    """None, with a warning that says why, if the model cannot be run: that leaves the others' rows standing."""
    try:
        return model.findings(gold, finetune)
    except (NotRun, jaxdisc.InputError) as reason:
        logging.getLogger(__name__).warning("%s was not run. %s", model.name, reason)
        return None
