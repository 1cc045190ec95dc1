"""The view of the conversations, in real browsers."""

from dataclasses import replace

import pytest

import jaxdisc
from jaxdisc import Link, Unit
from jaxdisc.corpus.labels import join_labels
from tests.support.builders import dialogue, write_corpus, write_store
from tests.support.logs import random_log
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

HOSTILE = "</script><img src=x onerror=\"console.log('ran')\"><!-- $script \u2028 😀"
# Given links, so that the threads are known whatever the parser says of them.
LINKED = replace(help_log(), links=(Link(0, 3), Link(1, 4), Link(3, 5), Link(4, 6)))


def test_a_store_without_gold_opens_on_the_links_of_threads(visit, tmp_path):
    store = write_store(tmp_path / "s", [help_log()])
    page = visit(jaxdisc.report(store, out=tmp_path / "page.html"))
    found = jaxdisc.threads(store)
    assert page.get_attribute("#show-conversations", "aria-pressed") == "true" and page.is_hidden("#heads")
    assert arcs(page, "guessed") == link_set(found.dialogues[0]) != set()
    assert page.locator("#entries .badge").all_inner_texts() == [f"T{thread.number}" for thread in found]
    assert all(note in page.text_content("#about") for note in jaxdisc.load_parser("general").notes)
    assert page.locator("#units .time").all_inner_texts() == [unit.time for unit in help_log().units]


def test_on_a_store_of_another_model_general_gives_the_links(visit, cli, tmp_path):
    store = write_store(tmp_path / "s", [help_log()])
    cli("report", store.path, "--out", tmp_path / "page.html")
    page = visit(tmp_path / "page.html")
    assert "“general”" in page.inner_text("#about-title") and page.is_hidden("#notes")
    assert arcs(page, "guessed") == link_set(jaxdisc.parse(store, parser="general")[0])


def test_a_named_parser_is_shown_in_place_of_the_files_links(visit, tmp_path):
    store = write_store(tmp_path / "s", [replace(help_log(), links=(Link(1, 3), Link(0, 7)))])
    page = visit(jaxdisc.report(store, out=tmp_path / "page.html", parser="light"))
    click(page, "#show-conversations")
    assert arcs(page, "guessed", "given") == link_set(jaxdisc.parse(store, parser="light")[0])
    click(page, "#only-guesses")
    assert arcs(page, "given") == {(1, 3), (0, 7)}


def test_choosing_a_message_picks_out_its_parent_and_replies_and_steps_to_them(visit, tmp_path):
    page = visit(threads_page(tmp_path, LINKED))
    click_units(page, 3)
    assert (rows(page, ".parent"), rows(page, ".reply")) == ([0], [5])
    assert "how do I mount" in page.inner_text("#parents") and "fstab worked" in page.inner_text("#children")
    click(page, "#children button")
    assert focus(page) == 5
    press(page, "ArrowLeft ArrowLeft")
    assert focus(page) == 0
    press(page, "ArrowDown ArrowRight Shift+ArrowDown")
    assert focus(page) == 6
    colours = each(page, "#units li", "row => getComputedStyle(row).borderLeftColor")
    assert colours[0] == colours[3] == colours[5] != colours[1] == colours[4] == colours[6] != colours[2]


def test_a_filtered_page_shows_the_whole_logs_numbers(visit, cli, tmp_path):
    corpus = write_corpus(tmp_path / "chat.jsonl", [LINKED])
    options = ["--parser", "light", "--out", tmp_path / "page.html", "--force"]
    cli("threads", corpus, "--person", "dee", *options)
    page = visit(tmp_path / "page.html", "line=4&all=1")
    assert page.locator("#units li > .number").all_inner_texts() == ["1", "4", "6"] and page.is_hidden("#show-heads")
    assert page.locator("#units .badge").all_inner_texts() == ["T1"] * 3
    assert focus(page) == 4 and "#1" in page.inner_text("#parents") and "#4" in page.inner_text("#unit-6 .notes")
    page.fill("#line", "6")
    press(page, "Enter")
    assert focus(page) == 6


def test_labels_of_a_filtered_page_land_on_their_messages_in_the_whole_log(visit, tmp_path):
    units = tuple(Unit(speaker, "ok") for speaker in "abbbbc")  # only their numbers tell them apart
    links = (Link(0, 2, origin="file"), Link(2, 4, origin="file"), Link(1, 3, origin="file"))
    log = jaxdisc.Dialogue("a", "chat", units, links, (0, 1, 2, 3, 4, 5))
    page = visit(threads_page(tmp_path, log, person="a"), "view=label")
    click_units(page, 4, 0)
    labels = download(page, tmp_path / "labels.jsonl")
    passed_on = download(visit(threads_page(tmp_path, labels)), tmp_path / "passed-on.jsonl")
    (joined,) = join_labels([log], "the log", passed_on, None).dialogues
    assert [(k.parent, k.dependent, k.origin) for k in joined.links] == [(0, 2, "file"), (0, 4, "label")]
    assert joined.labelled == (0, 2, 4) and joined.units == units
    assert arcs(visit(threads_page(tmp_path, log)), "yours") == set()


def test_guesses_in_the_file_are_no_labels(visit, tmp_path):
    page = visit(threads_page(tmp_path, jaxdisc.parse(help_log(), strategy="last")), "view=label&line=3")
    assert arcs(page, "given") == set()
    press(page, "k")
    (saved,) = saved_labels(page, tmp_path)
    assert saved.labelled == (3,) and [(k.parent, k.dependent, k.origin) for k in saved.links] == [(0, 3, "label")]


def test_a_download_keeps_the_labels_of_other_splits(visit, store, tmp_path):
    labels = [replace(store.dialogue(key), links=(Link(0, 1),), labelled=(1,)) for key in ("test/d0", "dev/d0")]
    page = visit(jaxdisc.report(store, out=tmp_path / "page.html", labels=labels))
    assert saved_labels(page, tmp_path)[-1] == labels[1]


@pytest.mark.filterwarnings("ignore:.*--time-order")
def test_the_script_agrees_with_the_command_on_untidy_links(visit, tmp_path):
    logs = [random_log(seed) for seed in range(25)]
    page = visit(threads_page(tmp_path, logs))
    for index, log in enumerate(logs):
        found = jaxdisc.threads(log, parser="light")
        numbers = sorted((message.index, f"T{message.thread}") for thread in found for message in thread.messages)
        page.select_option("#list", index=index)
        assert each(page, "#units .badge", "badge => badge.textContent") == [number for _, number in numbers]
        assert rows(page, ":has(.flag)") == sorted(question.index for question in found.open_questions())


def test_search_marks_counts_and_steps_through_every_match(visit, tmp_path):
    other = dialogue("other", ["İstanbul WİFİ", "cafe\u0301 (wifi)"], split="chat")
    page = visit(threads_page(tmp_path, [help_log(), other]))
    press(page, "/")
    page.keyboard.type("WiFi")
    assert page.inner_text("#found") == "1 of 5" and page.locator("#units mark").all_inner_texts() == ["wifi"] * 3
    press(page, "Enter Enter")
    assert (focus(page), rows(page, ":has(mark.current)"), page.inner_text("#found")) == (6, [6], "3 of 5")
    click(page, "#next-match")
    assert page.inner_text("#title") == "other" and page.inner_text("mark.current") == "WİFİ"
    page.fill("#search", '"café ("')
    assert page.inner_text("mark.current") == "café (" and focus(page) == 1
    page.fill("#search", "chat/help")  # as `fit` names a dialogue
    assert page.inner_text("#title mark") == "chat/help"
    page.fill("#search", "nowhere")
    assert page.inner_text("#found") == "No match"


def test_a_long_log_draws_what_is_in_sight_and_the_address_keeps_the_place(visit, tmp_path):
    page = visit(threads_page(tmp_path, [help_log(), help_log(625, "long")]), "dialogue=chat/long&line=4000")
    assert focus(page) == 4000 in in_sight(page) and page.locator("#units li, #entries li").count() < 80
    page.fill("#line", "5000")
    press(page, "Enter")
    assert "0 to 4999" in page.eval_on_selector("#line", "field => field.validationMessage")
    page.fill("#line", "#2501")
    press(page, "Enter")
    page.select_option("#person", "cy")
    page.wait_for_function("() => location.hash.includes('person=cy')")
    before = in_sight(page)
    page.reload()
    assert focus(page) == 2507 and in_sight(page)[1:5] in (before[:4], before[1:5], before[2:6])

    page.evaluate("() => { location.hash = 'dialogue=chat/long&line=77'; history.replaceState(null, '', '#old') }")
    page.wait_for_selector("#unit-77[aria-selected=true]")  # though the page wrote its address in between
    page.eval_on_selector("#units", "list => { list.scrollTop = list.scrollHeight }")
    page.wait_for_selector("#unit-4999")
    press(page, "Home")
    assert in_sight(page)[0] == 0


def test_text_is_readable_at_every_width_and_fifteen_messages_are_in_sight(visit, tmp_path):
    talk = dialogue("talk", [f"a message of one line, {n}" for n in range(60)], [(0, 1, "Clarification_question")])
    page = visit(
        jaxdisc.report(write_store(tmp_path / "s", [talk, help_log(id="b")]), "test", out=tmp_path / "page.html")
    )
    for view in ("conversations", "label", "heads"):
        click(page, f"#show-{view}")
        for width in (360, 620, 830, 1024, 1210, 1366):
            page.set_viewport_size({"width": width, "height": 650})
            texts = each(page, "#units .body", "text => text.offsetWidth")
            assert min(texts) >= 240 and page.evaluate("document.documentElement.scrollWidth") <= width, (view, width)
        page.locator("article").scroll_into_view_if_needed()
        assert len(in_sight(page)) >= 15, view


def test_a_day_is_shown_where_it_starts(visit, tmp_path):
    times = ["2024-03-14 23:58", None, "2024-03-14T23:59:07.5Z", 1710460860]
    page = visit(
        threads_page(tmp_path, jaxdisc.Dialogue("a", "chat", tuple(Unit("ann", "hi", time) for time in times)))
    )
    assert page.locator("#units .day").all_text_contents() == ["", "", "", "2024-03-15"]
    assert page.inner_text("#top-day") == "2024-03-14"
    assert page.locator("#units .time").all_text_contents() == ["23:58", "", "23:59:07", "00:01:00"]


def test_the_dark_theme_is_dark_and_is_remembered(visit, tmp_path):
    def brightness():
        colours = page.eval_on_selector(
            "article", "e => [getComputedStyle(e).backgroundColor, getComputedStyle(e).color]"
        )
        return [int(colour[4:].split(",")[0]) > 128 for colour in colours]

    page = visit(threads_page(tmp_path, LINKED))
    assert brightness() == [True, False]
    click(page, "#theme")
    page.reload()
    assert brightness() == [False, True]


def test_markup_shows_as_text(visit, tmp_path):
    units = (Unit(HOSTILE, HOSTILE, HOSTILE),) * 3
    hostile = jaxdisc.Dialogue(HOSTILE, "test", units, (Link(0, 1, HOSTILE), Link(0, 2)))
    store = write_store(tmp_path / "<b>.zarr", [hostile], model=HOSTILE)
    page = visit(jaxdisc.report(store, out=tmp_path / "page.html"))
    page.fill("#search", "<img")
    places = {
        "heads": ("#title", "#units .speaker", "#units .text", "#top-day", "#unit-1 .notes", ".store h3", "#list"),
        "conversations": ("#entries", "#current", "#children", "#person", "#unit-1 .notes"),
        "label": ("#subject", "#types"),
    }
    for view, selectors in places.items():
        click(page, f"#show-{view}")
        assert [place for place in selectors if HOSTILE not in page.text_content(place)] == []
        assert page.locator("img, b").count() == 0
    press(page, "k k")
    assert saved_labels(page, tmp_path) == [hostile]
