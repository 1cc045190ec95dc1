"""Where a file's links come from, whose parents it knows, and in which order its messages stand."""

import pytest

from jaxdisc import Dialogue, InputError, InputFormat, InputWarning, Link, Unit, read_corpus, render, to_frame
from jaxdisc.corpus.links import flat_threads
from tests.support.cafe import FOLDER, pairs, texts

UNITS = tuple(Unit("AB"[n % 2], f"Text {n}. More.", f"01/02/24 10:0{n}", None, f"2024-01-02T10:0{n}") for n in range(6))
DIALOGUES = [
    Dialogue("partly", "dev", UNITS, (Link(0, 1), Link(1, 4, origin="file")), (1, 2, 4)),
    Dialogue("mixed", "dev", UNITS, (Link(0, 1, confidence=0.5), Link(1, 2, origin="guess"), Link(0, 3)), (3, 5)),
    Dialogue("parsed", "dev", UNITS, (), ()),
    Dialogue("starts", "dev", UNITS, ()),
    Dialogue("unlabelled", "dev", UNITS),
]


def table(*parents):
    return "id,speaker,text,reply_to\n" + "".join(f"{n},A,{n},{parent}\n" for n, parent in enumerate(parents, 1))


def mail(id, minute, *references):
    date = "" if minute is None else f"Date: Thu, 14 Mar 2024 09:{minute:02}:00 +0000\n"
    refers = f"References: {' '.join(f'<{other}>' for other in references)}\n" if references else ""
    return f"From a@b.c Thu Mar 14 09:00:00 2024\nFrom: a@b.c\nMessage-ID: <{id}>\n{date}{refers}\n{id}\n\n"


def facts(dialogue):
    links = sorted((link.parent, link.dependent, link.origin) for link in dialogue.links or ())
    return links, dialogue.labelled_units, [unit.at for unit in dialogue.units]


@pytest.mark.parametrize("none", ["", "0", "-1", "null", "None", "NaN"])
def test_no_reply_is_unknown_at_any_share(read, none):
    (dialogue,) = read(table(none, 1, 2, none, 4, 5))
    assert dialogue.labelled_units == {1, 2, 4, 5} and {link.origin for link in dialogue.links} == {"file"}


def test_a_person_marks_a_start_as_root(read):
    (dialogue,) = read(table("root", 1, "Root", "", 3))
    assert dialogue.labelled_units == {0, 1, 2, 4} and {link.origin for link in dialogue.links} == {"label"}


def test_each_sample_says_where_its_links_came_from():
    found = {path.name: read_corpus(path)[0] for path in [*FOLDER.glob("*.ascii.txt"), FOLDER / "slack"]}
    assert [{link.origin for link in dialogue.links} for dialogue in found.values()] == [{"label"}, {"file"}]
    assert [flat_threads(dialogue) for dialogue in found.values()] == [[], [[1, 2]]]


def test_a_mail_that_answers_none_starts_a_thread(read):
    assert read(mail("a", 0) + mail("b", 1))[0].labelled_units == {0, 1}
    assert texts(read(mail("a", 0) + mail("b", 1), cut="thread")) == [["a"], ["b"]]
    (dialogue,) = read(mail("a", 0) + mail("b", 1, "lost") + mail("c", 2, "lost"))
    assert dialogue.labelled_units == {0, 1} and not dialogue.links


@pytest.mark.parametrize("minute", [1, None])
def test_a_mail_follows_its_parent_whatever_its_date(read, minute):
    (dialogue,) = read(mail("answer", minute, "question") + mail("other", 9) + mail("question", 5))
    assert texts([dialogue]) == [["question", "answer", "other"]] and pairs(dialogue) == [(0, 1)]


def test_rows_in_no_order_are_sorted(read):
    rows = [(4, "09:13", 3), (3, "09:07", 1), (1, "09:05", ""), (2, "09:06", "")]
    with pytest.warns(InputWarning, match="sorted 1 dialogue by time"):
        (dialogue,) = read("id,user,text,time,reply_to\n" + "".join(f"{n},A,{n},3/14/24 {t},{p}\n" for n, t, p in rows))
    assert texts([dialogue]) == [list("1234")] and pairs(dialogue) == [(0, 2), (2, 3)]


def test_a_slow_clock_moves_no_row(read):
    rows = [(n, f"2024-03-14 09:{10 + n - 5 * (n % 2):02}", n - 1 or "") for n in range(1, 9)]
    (dialogue,) = read("id,user,text,time,reply_to\n" + "".join(f"{n},A,{n},{t},{p}\n" for n, t, p in rows))
    assert texts([dialogue]) == [list("12345678")]


def test_without_times_replies_show_a_table_to_run_newest_first(read):
    with pytest.warns(InputWarning, match="newest message first"):
        assert texts(read("id,user,text,reply_to\n2,B,answer,1\n1,A,question,\n")) == [["question", "answer"]]
    assert pairs(read(table("", 3, ""))[0]) == [(2, 1)]


@pytest.mark.parametrize("format", ["jsonl", "csv", "conllu", "frame"])
def test_what_is_known_and_guessed_survives_a_round_trip(read, format):
    for dialogues in [DIALOGUES, *([dialogue] for dialogue in DIALOGUES)]:
        back = read_corpus(to_frame(dialogues)) if format == "frame" else read(render(dialogues, format))
        assert list(map(facts, back)) == list(map(facts, dialogues))


def test_an_origin_that_is_none_is_refused(read):
    with pytest.raises(InputError, match="line 2: the origin is 'me'"):
        read("dialogue,unit,source_id,speaker,text,parent,origin\na,0,,A,x,,me\n")


def test_sentences_and_cuts_keep_origins_and_times():
    (split,) = read_corpus(DIALOGUES[1], input_format=InputFormat(sentences=True))
    assert facts(split)[:2] == ([(1, 2, "guess"), (1, 6, "label"), (3, 4, "guess")], {6, 10})
    assert [unit.at for unit in split.units[::2]] == [unit.at for unit in UNITS]
    first, *others = read_corpus(DIALOGUES[1], input_format=InputFormat(cut="thread"))
    assert facts(first) == (facts(DIALOGUES[1])[0], {3}, [unit.at for unit in UNITS[:4]]) and len(others) == 2


def test_names_that_look_the_same_are_one_speaker(read):
    (dialogue,) = read("speaker,text\nZoë Li,a\nZoe\u0308\u00a0Li,b\n")
    assert [unit.speaker for unit in dialogue.units] == ["Zoë Li"] * 2


@pytest.mark.parametrize("options", [{}, {"gap": 0.5}, {"sentences": True}])
def test_bots_and_addresses_outlive_records_and_cuts(read, options):
    units = (Unit("A", "Hi.", "9:00 AM", "17.5", bot=True), Unit("B", "Yes.", "9:30 AM", "a/b"))
    dialogue = Dialogue("chat", "dev", units, url_template="https://example.org/{id}#{digits}")
    parts = read(render(Dialogue.from_record(dialogue.to_record()), "jsonl"), **options)
    assert [(unit.bot, part.url(unit)) for part in parts for unit in part.units] == [
        (True, "https://example.org/17.5#175"),
        (False, "https://example.org/a%2Fb#a%2Fb"),
    ]
    assert Dialogue("chat", "dev", units, url_template="javascript:{id}").url(units[0]) is None
