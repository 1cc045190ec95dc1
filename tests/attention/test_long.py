import tracemalloc

import numpy as np
import pytest

import jaxdisc
from experiments.reliability.kills import small_model
from jaxdisc import InputError, InputWarning
from jaxdisc.selection import view
from tests.support.builders import LONG, dialogue, random_dialogues, write_store


@pytest.mark.parametrize(("file", "units"), [("ami/ES2004d.json", 756), ("irc/2004-11-15_03.ascii.txt", 1250)])
@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:This puts a long log of many people")  # as any one tree does
def test_a_meeting_and_a_log_build_sweep_and_parse(shared, tmp_path, file, units):
    with pytest.warns(InputWarning):
        store = jaxdisc.build(shared / "data" / file, out=tmp_path / "s", model=small_model(tmp_path), progress=False)
    assert next(store.matrices(store.ids)).cells.shape[-1] < units**2 / 20
    assert jaxdisc.sweep(store).links.min() == len(jaxdisc.parse(store, head=(1, 1))[0].links) == units - 1


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*overlapping windows")
def test_less_overlap_holds_fewer_pairs_and_is_recorded(tiny, tmp_path, cli):
    half = jaxdisc.build(LONG, out=tmp_path / "half", model=tiny, progress=False)
    less = jaxdisc.build(LONG, out=tmp_path / "less", model=tiny, overlap=0.1, progress=False)
    assert np.isnan(less[LONG.key]).sum() > np.isnan(half[LONG.key]).sum()
    np.testing.assert_allclose(less[LONG.key][..., 0, :2], half[LONG.key][..., 0, :2], atol=1e-6)  # the first window
    assert "overlapping by 0.1" in cli("info", less.path)[0]

    from_store = jaxdisc.parse(less, head=(1, 1))
    assert jaxdisc.parse([LONG], head=(1, 1), model=tiny, overlap=0.1, progress=False) == from_store
    assert jaxdisc.parse(half, head=(1, 1)) != from_store
    with pytest.raises(InputError, match=r"overlap 0\.1, not 0\.5"):
        jaxdisc.build(out=less.path, model=tiny)
    assert "from 0 to 0.5" in cli("build", "--out", tmp_path / "s", "--overlap", "20", code=2)[1]


@pytest.mark.parametrize("by", ["head", "layer"])
def test_a_layer_at_a_time_gives_the_same_table(tmp_path, monkeypatch, by):
    store = write_store(tmp_path, random_dialogues(0, 9), band=3, layers=(2, 5, 6))
    whole = jaxdisc.sweep(store, by=by)
    monkeypatch.setattr(view, "_MOST_BYTES", 0)
    np.testing.assert_equal(vars(jaxdisc.sweep(store, by=by)), vars(whole))


def test_a_long_dialogues_heads_are_never_all_in_memory(tmp_path):
    store = write_store(tmp_path, [dialogue(units=2_000)], band=10, layers=tuple(range(12)), heads=16)
    jaxdisc.sweep(store)  # which loads the kernel
    tracemalloc.start()
    jaxdisc.sweep(store)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < store.describe()["bytes"] / 2
