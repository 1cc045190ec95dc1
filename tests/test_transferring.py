import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import jaxdisc
from jaxdisc import InputError, Link, select, sweep, transfer
from tests.support.builders import SAMPLE, dialogue, random_dialogues, write_corpus, write_store

pytestmark = pytest.mark.filterwarnings("ignore::jaxdisc_storage.InputWarning")


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transfer")
    corpora = {"games": random_dialogues(1, 20), "chats": SAMPLE, "bare": [replace(d, links=None) for d in SAMPLE[:5]]}
    return [write_store(folder / f"{name}.zarr", x, seed=len(x), layers=(2, 3, 4)) for name, x in corpora.items()]


def test_each_corpus_heads_are_scored_on_all(stores):
    found = transfer(stores)
    frame = found.to_frame().set_index(["selector", "chosen_on", "scored_on"]).sort_index()
    for source, store in zip(["games", "chats"], stores, strict=False):
        for selector, name in (("best", "oracle"), ("silver", "silver")):
            chosen = select(store)[name]
            for target, other in zip(["games", "chats"], stores, strict=False):
                scores = jaxdisc.evaluate(jaxdisc.parse(other, head=(chosen.layer, chosen.head)), other)
                row = frame.loc[selector, source, target]
                assert (row["f1"], row["last_f1"], row["against"]) == (pytest.approx(scores.f1), scores.last_f1, "gold")
    assert ("best", "bare") not in found.heads and frame.loc["silver", "bare", "bare"]["against"] == "teacher"
    row, head = np.unravel_index((sweep(stores[0]).f1 + sweep(stores[1]).f1).argmax(), (3, 4))
    assert transfer(stores[:2]).heads["best", None] == (row + 2, head)


def test_the_command_prints_and_draws_a_heatmap_of_each(stores, cli, tmp_path):
    paths = [store.path for store in stores]
    text = cli("transfer", *paths, "--out", tmp_path / "heads.svg")[0]
    table = sweep(stores[0])
    gains = table.f1 - table.last().f1
    drawn = [line.split()[1] for line in text.splitlines() if line[:2] in ("2 ", "3 ", "4 ")]
    assert [[sign == "·" for sign in row] for row in drawn] == (gains < -0.5).tolist() and "bare †" in text
    titles = [x.text for x in ElementTree.parse(tmp_path / "heads.svg").iterfind(".//{*}title")]
    assert len(titles) == 3 * 12 and titles[7] == f"3:3 {gains[1, 3]:+.1f}"
    assert json.loads(cli("transfer", *paths, "--json")[0])["corpora"]["games"]["f1"] == table.f1.tolist()
    assert "exists" in cli("transfer", *paths, "--out", tmp_path / "heads.svg", code=2)[1]


def test_names_stay_text(stores):
    found = transfer({"<b>&": stores[0], "\x1b[2J": stores[1]})
    assert "<b>&" in "".join(ElementTree.fromstring(found.draw()).itertext())
    assert "<b>" not in found._repr_html_() and "\x1b" not in str(found)


def test_a_corpus_runs_through_the_stores_model(sample_store, tiny, tmp_path):
    found = transfer([sample_store, write_corpus(tmp_path / "test.jsonl", SAMPLE)], model=tiny, progress=False)
    first, second = found.tables.values()
    assert first.f1 == pytest.approx(second.f1) and list(found.tables) == ["demo", f"{tmp_path.name}/test"]


def test_a_chats_replies_are_gold_in_its_sample_and_hidden_from_the_teacher(tiny):
    units = tuple(unit for d in SAMPLE * 2 for unit in d.units)[:400]
    replies = range(203, 400, 5)

    def chat(step):
        links = tuple(Link(unit - step, unit, origin="file") for unit in replies)
        return [jaxdisc.Dialogue("log", "chat", units, links, tuple(replies))]

    found = transfer({"near": chat(1), "far": chat(3)}, model=tiny, sample=100, progress=False)
    near, far = found.selections.values()
    assert near.table.units.tolist() == [100] and near.gold_links == far.gold_links == 20
    assert (near["last"].f1, far["last"].f1) == (100, 0) and near.ranking == far.ranking
    assert "near: a sample of 100 of its 400 units" in str(found)


def test_what_cannot_be_compared_is_refused(stores, tmp_path):
    for sources, options, message in [
        (stores[:1], {}, "two corpora"),
        (str(stores[0].path), {}, "two corpora"),
        ([stores[0], write_store(tmp_path, SAMPLE)], {}, "other heads"),
        (stores, {"teacher": None}, "bare.zarr has no gold"),
        (stores, {"precision": "bfloat16"}, "no model runs"),
        ([stores[0], [dialogue(units=1)]], {}, "no two units"),
        (stores, {"sample": 0}, "too small"),
    ]:
        with pytest.raises(InputError, match=message):
            transfer(sources, **options)
