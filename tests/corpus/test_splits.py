import pytest

import jaxdisc
from tests.support.builders import dialogue, write_store

CORPUS = [dialogue("a", split="dev"), dialogue("b", links=[(0, 1)], split="test")]


def test_parse_says_when_it_leaves_out_splits(caplog):
    jaxdisc.parse(CORPUS, "dev", strategy="last")
    jaxdisc.parse(CORPUS[1:], strategy="last")
    assert not caplog.text
    jaxdisc.parse(CORPUS, strategy="last")
    assert "Only the split 'test' was parsed, and not 'dev'. --split" in caplog.text


def test_a_split_that_was_given_is_not_advised():
    with pytest.raises(jaxdisc.InputError, match=r"is parsed\. Choose from 'dev/a'"):
        jaxdisc.parse(CORPUS, "dev", dialogue="b", strategy="last")


@pytest.mark.parametrize(
    ("splits", "origin", "parsed"),
    [
        (["monday", "test"], None, ["monday", "test"]),
        (["monday", "test"], "file", ["monday", "test"]),
        (["monday", "test"], "guess", ["monday", "test"]),
        (["dev", "test"], "label", ["test"]),
        (["train", "test"], None, ["train", "test"]),
        (["train", "test", "test"], None, ["test", "test"]),
        (["train", "monday", "test", "test"], None, ["train", "monday", "test", "test"]),
    ],
)
def test_only_a_research_corpus_is_narrowed_to_test(tmp_path, splits, origin, parsed):
    links = origin and [(0, 1, None, None, origin)]
    corpus = [dialogue(str(number), links=links, split=split) for number, split in enumerate(splits)]
    store = write_store(tmp_path / "s", corpus)
    for source in (corpus, store):
        assert [found.split for found in jaxdisc.parse(source, strategy="last")] == parsed
    assert [key.split("/")[0] for key in jaxdisc.sweep(store).ids] == parsed


def test_somebodys_own_file_beside_a_labelled_test_file_is_parsed_too():
    corpus = [dialogue("a", links=[(0, 1, None, None, "label")], split=split) for split in ("monday", "test")]
    assert [found.split for found in jaxdisc.parse(corpus, strategy="last")] == ["monday", "test"]
