import pytest

from jaxdisc import InputError, InputWarning
from tests.support.cafe import TURNS, sample, turns


@pytest.mark.parametrize(
    ("layout", "time"),
    [
        ("{name}:{text}\n", None),
        ("  {name} :\t{text}\n\n\n", None),
        ("**{name}:** {text}\n", None),
        ("- {name}\uff1a{text}\n", None),
        ("{name}:\n{text}\n", None),
        ("[10:3{n}] {name}: {text}\n", "10:30"),
        ("10:3{n} PM - {name}: {text}\n", "10:30 PM"),
        ("{name} (00:01:0{n}): {text}\n", "00:01:00"),
        ("{name}: [00:0{n}] {text}\n", "00:00"),
        ("2024-03-14T09:0{n}:00Z {name}: {text}\n", "2024-03-14T09:00:00Z"),
        ("[2024-03-14 09:0{n}] {name}: {text}\n", "2024-03-14 09:00"),
        ("14/03/2024 09:0{n} {name}: {text}\n", "14/03/2024 09:00"),
        ("{name}  0:0{n}\n{text}\n\n", "0:00"),
        ("00:00:0{n}\n{name}: {text}\n", "00:00:00"),
        ("09:00:0{n} From {name} to Everyone:\n\t{text}\n", "09:00:00"),
    ],
)
def test_layouts(read, layout, time):
    (dialogue,) = read("".join(layout.format(name=name, text=text, n=n) for n, (name, text) in enumerate(TURNS)))
    assert turns(dialogue) == TURNS and dialogue.units[0].time == time


def test_units_name_their_lines_and_wrapping_is_said(read, caplog):
    assert [unit.source_id for unit in read(sample("transcript.txt"))[0].units] == ["1", "2", "3", "6"]
    assert "joined 1 line without a name to the turn above (line 4)" in caplog.text


@pytest.mark.parametrize("title", ["Weekly call\nDate: 14 March\nAttendees: Zoë, Al", "Phoenix: a call\n=====\nMarch"])
def test_a_title_is_skipped_and_counted(read, title):
    with pytest.warns(InputWarning, match=r"skipped 3 lines above the first turn \(line 1, line 2, line 3\)"):
        assert turns(read(title + "\n\n" + sample("transcript.txt"))[0]) == TURNS


@pytest.mark.parametrize("line", ["https://example.org/a", "at 10:30 sharp", "fine :) really"])
def test_colons_of_other_kinds_start_no_turn(read, line):
    assert turns(read(f"Al: see\n{line}\nKim: ok\n")[0]) == [("Al", f"see {line}"), ("Kim", "ok")]


def test_a_doubtful_name_is_said_and_the_speakers_settle_it(read):
    text = "Al: listen\nthe thing is: no\nKim: ok\nWarning: hot\n"
    with pytest.warns(InputWarning, match=r"no name in 2 lines \(line 2, line 4\). --speakers"):
        assert [name for name, _ in turns(read(text)[0])] == ["Al", "Kim"]
    assert [name for name, _ in turns(read(text, speakers="al, Kim,Warning")[0])] == ["Al", "Kim", "Warning"]


def test_an_empty_turn_is_skipped_and_counted(read):
    with pytest.warns(InputWarning, match=r"skipped 1 message without text \(line 2\)"):
        assert turns(read("Al: hi\nKim:\nAl: hello?\n")[0]) == [("Al", "hi"), ("Al", "hello?")]


def test_two_spellings_of_a_name_are_said(read):
    with pytest.warns(InputWarning, match="kept 1 speaker apart from one of nearly that name"):
        read("Zoë: a\nZoe\u0308: b\nAl: c\nAL: d\n")


@pytest.mark.parametrize(
    "name", ["Li, Kim", "Kim (she/her) | Acme", "Dr. Kim O'Neil", "SPEAKER_01", "+44 20 7946 0000"]
)
def test_names(read, name):
    assert turns(read(f"Al: a\n{name}: b\nAl: c\n")[0])[1] == (name, "b")


def test_prose_is_refused(read):
    with pytest.raises(InputError, match=r"chat\.txt is in no format that is known.*--input-format"):
        read("Once upon a time\nthere was a café.\n")
    with pytest.raises(InputError, match="has no line like 'Ann: hello'"):
        read("Once upon a time\n", name="transcript")


@pytest.mark.parametrize(
    "closing",
    [
        "Al hat die Transkription gestoppt",
        "Al a arrêté la transcription",
        "Meeting ended after 01:13:35 👋",
        "### Transcription ended after 00:30:59\n\n*Diese Datei wurde vom Computer erstellt.*",
    ],
)
def test_a_programs_closing_lines_are_no_speech(read, closing):
    with pytest.warns(InputWarning, match="of the program's own"):
        assert turns(read(f"{sample('transcript.txt')}\n{closing}\n")[0]) == TURNS


def test_advice_names_no_option_that_was_given(read):
    with pytest.warns(InputWarning, match=r"above the first turn \(line 1\)\.$"):
        read("A title\nAl: hi\n", speakers="Al")
    with pytest.raises(InputError, match=r"no line like 'Kim: hello'\. Check how the names are spelt"):
        read("Al: hi\n", speakers="Kim")
