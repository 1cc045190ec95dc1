"""Who asks, how each request stands, and the views of that."""

import csv
import io
import json
from dataclasses import replace

import pytest

from jaxdisc import Dialogue, InputError, InputWarning, Unit
from tests.conversations.chats import by_light, linked

ASK = ("ann", "how do I mount a usb drive on boot?", None)
ANSWER = ("bob", "add the drive to /etc/fstab", 0)
BACK = ("bob", "can you share a screenshot?", 0)
FOR_HELPER, FOR_ASKER = "waiting for a helper", "waiting for the asker"


def asks(*texts):
    found = by_light(linked(*((f"user{number}", text, None) for number, text in enumerate(texts))))
    return [thread.messages[0].asks for thread in found]


def timed(dialogue, *times):
    return replace(dialogue, units=tuple(replace(u, time=time) for u, time in zip(dialogue.units, times, strict=True)))


@pytest.mark.parametrize(
    "text",
    [
        "does anyone know how to reset the router",
        "Hi all, my payment is stuck since Monday and I cannot log in",
        "please help",
        "is it https://a.example?",
        "подскажите как настроить прокси",
        "これはどうやって設定しますか",
        "¿Dónde está la configuración?",
    ],
)
def test_a_question_or_request_asks_with_or_without_a_mark(text):
    assert asks(text) == [True]


@pytest.mark.parametrize(
    "text",
    ["Sorry?", "right?", "Yeah?", "see https://a.example/?q=1", "use `a ? b : c` there", "it is on the shelf", ""],
)
def test_a_check_an_address_and_code_ask_nothing(text):
    assert asks(text) == [False]


def test_an_unknown_language_is_learnt_from_the_logs_own_marks():
    things = [f"talo{a}{b}" for a in "aeiouy" for b in "klmnprst"]
    lines = [text for thing in things for text in (f"onko {thing} valmis?", f"{thing} oli valmis eilen")]
    assert asks(*lines, "onko auto rikki", "auto oli rikki eilen")[-2:] == [True, False]
    assert asks("onko auto rikki") == [False]


@pytest.mark.parametrize(
    ("lines", "status", "listed"),
    [
        ([ASK], "unanswered", [0]),
        ([ASK, ANSWER], FOR_ASKER, []),
        ([ASK, ANSWER, ("ann", "thanks, that worked", 1)], "solved", []),
        ([ASK, ANSWER, ("ann", "thanks, but it still doesn't work", 1)], FOR_HELPER, [0]),
        ([ASK, BACK], FOR_ASKER, []),
        ([ASK, BACK, ("ann", "here is what the screen shows", 1)], FOR_HELPER, [0]),
        ([ASK, BACK, ("ann", "here is what the screen shows", 1), ("bob", "add it to fstab", 2)], FOR_ASKER, []),
        ([ASK, ("cy", "Yeah same", 0), ("dee", "same here", 0), ("eve", "+1", 0)], "unanswered", [0]),
        ([ASK, ("ann", "anyone?", 0), (*ASK[:2], None)], "unanswered", [0]),
        ([ASK, ("ann", "thanks in advance", 0)], "unanswered", [0]),
        ([ASK, ("ann", "never mind, I found it", 0)], "solved", []),
        ([ASK, ("ann", "the big one, I mean", 0), ("bob", "add it to fstab", 1)], FOR_ASKER, []),
        ([ASK, ("bob", "Mm-hmm.", 0), ("cy", "[laugh]", 0), ("dee", "has joined #help", 0)], "unanswered", [0]),
        ([ASK, ("bob", "Uh, yeah.", 0)], "unanswered", [0]),
        ([ASK, ("bob", "what?", 0)], "unanswered", [0]),
        ([ASK, ("bob", "Um", 0), ("bob", "add it to fstab", 1)], FOR_ASKER, []),
        ([("ann", "is the server up?", None), ("bob", "Yeah.", 0)], FOR_ASKER, []),
        ([("ann", "is the server up?", None), ("bob", "👍", 0)], FOR_ASKER, []),
        ([("ann", "Can I call when I land?", None), ("bob", "sure", 0)], FOR_ASKER, []),
        ([ASK, ANSWER, ("ann", "and how do I make it read only?", 1)], FOR_HELPER, [2]),
        ([ASK, ANSWER, ("cy", "does anyone know how to install a printer?", 1)], FOR_HELPER, [2]),
        ([("ann", "good morning", None), ("bob", "nice weather today", 0)], "no question", []),
    ],
)
def test_a_threads_status_and_what_is_listed(lines, status, listed):
    found = by_light(linked(*lines, ("zed", "lol", None)))
    assert (found[0].status, [question.index for question in found.open_questions()]) == (status, listed)


def test_bots_neither_ask_nor_answer():
    dialogue = linked(ASK, ("Clyde", "Read the rules first", 0), ("Clyde", "How did we do today?", None))
    found = by_light(replace(dialogue, units=tuple(replace(u, bot=u.speaker == "Clyde") for u in dialogue.units)))
    assert [question.index for question in found.open_questions()] == [0]
    assert found.answers() == found.people() == [] and [row.speaker for row in found.totals()] == ["ann"]


def test_the_staffs_questions_to_others_are_not_listed():
    dialogue = linked(("ann", "hello", None), ("Lind, Mara", "which version do you use now?", 0), ("cy", "lol", None))
    assert len(by_light(dialogue).open_questions()) == 1
    assert by_light(dialogue, staff="cy,lind, mara").open_questions() == []
    with pytest.warns(InputWarning, match="no speaker 'Kim'"):
        assert by_light(dialogue, staff=["Lind, Mara", "Kim"]).open_questions() == []
    with pytest.raises(InputError, match="Give --staff one such as 'Lind, Mara'"):
        by_light(dialogue, staff="mara")


def test_helpers_are_those_who_mostly_answer_and_totals_come_first():
    lines = []
    for asker in ("ann", "cy", "dee"):
        lines += [(asker, ASK[1], None), ("bob", ANSWER[1], len(lines))]
    lines += [("dee", "thank you!", 5), ("eve", "hello", None), ("bob", "which version do you use now?", 7)]
    found = by_light(
        timed(linked(*lines), *(f"2024-03-14 10:{minute:02}" for minute in (0, 1, 2, 4, 5, 9, 10, 11, 12)))
    )
    assert found.open_questions() == []
    assert found.totals().to_frame().iloc[0].tolist() == ["bob", 0, 3, 1, 120, True]
    assert found.render(show="people").splitlines()[1].split() == ["bob", "0", "3", "1", "0:02:00", "helper"]
    assert found.render("csv", "people").startswith("speaker,to,replies,median_seconds")


def test_a_slack_thread_answers_the_questions_within_it():
    lines = [("a", "we ship today", None), ("b", "who deployed the site?", 0), ("c", "Kim did it", 0)]
    dialogue = linked(*lines, ("a", "and why was nobody told about it?", 0))
    assert [question.index for question in by_light(dialogue).open_questions()] == [1, 3]
    units = tuple(replace(unit, source_id=f"171040680{n}.000100") for n, unit in enumerate(dialogue.units))
    slack = by_light(replace(dialogue, units=units, links=tuple(replace(k, origin="file") for k in dialogue.links)))
    assert [question.index for question in slack.open_questions()] == [3]
    assert [(row.speaker, row.to) for row in slack.people()] == [("b", "a"), ("c", "b"), ("a", "c")]


def test_an_open_question_has_its_age_and_address():
    units = Unit(*ASK[:2], "2024-03-11 09:00", "71"), Unit("bob", "lol", "2024-03-14 09:00", "72")
    found = by_light(Dialogue("a", "chat", units, (), url_template="https://chat.example/c/{id}"))
    (row,) = map(json.loads, found.render("jsonl", "open_questions").splitlines())
    assert (row["age_seconds"], row["url"], row["thread_id"]) == (3 * 86_400, "https://chat.example/c/71", found[0].id)
    assert f"unanswered, 3 days old, {row['certainty']:.0%} sure" in found.render(show="open_questions")
    assert "[link](https://chat.example/c/71)" in found.render("markdown", "open_questions")


def test_answers_come_best_first_and_keep_their_code():
    code = "# Run `a<b` first:\n```sh\nmount -a  # <all>\n\n\tsync\n```\n1. done ``` <b>"
    lines = [ASK, ("cy", "let me check", 0), ("bob", code, 0), ("ann", "thanks, that worked", 2)]
    found = by_light(linked(*lines))
    (row,) = map(json.loads, found.render("jsonl", "answers").splitlines())
    assert [row["question"]["index"], *(m["index"] for m in row["answers"]), row["confirmation"]["index"]] == [
        0,
        2,
        1,
        3,
    ]
    markdown = found.render("markdown", "answers")
    assert "## how do I mount a usb drive on boot?" in markdown
    assert (
        "\\# Run `a<b` first:\n\n```sh\nmount -a  # <all>\n\n\tsync\n```\n\n1\\. done \\`\\`\\` \\<b\\>\n" in markdown
    )
    rows = list(csv.DictReader(io.StringIO(found.render("csv", "answers"))))
    assert [(row["rank"], row["answer_speaker"]) for row in rows] == [("1", "bob"), ("2", "cy")]


def test_the_index_has_a_title_from_the_threads_own_words():
    text = "Hi all, @bob sorry to bother you again today. How do I mount a usb drive on boot in Debian? It is ext4."
    found = by_light(timed(linked(("ann", text, None), ANSWER), "2024-03-14 09:00", "2024-03-14 09:05"))
    assert json.loads(found.render("jsonl", "index")) == {
        "dialogue": "chat/a",
        "thread": 0,
        "title": "How do I mount a usb drive on boot in Debian?",
        "status": FOR_ASKER,
        "people": ["ann", "bob"],
        "messages": 2,
        "first_at": "2024-03-14T09:00:00",
        "last_at": "2024-03-14T09:05:00",
        "id": found[0].id,
        "url": None,
    }
    assert f"[{FOR_ASKER}] How do I mount" in repr(found).splitlines()[0]


@pytest.mark.parametrize("view", ["index", "open_questions", "answers", "people", "topics"])
def test_a_views_frame_is_its_csv_also_when_it_is_empty(view):
    for lines in ([ASK, ANSWER, ("cy", "where is my parcel now?", None)], [("a", "", None), ("b", "", None)]):
        found = by_light(linked(*lines))
        frame = getattr(found, view)().to_frame()
        header, *rows = csv.reader(io.StringIO(found.render("csv", view)))
        assert (list(frame.columns), len(frame)) == (header, len(rows))
        assert found.render("text", view) and found.render("markdown", view)
    assert list(found.to_frame()["asks"]) == [False, False]


def test_since_counts_back_from_the_last_message_and_says_so(caplog):
    times = ["2020-03-01 09:00", "2020-03-07 09:00", "2020-03-14 09:00"]
    dialogue = timed(linked(*((name, "hello", None) for name in "abc")), *times)
    for since, people in (("7d", "bc"), ("2 weeks", "abc"), ("167h", "c")):
        assert "".join(thread.people[0] for thread in by_light(dialogue, since=since)) == people
    assert "--since 7d counts back from the last message, of 2020-03-14 09:00" in caplog.text
    assert len(by_light(dialogue, since="7d", until="2020-03-10")) == 1
