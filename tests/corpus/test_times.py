"""Each file's times are read once, into `at`. The oracle is a real moment, written in each way."""

import random
from datetime import datetime, timedelta, timezone
from itertools import pairwise

import pytest

from jaxdisc import Dialogue, InputError, InputFormat, InputWarning, Unit, read_corpus
from jaxdisc.corpus.times import Clock, check_waits, pause, timeline, with_times, within, written_time
from tests.support.cafe import texts

ZONE = timezone(timedelta(hours=-5, minutes=-30))
FORMS = [
    "%Y-%m-%dT%H:%M:%S%z",
    "%Y-%m-%d %H:%M:%S",
    "%Y/%m/%d %H:%M",
    "%d/%m/%Y, %H:%M",
    "%m/%d/%y %I:%M:%S %p",
    "%d.%m.%y, %H.%M",
    "%H:%M, %d/%m/%Y",
    "%d/%m/%Y %H:%M:%S %z",
    "%a %b %d %H:%M:%S %z %Y",
    "%a, %d %b %Y %H:%M:%S %z",
    "%A, %B %d, %Y at %I:%M %p",
    "%Y年%m月%d日 %H:%M",
]
WITHOUT_YEAR = ["%d/%m, %H:%M", "%m/%d, %I:%M %p", "%b %d %H:%M", "%H:%M", "%I:%M %p", "%I:%M", "%H:%M:%S"]


def table(*times):
    return "speaker\ttext\ttime\n" + "".join(f"A\t{number}\t{time}\n" for number, time in enumerate(times))


def ats(dialogues):
    return [unit.at for dialogue in dialogues for unit in dialogue.units]


def moments(seed):
    rng = random.Random(seed)
    found = [datetime(2023, 12, 31, rng.randrange(8, 24), tzinfo=ZONE)]
    for _ in range(60):
        found.append(found[-1] + timedelta(seconds=rng.choice([0, 5, 70, 900, 9_000])))
    return found


@pytest.mark.parametrize("form", FORMS + WITHOUT_YEAR)
def test_moments_come_back_from_any_form(read, form):
    for seed in range(3):
        real = [moment if "%S" in form else moment.replace(second=0) for moment in moments(seed)]
        waits = [(b - a).total_seconds() for a, b in pairwise(real)]
        times = [moment.strftime(form) for moment in real]
        (dialogue,) = read(table(*times))
        assert [unit.time for unit in dialogue.units] == times
        assert [pause(a, b) for a, b in pairwise(ats([dialogue]))] == waits
        assert [b - a for a, b in pairwise(timeline(dialogue.units))] == waits
        if form in FORMS:
            wanted = [moment if "%z" in form else moment.replace(tzinfo=None) for moment in real]
            assert [str(datetime.fromisoformat(at)) for at in ats([dialogue])] == list(map(str, wanted))
        assert list(map(Clock().read, times)) == ats([dialogue])
        with pytest.warns(InputWarning, match="newest message first"):
            assert ats(read(table(*times[::-1]))) == ats([dialogue])


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Mara  0:12\nhi\n\nTobi  0:23\nho\n\nMara  1:02:03\nbye\n", [12, 23, 3723]),
        ("Mara (00:14):\nhi\n\nTobi (01:02):\nho\n", [14, 62]),
        ("Mara  12:40\nhi\n\nTobi  13:05\nho\n\nTranscribed by https://otter.ai\n", [760, 785]),
        ("[00:01.20 - 00:03.25] a: hi\n[00:04.80 - 00:06.25] b: ho\n", [1.2, 4.8]),
        ("[23:50] A: hi\n[24:10] B: ho\n", [1430, 1450]),
        ("[23:50] A: hi\n[0:10] B: ho\n", ["23:50", "00:10"]),
        ("[00:03] <a> hi\n[00:04] <b> ho\n", ["00:03", "00:04"]),
        ("[12:59] <a> hi\n[01:00] <b> ho\n", ["12:59", "13:00"]),
        ("1\n01:00:01,500 --> 01:00:02,000\nAnn: hi\n", [3601.5]),
        ("begin_offset_ms,speaker,text\n9500,A,hi\n", [9.5]),
        (table(1710406800, 1710406800500), ["2024-03-14T09:00:00+00:00", "2024-03-14T09:00:00.500+00:00"]),
        (table("14. März 2024 9:05", "15 de marzo de 2024, 9:05"), ["2024-03-14T09:05:00", "2024-03-15T09:05:00"]),
        (table("3/14/2024 11:50 PM EDT", "12:10 AM"), ["2024-03-14T23:50:00-04:00", "2024-03-15T00:10:00"]),
        (table("31/12, 10:00", "29/02, 10:00"), ["1903-12-31T10:00:00", "1904-02-29T10:00:00"]),
        (table("9:00 AM", "lunch"), ["09:00", None]),
    ],
    ids=range(15),
)
@pytest.mark.filterwarnings("ignore:.*program's own")
def test_what_a_file_settles(read, text, wanted):
    (dialogue,) = read(text)
    assert ats([dialogue]) == wanted
    check_waits(pairwise(dialogue.units), "chat")  # which would warn


def test_one_date_settles_all_dialogues_of_its_file(read):
    found = read("dialogue,speaker,text,time\na,A,x,01/02/2024 9:00\nb,A,y,01/13/2024 9:00\n")
    assert ats(found) == ["2024-01-02T09:00:00", "2024-01-13T09:00:00"]


def test_the_order_that_is_given_governs_even_a_records_own_reading(read):
    (dialogue,) = read(table("01/02/24 10:30"))
    assert ats(read_corpus(dialogue)) == ["2024-02-01T10:30:00"]
    assert ats(read_corpus(dialogue, input_format=InputFormat(time_order="month-day"))) == ["2024-01-02T10:30:00"]
    assert ats(read(table("0:12"), time_order="hour-minute")) == ["00:12"]
    with pytest.raises(InputError, match="'12/31/23 9:00' is no time that fits --time-order day-month"):
        read(table("12/31/23 9:00"), time_order="day-month")


def test_a_doubt_is_said_only_where_it_matters(read):
    units = read(table("01/02/24 10:30", "01/02/24 10:40"))[0].units
    check_waits([units], "chat")
    assert within(units, "2024-01-01", None, "chat") == [True, True]
    with pytest.warns(InputWarning, match="'01/02/24 10:30' can be read in two ways.*--time-order day-month or"):
        within(units, "2024-01-15", None, "chat")
    with pytest.warns(InputWarning, match="different waits.*--time-order hour-minute or minute-second"):
        check_waits([read(table("10:30", "10:41"))[0].units], "chat")
    check_waits([read(table("10:30", "10:41"), time_order="hour-minute")[0].units], "chat")


@pytest.mark.parametrize(
    ("times", "since", "until", "inside"),
    [
        (("23:50", "23:56", "00:10"), "23:55", None, "011"),
        (("23:50", "23:56", "00:10", "00:20"), "00:05", "00:10", "0010"),
        (("23:50", "23:56", "00:10"), "22:00", "23:56", "110"),
        (("11:50 PM", "11:56 PM"), "23:55", "00:10", "01"),
        (("9:00 AM", "10:00 AM"), "23:00", None, "00"),
        (("12:50", "12:59", "01:05"), "01:00", None, "001"),
        (("0:12", "1:20", "1:40"), "1:30", None, "001"),
        ((12, 80, 100), None, "1:30", "110"),
        ((12, 5_000, 6_000), "1:30", None, "001"),
        (("2024-03-14T23:30-05:00", "2024-03-15T00:30-05:00"), "2024-03-15", None, "01"),
        (("14/03/2024 23:30 -0500", "15/03/2024 00:30 -0500"), "2024-03-15T04:00Z", "2024-03-14", "10"),
        (("30/12, 10:00", "31/12, 10:00", "02/01, 10:00"), "2023-12-31", "2024-01-01", "010"),
        (("2024-03-14 09:00", "", "2024-03-15 09:00"), None, "2024-03-14", "110"),
    ],
)
def test_spans(read, times, since, until, inside):
    assert within(read(table(*times))[0].units, since, until, "chat") == [mark == "1" for mark in inside]


@pytest.mark.parametrize(
    "times",
    [
        ("14/03/2024 18:30 -0500", "14/03/2024 23:30 -0500", "15/03/2024 00:30 -0500"),
        ("22:30", "23:59", "00:01"),
        ("13/01, 10:00", "13/01, 10:02", "17/01, 10:05"),
    ],
)
def test_a_day_is_the_files_own(read, times):
    assert texts(read(table(*times), cut="day")) == [["0", "1"], ["2"]]


def test_a_later_date_corrects_the_clocks_last_reading():
    clock = Clock()
    clock.read("01/12/24 23:59")
    assert (clock.read("01/13/24 00:01"), clock.before) == ("2024-01-13T00:01:00", "2024-01-12T23:59:00")


def test_dialogues_that_no_reader_made():
    dialogue = with_times(Dialogue("a", "b", (Unit("A", "x", 1710406800), Unit("B", "y"))))
    assert ats([dialogue]) == ["2024-03-14T09:00:00+00:00", None] and with_times(dialogue) is dialogue
    assert list(map(written_time, [*dialogue.units, Unit("A", "x", 75.5)])) == ["2024-03-14 09:00:00", "", "0:01:15"]


def test_any_time_is_read_or_left_alone():
    rng = random.Random(0)
    pieces = [*"0129:/.-, T+Z", "12", "31", "00", "9999", "2024", "29/02", "10:30", "PM", "Mar", "2024-03-14", "²", "٣"]
    read = 0
    for _ in range(3_000):
        times = [rng.choice([None, -1e300, 1e30, "".join(rng.choices(pieces, k=rng.randint(1, 5)))]) for _ in "ab"]
        times += ["".join(rng.choices(pieces, k=rng.randint(1, 5))) for _ in "ab"]
        units = with_times(Dialogue("a", "b", tuple(Unit("A", "x", time) for time in times))).units
        clock = Clock()
        assert all(pause(clock.read(time), clock.before) >= 0 for time in times)
        assert len(timeline(units)) == len(units)
        read += sum(unit.at is not None for unit in units)
    assert read > 1_000


def test_an_at_that_a_spreadsheet_rewrote_is_read_again(read):
    rows = "a,0,,A,x,,9:59 AM,9:59\na,1,,A,y,,10:00 AM,10:00\n"
    assert ats(read("dialogue,unit,source_id,speaker,text,parent,time,at\n" + rows)) == ["09:59", "10:00"]


@pytest.mark.parametrize("order", ["hour-minute", "minute-second"])
@pytest.mark.parametrize("form", ["{}:{:02}", "{:02}:{:02}:07", "{}:{:02}:30.5", "{}:{:02} PM", "13/01 {}:{:02}"])
def test_a_whole_log_is_read_as_one_time_after_another(form, order):
    rng = random.Random(form)
    times = [form.format(hour, rng.randrange(60)) for hour in rng.choices(range(9, 13), k=40) for _ in range(3)]
    dialogue = Dialogue("a", "b", tuple(Unit("A", "x", time) for time in times))
    assert ats(read_corpus(dialogue, input_format=InputFormat(time_order=order))) == list(map(Clock(order).read, times))
