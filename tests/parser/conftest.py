from dataclasses import replace

import numpy as np
import pytest

import jaxdisc
from jaxdisc.corpus.times import with_times
from jaxdisc.parser.batch import Batch
from jaxdisc.parser.stretches import Stretch
from jaxdisc_storage import StoreWriter
from tests.support.builders import IDENTITY, dialogue, random_matrices

TELLING = (1, 2)  # the layer and head that know the parents


def batch_of(*dialogues):
    return Batch([Stretch.whole(with_times(item)) for item in dialogues])


def links_of(dialogues):
    return [[[link.parent, link.dependent, link.type] for link in item.links] for item in dialogues]


def tangled(seed, count, split):
    """No cue gives a parent away, and a tenth of the units has none."""
    rng, made = np.random.default_rng(seed), []
    for number in range(count):
        n = int(rng.integers(6, 14))
        links = [(int(rng.integers(max(j - 4, 0), j)), j, str(rng.choice(["QAP", "mine"]))) for j in range(1, n)]
        made.append(dialogue(f"{split}{number}", n, [link for link in links if rng.random() < 0.9], split))
    return made


def write_telling(path, dialogues, **changes):
    identity = replace(IDENTITY, **{"vector_layer": 1} | changes)
    matrices = random_matrices(dialogues, identity=identity)
    cells, vectors = matrices.cells / 20, np.random.default_rng(0).normal(size=(len(matrices.tokens), 6))
    for item, start in zip(dialogues, matrices.unit_offsets, strict=False):
        for link in item.links or ():
            cells[(*TELLING, matrices.cell_offsets[start + link.dependent] + link.parent)] = 1
            vectors[start + link.dependent, 0] = 3 if link.type == "QAP" else -3
    with StoreWriter(path, identity) as writer:
        writer.write(replace(matrices, cells=cells, vectors=vectors.astype(np.float32)), 0)
        writer.finish()
    return jaxdisc.open_store(path)


@pytest.fixture(scope="package")
def store(tmp_path_factory):
    return write_telling(tmp_path_factory.mktemp("telling"), tangled(0, 60, "train") + tangled(1, 40, "test"))


@pytest.fixture(scope="package")
def parser(store):
    return jaxdisc.fit(store, size=40, progress=False)
