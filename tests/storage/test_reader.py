import json
import shutil

import numpy as np
import pytest

from experiments.reliability.damage import contents
from jaxdisc import open_store
from jaxdisc_storage import NotFoundError, StoreError
from tests.support.builders import dialogue, random_dialogues, random_matrices, write_store


def test_gives_back_what_was_written(store):
    assert store.dialogues("test") == random_dialogues(0, 9)
    cells = np.concatenate([store[id].reshape(3, 4, -1) for id in store.ids[:7]], axis=-1)
    np.testing.assert_array_equal(cells, random_matrices(store.dialogues()[:7], [0, 0]).cells)


def test_every_way_of_indexing_agrees(store):
    whole, head = store["test/d3"], store.head(2, 1)
    assert list(head) == store.ids
    np.testing.assert_array_equal(store["d3", 2], whole[2])
    for matrix in (store["d3", 2, 1], head["test/d3"], head["d3"]):
        np.testing.assert_array_equal(matrix, whole[2, 1])
    assert store["x/y"].shape == (3, 4, 4, 4) and "d3" in store and "d33" not in store


def test_dialogues_come_in_the_order_asked_for(store):
    ids = ["test/d5", "test/d1", "dev/d0", "test/d1", "test/d2"]
    found = [m.dense(i) for m in store.matrices(ids) for i in range(len(m.dialogues))]
    for id, matrix in zip(ids, found, strict=True):
        np.testing.assert_array_equal(matrix, store[id])


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("d0", "Write test/d0 or dev/d0"),
        ("test/d33", "closest id is 'test/d3'"),
        (("d3", 3, 0), "no layer 3.* 0 to 2"),
        (("d3", 0, -1), "no head -1.* 0 to 3"),
    ],
)
def test_unknown_keys(store, key, message):
    with pytest.raises(NotFoundError, match=message):
        store[key]


@pytest.mark.parametrize(("options", "lowest", "highest"), [({"causal": True}, -9, 0), ({"band": 2}, -2, 2)])
def test_absent_pairs_read_as_nan_and_take_no_space(tmp_path, options, lowest, highest):
    store = write_store(tmp_path, [dialogue(units=9)], **options)
    i, j = np.indices((9, 9))
    present = (lowest <= j - i) & (j - i <= highest)
    np.testing.assert_array_equal(~np.isnan(store["a", 0, 0]), present)
    assert next(store.matrices(["a"])).cells.shape[-1] == present.sum()


def test_one_head_is_read_without_the_other_layers(store):
    expected = store.head(2, 0)
    for shard in store.path.glob("parts/*/attention/c/0/0/*"):
        data = shard.read_bytes()
        shard.write_bytes(bytes([data[0] ^ 1]) + data[1:])  # in the chunk of layer 0
    np.testing.assert_equal(dict(store.head(2, 0)), dict(expected))
    with pytest.raises(StoreError, match=r"attention/c/0/0/0 is damaged"):
        store.head(0, 0)


def test_a_newer_format_is_refused(store):
    path = store.path / "zarr.json"
    path.write_text(path.read_text().replace('"version": 2', '"version": 3'))
    with pytest.raises(StoreError, match=r"format version 3.*Upgrade"):
        open_store(store.path)


def test_what_is_no_store(store, tmp_path):
    with pytest.raises(StoreError, match="no such store"):
        open_store(tmp_path / "nothing")
    with pytest.raises(StoreError, match=r"not a jaxdisc store: it has no zarr\.json"):
        open_store(tmp_path)
    (tmp_path / "zarr.json").write_text(json.dumps({"zarr_format": 3, "node_type": "group"}))
    with pytest.raises(StoreError, match="holds no manifest"):
        open_store(tmp_path)


def test_a_moved_store_opens(store, tmp_path):
    sound = contents(store.path)
    assert contents(shutil.move(store.path, tmp_path / "elsewhere")) == sound
