import pytest

from jaxdisc import InputError, InputWarning, evaluate, parse, read_corpus, select
from tests.support import oracles
from tests.support.builders import dialogue, random_dialogues, write_corpus, write_store
from tests.support.page import help_log


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return write_store(tmp_path_factory.mktemp("parsing"), random_dialogues(0, 16, most=7), layers=(1, 4, 5))


@pytest.mark.parametrize("strategy", ["global", "local", "last"])
@pytest.mark.parametrize("options", [{}, {"triangle": "lower", "score": "mass"}, {"transform": lambda a: a[:2] ** 2}])
def test_trees_score_what_select_says(store, strategy, options):
    trees = parse(store, strategy=strategy, **options)
    assert evaluate(trees, store.path).f1 == pytest.approx(select(store, **options)[strategy].f1)


def test_a_given_head(store):
    for parsed in parse(store.path, head=(4, 3)):
        assert [link.parent for link in parsed.links] == oracles.best_tree(store[parsed.key, 4, 3])[1:].tolist()


def test_straight_from_a_corpus(sample_store, tiny):
    assert parse(read_corpus(), "dev", model=tiny, progress=False) == parse(sample_store, "dev")


def test_last_needs_no_model_and_drops_gold_labels():
    (parsed,) = parse(dialogue(links=[(0, 2, "QA")], labelled=(2,)), strategy="last", model="not needed")
    assert parsed == dialogue(links=[(0, 1), (1, 2)], labelled=())


def test_trees_that_are_just_lasts_are_said_to_be(store):
    with pytest.warns(InputWarning, match="just LAST's"):
        parse(store, transform=lambda a: 0 * a)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"head": (0, 0)}, "no layer 0"),
        ({"head": (1, 4)}, "no head 4"),
        ({"head": (1, 1), "transform": lambda a: a[0, 0]}, "gives no head 1:1"),
        ({"head": (1, 1), "strategy": "last"}, "not several"),
        ({"model": "other"}, "is a store, so its model cannot change"),
    ],
)
def test_bad_options(store, options, message):
    with pytest.raises(InputError, match=message):
        parse(store, **options)


@pytest.mark.slow
def test_files_are_parsed_by_general_unless_a_head_is_meant(cli, tiny, tmp_path):
    chat = write_corpus(tmp_path / "chat.jsonl", [help_log()])
    for options in ([], ["--structure", "tree"], ["--candidates"]):
        assert cli("parse", chat, *options)[0] == cli("parse", chat, "--parser", "general", *options)[0]
    assert "head of highest DAS" in cli("parse", chat, "--model", tiny)[1]
    for option in (["--score", "mean"], ["--triangle", "lower"], ["--overlap", 0.2]):
        assert "Add --parser" in cli("parse", chat, *option, "--candidates", code=2)[1]
