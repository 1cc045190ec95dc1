import json
from dataclasses import replace

import numpy as np
import pytest

import jaxdisc
from jaxdisc import InputError, Link, compare, parse, select
from jaxdisc.parser.parser import hashes_of
from jaxdisc.selection.silver import FAR_ODDS
from tests.support import oracles
from tests.support.builders import SAMPLE, dialogue, write_store
from tests.support.page import contents_of

pytestmark = pytest.mark.filterwarnings("ignore::jaxdisc_storage.InputWarning")
TEST = [d for d in SAMPLE if d.split == "test"]


def agreements(store, dialogues, teacher="light"):
    """By the definition, from the teacher's table of candidates and the plain recurrence."""
    odds = {}
    for parsed in parse(dialogues, parser=teacher, candidates=True):
        for k in parsed.links:
            far = FAR_ODDS if k.dependent - k.parent > 1 else 1
            odds.setdefault((parsed.key, k.dependent), {})[k.parent] = k.confidence * far
    found = {}
    for head in np.ndindex(3, 4):
        trees = {d.key: oracles.recurrence(store[d.key][head].tolist()) for d in dialogues}
        earned, last = np.array(
            [
                [row.get(parent, 0) / sum(row.values()) for parent in (trees[key][unit], unit - 1)]
                for (key, unit), row in odds.items()
            ]
        ).T
        found[head] = 100 * (earned.sum() - np.linalg.norm(earned - last)) / len(odds)
    return found


@pytest.fixture(scope="module")
def chats(tmp_path_factory):
    return write_store(tmp_path_factory.mktemp("chats"), SAMPLE)


@pytest.mark.parametrize("teacher", ["light", "general"])
def test_silver_and_the_ranking_by_their_definition(chats, teacher):
    selection, expected = select(chats, teacher=teacher), agreements(chats, TEST, teacher)
    order = sorted(expected, key=expected.get, reverse=True)
    assert [(x["layer"], x["head"]) for x in selection.ranking] == order
    assert [x["agreement"] for x in selection.ranking] == pytest.approx([expected[x] for x in order], abs=0.01)
    silver = selection["silver"]
    assert (silver.layer, silver.head) == order[0] and silver.agreement == selection.ranking[0]["agreement"]
    assert silver.f1 == pytest.approx(
        oracles.f1([oracles.recurrence(chats[d.key][order[0]].tolist()) for d in TEST], TEST)
    )
    assert silver.teacher_f1 == pytest.approx(jaxdisc.evaluate(parse(TEST, parser=teacher), TEST).f1)


def scrambled(origin):
    rng = np.random.default_rng(0)
    return lambda d: replace(
        d,
        links=tuple(Link(int(rng.integers(u)), u, origin=origin) for u in range(2, len(d.units), 2)),
        labelled=tuple(range(2, len(d.units), 2)),
    )


@pytest.mark.parametrize("change", [lambda d: replace(d, links=None), scrambled("label"), scrambled("file")])
def test_no_link_of_the_corpus_moves_silver(chats, tmp_path, change):
    other = write_store(tmp_path, list(map(change, SAMPLE)))
    assert select(other, "test").ranking == select(chats, "test").ranking
    assert [d.links for d in parse(other, "test", strategy="silver")] == [
        d.links for d in parse(chats, strategy="silver")
    ]


def test_nor_do_given_labels_or_a_relation(chats):
    for options in ({"labels": list(map(scrambled("label"), TEST))}, {"relation": TEST[0].links[0].type}):
        assert select(chats, **options).ranking == select(chats).ranking


def test_the_teachers_f1_counts_only_labelled_units(tmp_path):
    partly = [replace(d, labelled=tuple(range(0, len(d.units), 2))) for d in TEST]
    expected = jaxdisc.evaluate(parse(TEST, parser="light"), partly).f1
    assert select(write_store(tmp_path, partly))["silver"].teacher_f1 == pytest.approx(expected)


def test_a_log_longer_than_the_teachers_batch_keeps_its_chances_in_place(tmp_path):
    log = replace(TEST[0], id="log", units=tuple(unit for d in SAMPLE * 6 for unit in d.units), links=None)
    assert len(log.units) > 1_024
    table = select(write_store(tmp_path, [TEST[1], log, TEST[2]], band=3)).silver_table
    alone = select(write_store(tmp_path / "alone", [TEST[2]])).silver_table
    assert table.gold == pytest.approx(table.units - 1) and table.last_correct[2] == pytest.approx(
        alone.last_correct[0]
    )


@pytest.mark.parametrize("options", [{}, {"triangle": "lower", "score": "mass"}, {"decoder": "greedy"}])
def test_parse_takes_the_head_that_select_names(chats, options):
    silver = select(chats, **options)["silver"]
    trees = parse(chats, strategy="silver", **options)
    assert trees == parse(chats, head=(silver.layer, silver.head), **options)
    assert jaxdisc.evaluate(trees, TEST).f1 == pytest.approx(silver.f1)
    assert parse(chats, strategy="silver", dialogue=TEST[3].id, **options) == [trees[3]]


def test_parse_needs_no_store(sample_store, tiny):
    assert parse(TEST, strategy="silver", model=tiny, progress=False) == parse(sample_store, strategy="silver")


def test_without_labels_heads_are_ranked(cli, tmp_path):
    store = write_store(tmp_path / "store", [replace(d, links=None) for d in TEST])
    printed = json.loads(cli("select", store.path, "--json", "--csv", tmp_path / "table.csv")[0])
    first, silver = printed["ranking"][0], printed["results"]["silver"]
    assert (silver["layer"], silver["head"], silver["f1"]) == (first["layer"], first["head"], None)
    assert len(printed["ranking"]) == 10 and "teacher_f1" not in silver
    assert f"1  layer {first['layer']}, head {first['head']}" in cli("select", store.path)[0]
    assert "silver_correct" in (tmp_path / "table.csv").read_text().splitlines()[0]


def test_the_teachers_f1_stands_beside_silver_everywhere(chats, tmp_path):
    selection = select(chats)
    f1 = f"{selection['silver'].teacher_f1:.2f}"
    assert [line.split()[0] for line in str(selection).splitlines() if f1 in line] == ["silver"]
    assert f1 in str(compare([chats, chats]))
    (panel,) = contents_of(jaxdisc.report(chats, out=tmp_path / "page.html"))["stores"]
    assert f1 in str(panel["table"]["rows"]) and np.argmax(panel["measures"]["silver"]) == panel["chosen"]["silver"]


@pytest.mark.parametrize(("split", "words"), [("test", "owes something"), ("dev", "optimistic")])
def test_it_says_where_the_teacher_has_learnt_from_the_corpus(chats, split, words):

    teacher = replace(jaxdisc.load_parser("light"), learnt=hashes_of(chats.dialogues("dev")[:5]))
    selection = select(chats, split, teacher=teacher)
    assert selection.teacher.learnt == {"dev": 5} and words in selection.teacher.caution in str(selection)
    assert select(chats, split).teacher.caution == ""


def test_the_default_teacher_names_its_corpora_and_stac_is_none(chats, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "light").write_text("somebody's file")
    corpora = select(chats).teacher.trained_on
    assert "Molweni" in corpora and "IRC" in corpora and "STAC" not in corpora and corpora in str(select(chats))


def test_without_a_teacher_or_texts_silver_is_left_out(chats, cli, tmp_path):
    assert "silver" not in cli("select", chats.path, "--teacher", "none")[0]
    bare = jaxdisc.pack(chats, tmp_path / "bare.zip", without=["texts"])
    assert "silver" not in select(bare).results and "without its texts" in select(bare).notes[-1]
    assert "silver" not in str(select(bare, teacher=None))
    with pytest.raises(InputError, match="without its texts"):
        parse(bare, strategy="silver")


def test_notices_and_units_without_text_give_finite_figures(tmp_path):
    store = write_store(tmp_path, [dialogue("a", ["", "", ""]), dialogue("b", 1), dialogue("c", 2)])
    assert np.isfinite(select(store).silver_table.agreement).all()
