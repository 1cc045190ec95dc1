"""Working down the lists, with their filters, in real browsers."""

from dataclasses import replace
from itertools import product

import pytest

import jaxdisc
from jaxdisc import Dialogue, Link, Unit
from tests.support.builders import dialogue
from tests.support.page import click, click_units, each, entries, focus, in_sight, press, rows, threads_page

pytestmark = pytest.mark.slow


def chat(id, *lines):
    """Each line has its parent, so that the threads are known whatever the parser says of them."""
    units = tuple(Unit(speaker, text, f"2024-03-{time}") for time, speaker, text, _ in lines)
    return Dialogue(
        id, "chat", units, tuple(Link(line[3], unit) for unit, line in enumerate(lines) if line[3] is not None)
    )


CHATS = [
    chat(
        "help",
        ("14 08:45", "ann", "how do I mount a usb drive on boot?", None),
        ("14 09:00", "bob", "my wifi drops every hour, any idea why?", None),
        ("14 09:01", "cy", "ann: add the drive to /etc/fstab", 0),
        ("14 09:03", "ann", "cy: thanks, fstab worked", 2),
        ("15 10:00", "Ann", "where can I download the printer driver?", None),
        ("15 10:01", "Ann", "it is for an old laser printer", 4),
        ("15 10:30", "eve", "how do I reset my password? I am planning to", None),
    ),
    chat(
        "dev",
        ("15 11:00", "cy", "the build is green, ann fixed the drive", None),
        ("16 09:00", "ann", "does anybody know how to renew the certificate?", None),
    ),
]


def type_into(page, selector, text):
    page.evaluate("selector => document.querySelector(selector).select()", selector)
    page.focus(selector)
    page.keyboard.type(text)
    press(page, "Enter")


def listed(page):
    return [
        tuple(pair) for pair in each(page, "#entries li", "row => [row.dataset.dialogue, Number(row.dataset.line)]")
    ]


def lists_of(found):
    return {
        "threads": [(thread.dialogue, thread.messages[0].index) for thread in found],
        "questions": [(question.dialogue, question.index) for question in found.open_questions()],
        "answers": [(row.question.dialogue, row.question.index) for row in found.answers()],
    }


def lists_in(page):
    return page.evaluate(
        """() => Object.fromEntries(["threads", "questions", "answers"].map((name) => {
          document.getElementById(`list-${name}`).click();
          const rows = [...document.querySelectorAll("#entries li")];
          if (parseInt(document.getElementById("entries-title").textContent) !== rows.length) throw new Error(name);
          return [name, rows.map(({ dataset }) => `${dataset.dialogue} ${dataset.line}`)];
        }))"""
    )


def test_the_lists_are_those_of_the_command_under_every_combination_of_filters(visit, tmp_path):
    choices = {"person": "ann", "since": "2024-03-15 10:01", "until": "2024-03-15"}
    combinations = [dict(filter(None, some)) for some in product(*([None, pair] for pair in choices.items()))]
    wanted = []
    for filters in combinations:
        found = jaxdisc.threads(CHATS, parser="light", **filters)
        wanted.append({name: [f"{key} {unit}" for key, unit in own] for name, own in lists_of(found).items()})
        (tmp_path / "page.html").write_text(found.render("html", "open_questions"), "utf-8")
        page = visit(tmp_path / "page.html")
        assert listed(page) == lists_of(found)["questions"] != [] and lists_in(page) == wanted[-1]
        assert page.input_value("#person").lower() == filters.get("person", "")
    assert "by Ann in the chosen span" in page.inner_text("#scope") and page.input_value("#since") == "2024-03-15 10:01"

    page = visit(threads_page(tmp_path, CHATS))
    for filters, lists in zip(combinations, wanted, strict=True):
        page.evaluate(
            """fields => Object.entries(fields).forEach(([id, value]) =>
              Object.assign(document.getElementById(id), { value }).dispatchEvent(new Event("change")))""",
            dict.fromkeys(choices, "") | filters,
        )
        assert lists_in(page) == lists
    assert len({str(lists) for lists in wanted}) == len(wanted)


def test_threads_have_their_titles_and_statuses_and_a_meeting_its_topics(visit, shared, tmp_path):
    page = visit(threads_page(tmp_path, CHATS))
    index = jaxdisc.threads(CHATS, parser="light").index()
    assert each(page, "#entries .clipped", "title => title.textContent") == [row.title for row in index]
    page.select_option("#thread-status", index[0].status)
    statuses = each(page, "#entries [data-status]", "tag => tag.textContent")
    assert statuses == [row.status for row in index if row.status == index[0].status]
    click(page, "#list-answers", "#entries li")
    assert "/etc/fstab" in page.inner_text("#entries .answer") and 2 in rows(page, ":has(.role)")

    (meeting,) = jaxdisc.read_corpus(shared / "data/ami/ES2004a.json")
    meeting = replace(meeting, links=tuple(Link(n - 1, n) for n in range(1, len(meeting.units))), labelled=None)
    topics = jaxdisc.threads(meeting, parser="light").topics()
    page = visit(threads_page(tmp_path, meeting))
    assert each(page, "#entries .clipped", "title => title.textContent") == [topic.title for topic in topics]
    click(page, "#entries li:nth-child(2)")
    assert focus(page) == topics[1].first_unit and page.inner_text("#top-topic") == topics[1].title
    colours = {tuple(pair) for pair in each(page, "#units .speaker", "e => [e.textContent, getComputedStyle(e).color]")}
    assert len(colours) == len(dict(colours)) == len(set(dict(colours).values())) > 1


def test_open_questions_are_read_in_their_threads_and_back_leads_to_the_list(visit, tmp_path):
    page = visit(threads_page(tmp_path, CHATS), "open=0")
    assert len(rows(page)) == 7
    click(page, "#list-questions")
    page.select_option("#person", "ann")
    questions = listed(page)
    assert page.inner_text("#person-is") == "Asked by" and questions == [("chat/help", 4), ("chat/dev", 1)]
    click(page, "#entries li")
    assert rows(page) == [4, 5] and listed(page) == questions and page.inner_text("#position") == "1 of 2"
    click(page, "#around")
    assert len(rows(page)) == 7 and focus(page) == 4
    press(page, "j")
    assert (page.inner_text("#title"), rows(page)) == ("dev", [1])
    page.evaluate("history.back()")
    page.wait_for_selector("#opened", state="hidden")
    assert (page.inner_text("#title"), rows(page), listed(page)) == ("help", [4, 5], questions)
    click(page, "#entries li", "#back")
    page.wait_for_selector("#opened", state="hidden")
    assert rows(page) == [4, 5] and page.input_value("#person") == "ann"

    click(page, "#show-label")  # the reader's own link to a question closes it
    click_units(page, 6, 1)
    click(page, "#show-conversations", "#unfilter")
    assert 1 not in entries(page)[:-1] and page.is_visible("#outdated")


def test_a_person_stays_chosen_and_a_search_counts_what_the_filter_hides(visit, tmp_path):
    page = visit(threads_page(tmp_path, CHATS), "person=ann")
    assert rows(page) == [0, 3, 4, 5]
    click(page, "#mentions")
    assert rows(page) == [0, 2, 3, 4, 5]  # not 6, whose "planning" has her name in it
    click(page, "#mentions")
    press(page, "n")
    assert (page.inner_text("#title"), rows(page)) == ("dev", [1])
    page.fill("#search", "drive the")
    assert (page.inner_text("#found"), page.inner_text("#outside")) == ("1 of 1", "2 more outside the filter")
    click(page, "#outside")
    assert (page.inner_text("#title"), focus(page), page.input_value("#person")) == ("dev", 0, "ann")
    click(page, "#entries li")
    press(page, "/")
    assert page.evaluate("document.activeElement.id") == "search"


def test_search_and_mentions_in_other_scripts_and_arabic_from_the_right(visit, tmp_path):
    question = "كيف أغيِّر كلمة المرور في هذا التطبيق بعد أن نسيت البريد الاحتياطي الذي سجلت به؟"
    texts = {"Оля": "Всё ещё падает", "小明": "好的", "李": "请问小明在吗", "أحمد": question}
    mixed = Dialogue("mixed", "chat", tuple(Unit(*pair) for pair in texts.items()), ())
    page = visit(threads_page(tmp_path, [mixed, dialogue("arabic", [question] * 2, [(0, 1)], "chat")]))
    for query, marks in {"еще все": ["Всё", "ещё"], "احمد اغير": ["أحمد", "أغيِّر"], "小明在": ["小明在"]}.items():
        page.fill("#search", query)
        assert each(page, "#units mark", "mark => mark.textContent") == marks
    page.fill("#search", "")
    page.select_option("#person", "小明")
    click(page, "#mentions")
    assert rows(page) == [1, 2]

    click(page, "#unfilter", "#entries li:last-child")
    left_edges = each(page, "#unit-0 :is(.number, .speaker, .text), #arcs", "e => e.getBoundingClientRect().left")
    assert left_edges[3] > left_edges[0] > left_edges[1] > left_edges[2]
    cut = "e => [getComputedStyle(e).direction, e.scrollWidth > e.clientWidth]"
    assert each(page, "#entries li:last-child .clipped", cut) == [["rtl", True]]


def test_a_span_and_a_date_are_kept_in_the_address_and_the_day_stays_in_sight(visit, tmp_path):
    log = chat(
        "days", *((f"{10 + n // 200} 10:{n % 200 // 4:02}", "ab"[n % 2], f"line {n}", None) for n in range(1400))
    )
    path = threads_page(tmp_path, log)
    page = visit(path)
    for text, unit in {"1,234": 1234, "2024-03-12": 400, "10:30": 520}.items():
        type_into(page, "#line", text)
        assert focus(page) == unit
    assert page.inner_text("#top-day") == "2024-03-12" and "2024-03-12 10:30" in page.inner_text("#entries")
    type_into(page, "#since", "yesterday")
    assert "such as 2024-03-10 10:00" in page.evaluate("since.validationMessage")
    type_into(page, "#since", "2024-03-11 10:25")
    type_into(page, "#until", "2024-03-13")
    assert page.inner_text("#entries-title") == "500 threads"
    page.evaluate("units.scrollTop = 9000")
    page.wait_for_function("() => /top=6\\d\\d.*until=/.test(location.hash)")
    seen, address = in_sight(page), page.evaluate("location.hash")
    page = visit(path, address[1:])
    assert page.inner_text("#entries-title") == "500 threads" and abs(in_sight(page)[0] - seen[0]) <= 1
    assert page.inner_text("#top-day") == "2024-03-13"


def test_on_a_phone_a_tapped_thread_is_on_the_screen_with_its_date_and_replies(visit, tmp_path):
    def on_screen(selector):
        seen = "e => e.checkVisibility() && e.getBoundingClientRect().bottom <= innerHeight"
        return (
            set(each(page, selector, seen)) == {True} and page.evaluate("document.documentElement.scrollWidth") <= 360
        )

    page = visit(threads_page(tmp_path, CHATS))
    page.set_viewport_size({"width": 360, "height": 640})
    assert on_screen("#entries li") and "2024-03-14" in page.inner_text("#entries")
    click(page, "#entries li")
    assert in_sight(page) == [0, 2, 3] and on_screen("#top-day, #children button, #back")
    click(page, "#back")
    page.wait_for_selector("#entries li")
    assert on_screen("#entries li")
