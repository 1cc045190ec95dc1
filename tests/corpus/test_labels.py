import json
from dataclasses import replace

import pytest

import jaxdisc
from jaxdisc import Link
from jaxdisc.corpus.labels import join_labels
from tests.support.builders import dialogue, write_corpus, write_store

RAW = [dialogue("a", 6), dialogue("b", 3)]


def joined(tmp_path, *files, of=RAW):
    paths = [write_corpus(tmp_path / f"{number}.jsonl", file) for number, file in enumerate(files)]
    return join_labels(of, "the store", paths, None)


def test_files_that_agree_are_joined_unit_by_unit(tmp_path):
    one = [dialogue("b", 3, [(0, 1)]), dialogue("a", 6, [(0, 1, "QAP"), (1, 2)], labelled=(1, 2))]
    other = [dialogue("a", 6, [(0, 1, "Question_answer_pair"), (1, 2, "Result"), (0, 4)], labelled=(1, 2, 3, 4))]
    labels = joined(tmp_path, one, other)
    assert labels.dialogues == [
        dialogue("a", 6, [(0, 1, "QAP"), (1, 2, "Result"), (0, 4)], labelled=(1, 2, 3, 4)),
        one[0],
    ]


def test_a_unit_on_which_files_disagree_is_named_and_neither_wins(tmp_path):
    one = dialogue("a", 6, [(0, 1), (0, 2), (2, 3, "Result"), (3, 4)], labelled=(1, 2, 3, 4))
    other = dialogue("a", 6, [(0, 1), (1, 2), (2, 3, "Comment")], labelled=(1, 2, 3, 4))
    with pytest.warns(
        jaxdisc.InputWarning, match=r"0.jsonl and .*1.jsonl disagree on 3 units \('test/a' unit 2, 3, 4\)"
    ):
        labels = joined(tmp_path, [one], [other])
    assert labels.dialogues == [dialogue("a", 6, [(0, 1), (2, 3)], labelled=(1, 3))]


@pytest.mark.parametrize("others", [[], [[dialogue("a", 6, [(0, 1)], labelled=(1,))]]])
def test_a_link_to_a_unit_that_is_not_labelled_is_reported_and_kept(tmp_path, others):
    slip = dialogue("a", 6, [(0, 1), (2, 5)], labelled=(1,))
    with pytest.warns(
        jaxdisc.InputWarning, match=r"0.jsonl has links to units that are missing .* \('test/a' unit 5\)"
    ):
        assert joined(tmp_path, [slip], *others).dialogues == [slip]


def test_files_that_repeat_an_id_for_other_text_find_their_dialogues(tmp_path):
    first, second = dialogue("a", 3, [(0, 1)]), dialogue("a", ["other", "text"], [(0, 1)])
    stored = [first, replace(second, id="a#2")]
    assert joined(tmp_path, [first], [second], of=stored).dialogues == stored
    with pytest.raises(jaxdisc.InputError, match=r"'test/a' differs between .*1.jsonl and the store"):
        joined(tmp_path, [first], [second], of=[first])


def test_a_file_without_links_is_named(tmp_path):
    with pytest.warns(jaxdisc.InputWarning, match="1.jsonl has no links"):
        joined(tmp_path, [dialogue("b", 3, [(0, 1)])], RAW)
    with pytest.raises(jaxdisc.InputError, match=r"0\.jsonl has no links"):
        joined(tmp_path, RAW)


def test_fit_joins_repeated_labels(cli, tmp_path):
    store = write_store(tmp_path / "s", RAW)
    one = write_corpus(tmp_path / "one.jsonl", [dialogue("a", 6, [(0, 1), (0, 2)], labelled=(1, 2))])
    other = write_corpus(tmp_path / "other.jsonl", [dialogue("a", 6, [(1, 2), (2, 3), (3, 4)], labelled=(2, 3, 4))])
    _, error = cli("fit", store.path, "--labels", one, "--labels", other, "--out", tmp_path / "parser", code=2)
    assert "disagree on 1 unit ('test/a' unit 2)" in error and "has 3 labelled links" in error
    assert "is the input" in cli("fit", store.path, "--labels", one, "--labels", other, "--out", other, code=2)[1]


def test_a_label_goes_before_the_platforms_reply_that_another_download_left_alone(tmp_path):
    left = dialogue("a", 6, [(0, 2, None, None, "file"), (0, 3, None, None, "file")], labelled=(2, 3))
    corrected = dialogue("a", 6, [(1, 2), (0, 3, None, None, "file")], labelled=(2, 3))
    labels = joined(tmp_path, [left], [corrected])
    assert labels.dialogues == [corrected] and [link.origin for link in labels.dialogues[0].links] == ["label", "file"]


def test_guesses_are_no_labels(tmp_path):
    mixed = dialogue("a", 6, [(0, 1), (1, 2, None, 0.9), (2, 3, None, None, "guess")], labelled=(1, 5))
    assert joined(tmp_path, [mixed]).dialogues == [dialogue("a", 6, [(0, 1)], labelled=(1, 5))]
    with pytest.raises(jaxdisc.InputError, match="only guesses"):
        joined(tmp_path, jaxdisc.parse(RAW, strategy="last"))


def excerpt_file(tmp_path, whole, indexes):
    units = [
        {**whole.to_record()["edus"][number], "index": index} for number, index in zip((1, 4), indexes, strict=True)
    ]
    record = {"id": whole.id, "split": whole.split, "edus": units, "relations": [{"x": 0, "y": 1}]}
    (tmp_path / "part.jsonl").write_text(json.dumps(record))
    return tmp_path / "part.jsonl"


def test_an_excerpts_labels_are_placed_by_index_whatever_cuts_the_log(tmp_path):
    whole = replace(RAW[0], units=tuple(replace(unit, time=600.0 * n) for n, unit in enumerate(RAW[0].units)))
    labels = join_labels([whole], "the log", excerpt_file(tmp_path, whole, (1, 4)), jaxdisc.InputFormat("csv", gap=15))
    assert labels.dialogues == [replace(whole, links=(Link(1, 4),), labelled=(1, 4))]


@pytest.mark.parametrize("indexes", [(1, 3), (4, 1), (1, 6), (-5, 4), (1, "four"), (1, 4.5), (1, None)])
def test_an_excerpt_that_does_not_fit_is_refused(tmp_path, indexes):
    with pytest.raises(jaxdisc.InputError, match=r"part\.jsonl"):
        join_labels(RAW, "the log", excerpt_file(tmp_path, RAW[0], indexes), None)


def download_file(path, links, *labels, version=2, **record):
    """`labels` are (id, unit, parent or None, the ids that it replaces)."""
    history = [
        {"id": id, "unit": unit, "links": None if x is None else [{"x": x, "y": unit}], "replaces": replaces.split()}
        for id, unit, x, replaces in labels
    ]
    own = dialogue("a", 6, links, labelled=tuple(link[1] for link in links)).to_record()
    path.write_text(json.dumps(own | {"history": {"version": version, "labels": history}} | record))
    return path


def test_a_later_label_or_removal_replaces_what_it_descends_from_in_any_order(tmp_path):
    mine = download_file(
        tmp_path / "mine.jsonl", [(0, 2), (0, 3), (0, 4)], ("a", 2, 0, ""), ("b", 3, 0, ""), ("c", 4, 0, "")
    )
    theirs = download_file(tmp_path / "theirs.jsonl", [(1, 2)], ("d", 2, 1, "a"), ("e", 3, None, "b"))
    theirs.write_text(theirs.read_text().replace('"version": 2', '"version": "2"').replace('"unit": 3', '"unit": 3.0'))
    for files in ([mine, theirs], [theirs, mine]):
        assert join_labels(RAW, "the log", files, None).dialogues == [
            dialogue("a", 6, [(1, 2), (0, 4)], labelled=(2, 4))
        ]
    cleared = download_file(tmp_path / "cleared.jsonl", [], ("f", 2, None, "a d"), ("g", 4, None, "c"))
    assert join_labels(RAW, "the log", [mine, theirs, cleared], None).dialogues == []


def test_a_label_goes_before_a_gold_link_that_another_download_left_alone(tmp_path):
    gold = dialogue("a", 6, [(0, 2), (0, 3)], labelled=(2, 3))
    one = download_file(tmp_path / "one.jsonl", [(1, 2), (0, 3)], ("a", 2, 1, ""))
    other = download_file(tmp_path / "other.jsonl", [(0, 2), (1, 3)], ("b", 3, 1, ""))
    older = write_corpus(tmp_path / "older.jsonl", [gold])
    assert join_labels([gold], "the log", [older, one, other], None).dialogues[0].links == (Link(1, 2), Link(1, 3))


@pytest.mark.parametrize(
    "label", [{}, {"unit": 6}, {"unit": -1}, {"id": 1}, {"links": [{"x": 2}]}, {"links": [{"x": 0.5}]}, {"replaces": 3}]
)
def test_a_damaged_or_later_history_is_refused(tmp_path, label):
    labels = [{"id": "a", "unit": 2, "links": [{"x": 0}], "replaces": []} | label]
    path = download_file(tmp_path / "labels.jsonl", [(0, 2)], history={"version": 2 if label else 3, "labels": labels})
    with pytest.raises(jaxdisc.InputError, match=r"labels\.jsonl.*" + ("damaged" if label else "Upgrade")):
        join_labels(RAW, "the log", path, None)


def test_labels_of_a_whole_log_go_to_the_threads_that_it_is_cut_into(tmp_path):
    log = dialogue("a", 6, [(x, x + 2, None, None, "file") for x in range(4)], labelled=(2, 3, 4, 5))
    by_thread = jaxdisc.InputFormat(cut="thread")
    parts = jaxdisc.read_corpus([log], input_format=by_thread)
    path = download_file(tmp_path / "labels.jsonl", [(2, 3), (0, 4)], ("a", 3, 2, ""), ("b", 4, 0, ""))
    with pytest.warns(jaxdisc.InputWarning, match="left out 1 label of 'a' with a link across a cut"):
        labels = join_labels(parts, "the log", path, by_thread)
    assert labels.dialogues == [replace(parts[0], links=(Link(0, 2),), labelled=(2,))]
