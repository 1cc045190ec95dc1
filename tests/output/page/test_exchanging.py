"""Labels that pass between people, in real browsers: none is lost, invented or brought back in silence."""

import json
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

import jaxdisc
from jaxdisc import Link
from tests.support.builders import dialogue, random_dialogues, write_corpus, write_store
from tests.support.oracles import link_set
from tests.support.page import arcs, click, click_units, download, each, press, rows, saved_labels

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
REMEMBER = "items => { localStorage.clear(); Object.entries(items).forEach((item) => localStorage.setItem(...item)) }"


@contextmanager
def elsewhere(page):
    """In a colleague's browser, which remembers nothing of the reader's."""
    remembered = page.evaluate("({ ...localStorage })")
    page.evaluate(REMEMBER, {})
    yield
    page.evaluate(REMEMBER, remembered)


def labels_file(path, *links, labelled=None):
    """One that no page wrote, and that has no history."""
    units = tuple(sorted({link[1] for link in links})) if labelled is None else labelled
    return write_corpus(path, [dialogue("chat-0", 8, links, "chat", units)])


def edited(source, path, parents):
    """A download in which somebody has changed or removed links with an editor."""
    record = json.loads(source.read_text())
    record["relations"] = [link for link in record["relations"] if link["y"] not in parents]
    record["relations"] += [{"x": x, "y": y} for y, x in parents.items() if x is not None]
    record["labelled"] = [unit for unit in record["labelled"] if parents.get(unit, 0) is not None]
    path.write_text(json.dumps(record))
    return path


def flags(page):
    pairs = each(page, "#units .flag", "flag => [Number(flag.closest('li').id.slice(5)), flag.textContent]")
    return dict(pairs)


def test_two_rounds_with_a_colleague_across_a_restart_of_the_browser(window, label, tmp_path):
    page = label()
    click_units(page, 2, 0, 3, 0, 4, 0, 5, 0)
    download(page, tmp_path / "first.jsonl")
    click_units(page, 2, 1)
    sent = download(page, tmp_path / "sent.jsonl")
    with elsewhere(page):
        label(sent)
        click_units(page, 2, 0, 3, 2)  # the one is put back to what it was
        press(page, "ArrowDown u")
        theirs = download(page, tmp_path / "theirs.jsonl")
    label()
    click_units(page, 6, 0, 7, 0)
    download(page, tmp_path / "more.jsonl")
    click_units(page, 1, 0)

    window.restart()
    page = label(theirs)
    merged = {(0, 1), (0, 2), (2, 3), (0, 5), (0, 6), (0, 7)}
    assert arcs(page, "yours") == merged and flags(page) == dict.fromkeys([2, 3, 4], "corrected")
    assert page.inner_text("#review-count") == "The file corrects your label of 3 messages."
    sent = download(page, tmp_path / "second.jsonl")
    assert link_set(jaxdisc.read_corpus(sent)[0]) == merged

    page = label(edited(sent, tmp_path / "theirs.jsonl", {6: 5}))
    assert flags(page) == {6: "corrected"} and (5, 6) in arcs(page, "yours")
    click(page, "#all-mine")
    assert arcs(page, "yours") == merged and page.is_hidden("#review")
    assert arcs(label(tmp_path / "first.jsonl"), "yours") == merged and page.is_hidden("#review")


def test_corrections_are_counted_whether_the_browser_or_a_file_has_my_later_labels(label, tmp_path):
    log = dialogue("long", 80, split="chat")
    page = label(corpus=log)
    page.evaluate("() => { for (let count = 0; count < 40; count++) thread.click() }")
    sent = download(page, tmp_path / "sent.jsonl")
    page.evaluate("() => { for (let count = 0; count < 25; count++) thread.click() }")
    mine = download(page, tmp_path / "mine.jsonl")

    def counts(*labels):
        label(*labels, corpus=log)
        return page.inner_text("#progress"), page.inner_text("#review-count")

    theirs = edited(sent, tmp_path / "theirs.jsonl", {5: 0, 9: 0})
    assert counts(theirs) == ("You labelled 65 messages", "The file corrects your label of 2 messages.")
    theirs = edited(sent, tmp_path / "theirs.jsonl", {5: 0, 6: 0, 7: 0} | dict.fromkeys(range(20, 31)))
    assert counts(theirs) == ("You labelled 54 messages", "The file corrects your label of 14 messages.")
    page.evaluate(REMEMBER, {})
    assert counts(mine, theirs) == ("You labelled 54 messages", "One file corrects another's label of 14 messages.")


def test_a_conflict_is_shown_with_a_choice_and_a_download_keeps_both_sides(label, tmp_path):
    page = label()
    click_units(page, 3, 0, 4, 0, 5, 0)
    sent = download(page, tmp_path / "mine.jsonl")
    click_units(page, 3, 1, 4, 1, 5, 1)  # while the colleague changes one and removes one
    label(edited(sent, tmp_path / "theirs.jsonl", {3: 2, 4: None}))
    assert arcs(page, "yours") == {(1, 5)} and flags(page) == {3: "conflict", 4: "conflict"}
    click(page, "#show-conversations", "#review-next", "#links button:last-child", "#links button")
    page.reload()
    assert arcs(page, "yours") == {(1, 3), (1, 5)} and page.is_hidden("#review")
    press(page, "z z")
    undecided = download(page, tmp_path / "undecided.jsonl")
    with pytest.warns(jaxdisc.InputWarning, match=r"undecided.jsonl disagree on 2 units \('chat/chat-0' unit 3, 4\)"):
        label(undecided)
    click(page, "#all-mine")
    assert link_set(saved_labels(page, tmp_path)[0]) == {(1, 3), (1, 4), (1, 5)}


def test_a_file_without_a_history_takes_no_label_away_and_brings_none_back(label, tmp_path):
    page = label()
    click_units(page, 2, 0, 3, 0, 4, 0, 5, 0)
    press(page, "u")
    label(labels_file(tmp_path / "theirs.jsonl", (0, 3), (3, 4), (0, 5), (0, 6), (0, 7)))
    assert arcs(page, "yours") == {(0, 2), (0, 3), (0, 6), (0, 7)} and flags(page) == {4: "conflict", 5: "conflict"}
    press(page, "End u")
    page.reload()
    assert arcs(page, "yours") == {(0, 2), (0, 3), (0, 6)} and 7 not in flags(page)


def test_a_download_given_as_the_corpus_is_passed_on_whole_and_descends_from_it(label, tmp_path):
    page = label()
    press(page, "t t n t n t n t n t")
    sent = download(page, tmp_path / "sent.jsonl")
    with elsewhere(page):
        label(corpus=sent)
        click_units(page, 1, 0)
        theirs = download(page, tmp_path / "theirs.jsonl")
    first, *others = jaxdisc.read_corpus(sent)
    assert jaxdisc.read_corpus(theirs) == [replace(first, links=(Link(0, 1),)), *others] and len(others) == 4
    assert flags(label(theirs)) == {1: "corrected"}


def test_gold_links_are_passed_on_and_are_not_the_readers(label, tmp_path):
    gold = [dialogue(id, 4, [(0, 1), (1, 2), (2, 3)], "chat") for id in "ab"]
    page = label(corpus=gold)
    click_units(page, 3, 0)
    label(download(page, tmp_path / "labels.jsonl"), corpus=gold)
    assert page.inner_text("#progress") == "You labelled 1 message in 1 dialogue" and arcs(page, "yours") == {(0, 3)}
    assert list(map(link_set, saved_labels(page, tmp_path))) == [{(0, 1), (1, 2), (0, 3)}, link_set(gold[1])]


def test_a_sample_downloads_the_labels_of_dialogues_that_it_leaves_out(visit, tmp_path):
    store = write_store(tmp_path / "s", [replace(d, links=None) for d in random_dialogues(6, 30, most=14)], heads=400)

    def sample(seed, **options):
        with pytest.warns(jaxdisc.InputWarning, match="random sample"):
            path = jaxdisc.report(store, out=tmp_path / "page.html", megabytes=1, seed=seed, parser="light", **options)
        page = visit(path, "view=label")
        return page, [text.split()[0] for text in each(page, "#list option", "option => option.text")]

    page, first = sample(0)
    press(page, "t n " * 8)
    page, second = sample(1)
    assert set(first[:8]) - set(second)
    labelled = jaxdisc.parse(store, strategy="last", labels=download(page, tmp_path / "labels.jsonl"))
    assert [own.id for own in labelled if own.labelled] == first[:8]


def test_files_that_disagree_and_links_that_do_not_count_are_offered(label, tmp_path):
    one = labels_file(tmp_path / "one.jsonl", (0, 1), (0, 3), (2, 6), labelled=(1, 3))
    other = labels_file(tmp_path / "other.jsonl", (0, 2), (1, 3))
    with pytest.warns(jaxdisc.InputWarning, match="disagree|missing from"):
        page = label(one, other)
    assert flags(page) == {3: "files disagree", 6: "link does not count"}
    (saved,) = saved_labels(page, tmp_path)
    assert (link_set(saved), saved.labelled) == ({(0, 1), (0, 2), (2, 6)}, (1, 2))
    press(page, "a")
    click(page, "#review-next")
    assert [text.split(":")[0] for text in each(page, "#links button", "b => b.textContent")] == [one.name, other.name]
    click(page, "#links button:last-child", "#links button")
    assert {(1, 3), (2, 6)} <= arcs(page, "yours") and page.is_hidden("#review")


def remember(page, version):
    remembered = json.loads((HERE / f"remembered_version_{version}.json").read_text())
    page.evaluate(REMEMBER, remembered)
    return remembered


@pytest.mark.parametrize("version", [1, 2, 3])
def test_what_a_browser_remembers_in_each_format_is_read(label, tmp_path, version):
    page = label()
    remembered = remember(page, version)
    label(HERE / f"download_version_{1 if version < 3 else 2}.jsonl")
    assert page.is_hidden("#review") and arcs(page, "yours") == {(1, 4), (2, 6), (5, 6)}
    press(page, "ArrowDown ArrowDown ArrowDown ArrowDown u")
    label()
    first, second = jaxdisc.read_corpus(HERE / "download_version_1.jsonl")
    assert saved_labels(page, tmp_path) == [replace(first, links=first.links[1:], labelled=(3, 6)), second]
    assert remembered.items() <= page.evaluate("({ ...localStorage })").items()


def test_remembered_labels_of_earlier_formats_hide_no_files_and_follow_their_own_downloads(label, tmp_path):
    page = label()
    for version in (1, 2):
        remember(page, version)
        assert flags(label(labels_file(tmp_path / "corrected.jsonl", (2, 4)))) == {4: "conflict"}
    # The download that format 2 marks. Its link of 7 was undone later.
    label(labels_file(tmp_path / "sent.jsonl", (1, 4, "Answer"), (0, 7), labelled=(3, 4, 7)))
    assert arcs(page, "yours") == {(1, 4), (2, 6), (5, 6)} and rows(page, ":has(.flag)") == []
