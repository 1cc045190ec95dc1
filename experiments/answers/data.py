"""The corpora as their records, which hold more than a `Dialogue` does."""

import json
from pathlib import Path
from typing import Any

import numpy as np

Record = dict[str, Any]


def records(data: Path, corpus: str, split: str) -> list[Record]:
    return [json.loads(line) for line in (data / corpus / f"{split}.jsonl").read_text("utf-8").splitlines()]


def texts(record: Record) -> list[str]:
    return [unit["text"] for unit in record["edus"]]


def speaker_numbers(record: Record) -> np.ndarray:
    return np.unique([unit["speaker"] for unit in record["edus"]], return_inverse=True)[1]


def spoken(record: Record) -> np.ndarray | None:
    """The seconds into a recording."""
    times = [unit.get("time") for unit in record["edus"]]
    return np.array(times, float) if isinstance(times[0], float | int) else None


def f1(right: int, found: int, true: int) -> dict[str, float]:
    wholes = {"precision": found, "recall": true, "f1": (found + true) / 2}
    return {name: round(float(100 * right / max(whole, 1)), 1) for name, whole in wholes.items()}
