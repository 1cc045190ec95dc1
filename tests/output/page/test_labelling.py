"""Labelling, in real browsers: no label is lost, and none is invented."""

from dataclasses import replace

import pytest

import jaxdisc
from jaxdisc import Link
from jaxdisc.corpus.labels import join_labels
from tests.support.builders import dialogue, write_corpus, write_store
from tests.support.oracles import link_set
from tests.support.page import (
    arcs,
    click,
    click_units,
    download,
    each,
    focus,
    help_log,
    in_sight,
    press,
    rows,
    saved_labels,
    threads_page,
)

pytestmark = pytest.mark.slow


def stored(page):
    return page.evaluate("Object.keys(localStorage).length")


def test_a_accepts_only_what_is_in_sight_and_undo_survives_a_reload(visit, tmp_path):
    log = help_log(150)
    page = visit(threads_page(tmp_path, log), "view=label&line=600")
    seen = in_sight(page)
    press(page, "a")
    page.reload()
    (saved,) = saved_labels(page, tmp_path)
    guessed = link_set(jaxdisc.parse(log, parser="light")[0])
    assert list(saved.labelled) == seen and link_set(saved) == {link for link in guessed if link[1] in seen}
    click(page, "#clear")
    assert page.inner_text("#progress") == ""
    page.reload()
    press(page, "z")
    assert page.inner_text("#progress") == f"You labelled {len(seen)} messages"
    press(page, "z")
    assert page.inner_text("#progress") == "" and page.is_disabled("#undo")


def test_with_two_tabs_undo_takes_back_one_step(visit, label, tmp_path):
    one = label()
    other = visit(tmp_path / "page.html", "view=label", new_tab=True)
    for page, unit in [(one, 2), (other, 3), (other, 4), (one, 5), (other, 6)]:
        page.bring_to_front()
        click_units(page, unit, 0)
    one.bring_to_front()
    one.wait_for_selector("#arcs .yours[data-link='0-6']", state="attached")
    press(one, "z")
    other.wait_for_selector("#arcs .yours[data-link='0-6']", state="detached")
    assert arcs(one, "yours") == arcs(other, "yours") == {(0, 2), (0, 3), (0, 4), (0, 5)}


def test_typing_in_a_list_or_a_field_labels_nothing(label):
    page = label()
    page.focus("#list")
    page.keyboard.type("chat-7")
    assert page.inner_text("#title") == "chat-7"
    press(page, "Tab")
    page.keyboard.type("katzun")
    click_units(page, 3)
    for field in ("#line", "#search", ".type"):
        page.focus(field)
        page.keyboard.type("katzun")
    press(page, "Escape")
    assert page.inner_text("#title") == "chat-7" and stored(page) == 0


def test_outside_the_label_view_no_click_or_key_changes_a_label(visit, tmp_path):
    store = write_store(tmp_path / "s", [dialogue("a", 8, [(unit - 1, unit) for unit in range(1, 8)])])
    page = visit(jaxdisc.report(store, out=tmp_path / "page.html"), "view=label")
    press(page, "k")  # so that there is something to undo
    for view in ("conversations", "heads"):
        click(page, f"#show-{view}")
        before = page.text_content("#units"), page.text_content("#score")
        click_units(page, 6, 2)
        press(page, "Enter ArrowUp Enter k t u a z Control+z")
        assert (page.text_content("#units"), page.text_content("#score")) == before and stored(page) == 1


def test_a_key_acts_on_the_unit_being_linked_or_else_on_the_focus(visit, tmp_path):
    page = visit(threads_page(tmp_path, dialogue("long", 200)), "view=label&line=150")
    press(page, "Enter PageUp PageUp")
    parent = focus(page)
    assert 150 not in in_sight(page) and "long says 150" in page.inner_text("#subject")
    press(page, "Enter")
    assert focus(page) == 150
    press(page, "ArrowUp Enter ArrowUp ArrowUp k ArrowUp Enter PageUp PageUp u")  # labels 149, and takes that back
    press(page, "ArrowUp Enter ArrowUp ArrowUp t")
    page.eval_on_selector("#units", "list => { list.scrollTop = 0 }")
    page.wait_for_selector("#unit-0")
    press(page, "k")  # on a unit that is out of sight, it only brings that back
    assert focus(page) == 149 in in_sight(page)
    (saved,) = saved_labels(page, tmp_path)
    assert (saved.labelled, saved.links) == ((148, 150), (Link(parent, 150),))


def test_each_link_has_its_own_type_and_other_gold_links_are_kept(visit, tmp_path):
    gold = dialogue("a", 6, [(0, 1, "QAP"), (1, 2, "QAP"), (0, 3, "Result"), (4, 3), (0, 5)], labelled=(1, 2, 3))
    page = visit(jaxdisc.report(write_store(tmp_path / "s", [gold]), out=tmp_path / "page.html"), "view=label")
    click_units(page, 2, 0, 2)
    click_units(page, 1, shift=True)
    for number, words in enumerate(["answer", "a joke"]):
        page.locator(".type").nth(number).fill(words)
        press(page, "Enter")
    click_units(page, 3)
    click(page, "[aria-label='Remove the link to #0']")
    (saved,) = saved_labels(page, tmp_path)
    assert saved == replace(
        gold, links=(Link(0, 1, "QAP"), Link(0, 2, "QAP"), Link(1, 2, "a joke"), Link(4, 3), Link(0, 5))
    )


def test_undo_goes_across_dialogues_and_keys_work_on_any_layout(label):
    def type_on_another_layout(key, code, **modifiers):
        event = {"key": key, "code": code, "bubbles": True, **modifiers}
        page.evaluate("event => document.activeElement.dispatchEvent(new KeyboardEvent('keydown', event))", event)

    page = label()
    type_on_another_layout("л", "KeyK")  # Russian
    type_on_another_layout("т", "KeyN")
    type_on_another_layout("t", "KeyK")  # Dvorak
    assert page.inner_text("#progress") == "You labelled 2 messages in 2 dialogues"
    type_on_another_layout("я", "KeyZ", ctrlKey=True)
    press(page, "Control+z")
    assert (page.inner_text("#progress"), page.inner_text("#title")) == ("", "chat-0")
    press(page, "Control+Shift+z Control+Shift+z")
    assert (page.inner_text("#progress"), page.inner_text("#title")) == (
        "You labelled 2 messages in 2 dialogues",
        "chat-1",
    )


def test_going_on_to_the_least_sure_link_and_back_to_the_last_label(visit, tmp_path):
    page = visit(threads_page(tmp_path, help_log(3)), "view=label")
    links = sorted(jaxdisc.parse(help_log(3), parser="light")[0].links, key=lambda link: link.confidence)
    press(page, "s")
    assert focus(page) == links[0].dependent
    press(page, "s k")
    page.reload()
    press(page, "s s")
    assert focus(page) == links[2].dependent
    press(page, "l")
    assert focus(page) == links[1].dependent


def test_the_guesses_of_an_earlier_run_are_no_labels(visit, tmp_path):
    page = visit(threads_page(tmp_path, jaxdisc.parse(help_log(), parser="light")), "view=label&line=3")
    press(page, "t")
    assert saved_labels(page, tmp_path) == [replace(help_log(), links=(), labelled=(3,))]


def test_labels_of_a_raw_file_fit_its_store_and_its_report(visit, cli, tmp_path):
    raw = tmp_path / "chat.txt"
    raw.write_text("".join(f"{unit.speaker}: {unit.text}\n" for unit in help_log(2).units))
    cli("threads", raw, "--parser", "light", "--out", tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    click(page, "#show-label")
    click_units(page, 6, 0)
    labels = download(page, tmp_path / "labels.jsonl")
    click_units(page, 5, 1)
    store = write_store(tmp_path / "chat.zarr", jaxdisc.read_corpus(raw))
    cli("report", store.path, "--labels", labels, "--out", tmp_path / "page.html", "--force")
    assert arcs(visit(tmp_path / "page.html"), "yours") == {(0, 6), (1, 5)}


def test_a_full_storage_is_said_and_loses_nothing(label, tmp_path):
    page = label()
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new DOMException('', 'QuotaExceededError') } }")
    press(page, "t t z")
    assert page.is_visible("#unsaved")
    assert saved_labels(page, tmp_path)[0].labelled == (0,) and page.is_hidden("#unsaved")


def test_two_types_are_typed_one_after_the_other(label, tmp_path):
    page = label()
    click_units(page, 4, 0, 4)
    click_units(page, 1, shift=True)
    for number, words in enumerate(["nut", "Answer"], 1):
        click(page, f".chip:nth-child({number}) .type")
        page.keyboard.type(words)
    click_units(page, 5, 0, 5)
    click_units(page, 1, shift=True)
    click(page, ".type")
    page.keyboard.type("tank")
    press(page, "Tab Tab")
    page.keyboard.type("NUT")
    press(page, "Enter")
    (saved,) = saved_labels(page, tmp_path)
    assert saved.links == (Link(0, 4, "nut"), Link(1, 4, "Question_answer_pair"), Link(0, 5, "tank"), Link(1, 5, "nut"))


def test_three_parents_are_told_apart_and_a_double_click_is_one_pick(label):
    page = label()
    click_units(page, 6)
    page.dblclick("#unit-0 .number")
    assert rows(page, ".linking") == [] and arcs(page, "yours") == {(0, 6)}
    for parent in (2, 4):
        click_units(page, 6)
        click_units(page, parent, shift=True)
    is_whole = """e => e.scrollWidth <= e.clientWidth &&
      e.getBoundingClientRect().bottom <= links.getBoundingClientRect().bottom"""
    assert each(page, "#links .clipped", "e => e.textContent") == [f"chat-0 says {unit}" for unit in (0, 2, 4)]
    assert each(page, "#links :is(.clipped, .type)", is_whole) == [True] * 6


def test_last_label_and_undo_on_a_new_page_are_of_the_last_step(label, tmp_path):
    page = label()
    press(page, "n t")
    click(page, "#clear")
    press(page, "p")
    click_units(page, 3, 0, 5, 1)
    page = label(download(page, tmp_path / "mine.jsonl"))
    press(page, "n n l")
    assert (page.inner_text("#title"), focus(page)) == ("chat-0", 5)
    press(page, "z")
    assert arcs(page, "yours") == {(0, 3)} and page.inner_text("#progress") == "You labelled 1 message in 1 dialogue"


def test_a_download_of_a_cut_log_or_of_the_whole_fits_under_the_cut(visit, cli, tmp_path):
    replies = [(unit - 1, unit, None, None, "file") for unit in range(40) if unit % 5 in (1, 2, 3, 4)]
    log = write_corpus(tmp_path / "log.jsonl", [dialogue("log", 40, replies, "chat", [reply[1] for reply in replies])])
    for cut in ([], ["--cut", "thread"]):
        cli("threads", log, *cut, "--parser", "light", "--out", tmp_path / "page.html", "--force")
        page = visit(tmp_path / "page.html", "view=label&line=3")
        press(page, "t")  # which makes one more thread of the download
        labels = download(page, tmp_path / "labels.jsonl")
        parts = jaxdisc.read_corpus(log, input_format=jaxdisc.InputFormat(cut="thread"))
        chosen = join_labels(parts, "the log", labels, jaxdisc.InputFormat(cut="thread")).dialogues
        assert (chosen[0].id, link_set(chosen[0]), len(chosen)) == ("log-1", {(0, 1), (1, 2), (3, 4)}, 1 if cut else 8)
