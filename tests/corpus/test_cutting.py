import pytest

from jaxdisc import InputError, InputFormat, InputWarning, Link, read_corpus
from tests.support.builders import dialogue
from tests.support.cafe import FOLDER, pairs, sample, texts


def sizes(dialogues):
    return [len(item.units) for item in dialogues]


def timed(*times):
    return "speaker;time;text\n" + "".join(f"A;{time};x\n" for time in times)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("transcript.txt", {"cut": "blank"}),
        ("whatsapp.txt", {"cut": "day"}),
        ("whatsapp.txt", {"gap": 30}),
        ("captions.vtt", {"gap": 5}),
        ("slack", {"cut": ["thread"]}),
        ("slack", {"cut": "day"}),
    ],
)
def test_cuts(name, options):
    (whole,), parts = read_corpus(FOLDER / name), read_corpus(FOLDER / name, input_format=InputFormat(**options))
    assert [part.units for part in parts] == [whole.units[:3], whole.units[3:]]
    assert [(part.id, part.links) for part in parts] == [(f"{whole.id}-1", whole.links), (f"{whole.id}-2", None)]


def test_threads_that_interleave_come_apart_with_their_links():
    whole = dialogue(units=list("abcdef"), links=[(0, 2), (1, 4), (2, 5)])
    parts = read_corpus(whole, input_format=InputFormat(cut="thread"))
    assert texts(parts) == [["a", "c", "f"], ["b", "e"], ["d"]]
    assert list(map(pairs, parts)) == [[(0, 1), (1, 2)], [(0, 1)], []]


def test_a_link_across_a_cut_is_counted_and_leaves_no_false_root(read):
    with pytest.warns(InputWarning, match="dropped 1 link across a cut"):
        _, second = read("id,speaker,text,reply_to\n1,A,a,\n\n2,B,b,\n3,A,c,1\n4,B,d,2\n", cut="blank")
    assert (pairs(second), second.labelled) == ([(0, 2)], (2,))


@pytest.mark.parametrize(
    "times",
    [
        (0, 59.5, 700),
        (1710406800, 1710406860, 1710409000),
        (1710406800000, 1710406860000, 1710409000000),
        ("2024-03-14T09:00Z", "2024-03-14T10:01+01:00", "2024-03-14T09:30Z"),
        ("14 March 2024 9:00", "14 March 2024 9:01", "14 March 2024 9:30"),
        ("3/14/24 11:59 AM", "3/14/24 12:01 PM", "3/14/24 1:00 PM"),
        ("23:59:00", "00:01:00", "00:30:00"),
        ("29:00", "30:00", "50:00"),
    ],
)
def test_times_of_many_forms(read, times):
    assert sizes(read(timed(*times), gap=10)) == [2, 1]


@pytest.mark.parametrize(
    ("times", "together", "apart"),
    [
        (("1/2/24 23:59", "2/2/24 00:01"), "day-month", "month-day"),
        (("01:00", "02:00"), "minute-second", "hour-minute"),
    ],
)
def test_an_ambiguous_time_is_refused_only_where_it_matters(read, times, together, apart):
    with pytest.raises(InputError, match=f"'({'|'.join(times)})' can be read in two ways.*--time-order"):
        read(timed(*times), gap=10)
    assert [len(read(timed(*times), gap=10, time_order=order)) for order in (together, apart)] == [1, 2]
    assert len(read(timed(*times), gap=0.5)) == 2


def test_a_time_that_is_none(read):
    with pytest.raises(InputError, match="'lunch' is no time"):
        read(timed("9:00", "lunch"), gap=10)


@pytest.mark.parametrize(("cut", "lacks"), [("thread", "thread"), ("day", "time"), ("blank", "blank line")])
def test_a_cut_that_finds_nothing_is_said(read, cut, lacks):
    with pytest.warns(InputWarning, match=f"found no {lacks} to cut"):
        assert sizes(read("A: a\nB: b\n", cut=cut)) == [2]


def test_sentences_keep_their_source_and_the_links(read):
    table = "id,speaker,text,reply_to\nm1,A,Hi all. Is Mr. Li in?,\nm2,B,He left at 3.30 today. Sorry!,m1\n"
    (split,) = read(table, sentences=True)
    assert texts([split]) == [["Hi all.", "Is Mr. Li in?", "He left at 3.30 today.", "Sorry!"]]
    assert [unit.source_id for unit in split.units] == ["m1", "m1", "m2", "m2"]
    assert (split.links, split.labelled) == ((Link(1, 2),), (0, 2))


def test_sentences_in_other_scripts_and_on_lines_of_their_own(read):
    assert texts(read("甲: 你好。再见。\n", sentences=True, language="zh")) == [["你好。", "再见。"]]
    assert sizes(read(sample("whatsapp.txt"), sentences=True)) == [5]


@pytest.mark.parametrize(
    ("header", "cells", "time"),
    [
        ("Start (ms)", "1500", 1.5),
        ("timestamp_ms", "1710406800000", 1710406800000),
        ("start_ms", "1.500", 1.5),
        ("start_ms", "1,500 ms", 1.5),
        ("start", "1500", 1500),
        ("Date", "45.365,375", "2024-03-14 09:00:00"),
        ("Date", "45365,375", "2024-03-14 09:00:00"),
        ("DateTime", "45365.375", "2024-03-14 09:00:00"),
        ("Date;Time", "45365;0.375", "2024-03-14 09:00:00"),
        ("Date;Time", "45365;9:00", "2024-03-14 9:00"),
        ("Date;Time", "14.03.2024;09.00.30", "14.03.2024 09:00:30"),
        ("Time", "09.00.30", "09:00:30"),
        ("Time", "14.03.24", "14.03.24"),
    ],
)
def test_a_columns_name_gives_the_unit_of_its_numbers(read, header, cells, time):
    assert read(f"speaker;text;{header}\nA;x;{cells}\n")[0].units[0].time == time


def test_seconds_that_make_no_sense_are_said(read):
    with pytest.warns(InputWarning, match="took the times for seconds.*call their column start_ms"):
        assert read(timed(3_000, 14_240, 31_480))[0].units[0].time == 3_000


def test_a_spreadsheets_days_are_known_under_any_name(read):
    assert read(timed(45365.375, 45365.3755, 45365.63))[0].units[0].at == "2024-03-14T09:00:00"
