"""What a cheaper pass costs: how far its attention moves the heads' F1 from those of float32."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import jaxdisc
from experiments.measuring import rounded
from experiments.stores import READINGS
from jaxdisc_storage import StoreWriter
from jaxdisc_storage.matrices import positions

SELECTORS = ("global", "local", "silver", "semi_50", "oracle")


def as_store(dense: Path, like: jaxdisc.Store) -> jaxdisc.Store:
    """From a peer's file of each dialogue's (layers, heads, n, n)."""
    with np.load(dense) as found, StoreWriter(dense.with_suffix(".zarr"), like.identity) as writer:
        done = 0
        for part in like.matrices(like.ids, vectors=True):
            rows = map(slice, part.unit_offsets, part.unit_offsets[1:])
            cells = [
                found[dialogue.key][:, :, *positions(part.first[own], part.count[own])]
                for dialogue, own in zip(part.dialogues, rows, strict=False)
            ]
            writer.write(replace(part, cells=np.concatenate(cells, axis=-1)), done)
            done += len(part.dialogues)
        writer.finish()
    return jaxdisc.open_store(dense.with_suffix(".zarr"))


def errors(store: jaxdisc.Store, exact: jaxdisc.Store) -> dict[str, Any]:
    """The change in each selector's F1 under both readings, the largest of those, and the largest for any one head."""
    changes: dict[str, float] = {}
    of_any_head = 0.0
    for reading, options in READINGS.items():
        ours, theirs = (jaxdisc.select(own, **options) for own in (store, exact))
        changes |= {f"{name} by {reading}": (ours[name].f1 or 0) - (theirs[name].f1 or 0) for name in SELECTORS}
        of_any_head = max(of_any_head, float(np.abs(ours.table.f1 - theirs.table.f1).max()))
    largest = {"chosen_heads": max(map(abs, changes.values())), "any_head": of_any_head}
    return rounded(largest) | {"selectors": rounded(changes)}
