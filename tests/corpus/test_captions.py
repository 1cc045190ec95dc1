import re

import pytest

from jaxdisc import InputError, InputWarning
from tests.support.cafe import TURNS, sample, turns

VTT, SRT = sample("captions.vtt"), sample("captions.srt")


def cues(*texts):
    return "WEBVTT\n\n" + "".join(f"00:0{n}.000 --> 00:0{n}.900\n{text}\n\n" for n, text in enumerate(texts))


@pytest.mark.parametrize(
    "data",
    [
        VTT.replace("WEBVTT\n", "WEBVTT - A title\nKind: captions\n\nSTYLE\n::cue { color: red }\n"),
        "WEBVTT\n\n" + re.sub(r"(\d),(\d)", r"\1.\2", SRT),
        SRT.replace("\n\n", "\n"),
        SRT.replace("\n", "\n\n"),
        re.sub(r"(?m)^\d\n", "", SRT),
        SRT.replace("Al:", "{\\an8}- <font color='red'>Al:</font>"),
    ],
    ids=range(6),
)
def test_captions_as_programs_write_them(read, data):
    (dialogue,) = read(data)
    assert turns(dialogue) == TURNS
    assert [(unit.source_id, unit.time) for unit in dialogue.units[::3]] == [
        ("1", "00:00:01.000"),
        ("4", "00:10:00.000"),
    ]


def test_speakers_change_within_a_cue_and_carry_over_to_the_next(read):
    found = read(cues("<v Al>a &lt;b&gt;</v> <v Kim>note: b", "c?x=1&copy=2"))
    assert turns(found[0]) == [("Al", "a <b>"), ("Kim", "note: b"), ("Kim", "c?x=1&copy=2")]


def test_captions_without_names_are_said(read):
    with pytest.warns(InputWarning, match="found no speaker for 2 captions"):
        assert turns(read(cues("- hi\n- hello"))[0]) == [("unknown", "hi"), ("unknown", "hello")]


def test_rolling_captions_are_read_once(read):
    found = read(cues(" \nAl: one<00:00:00.500><c> two</c>", "Al: one two\n ", "Al: one two\nthree"))
    assert turns(found[0]) == [("Al", "one two"), ("Al", "three")]


@pytest.mark.parametrize(("data", "line"), [(VTT.replace("00:04.000", "soon"), 10), (SRT.replace(":04,000", ":x"), 7)])
def test_a_broken_cue_is_counted(read, data, line):
    with pytest.warns(InputWarning, match=rf"skipped 1 line in no cue with sound times \(line {line}\)"):
        assert turns(read(data)[0]) == [TURNS[0], *TURNS[2:]]


def test_no_captions(read):
    with pytest.raises(InputError, match=r"a\.srt is no WebVTT or SRT"):
        read("hello\n", "a.srt")


@pytest.mark.parametrize("after", ["next\n", "NOTE a remark\non two lines\n\n", "7\n"])
def test_what_follows_an_empty_cue_is_no_speech(read, after):
    data = cues("<v Al>a", "", "<v Kim>b").replace("00:02.000", f"{after}00:02.000")
    assert turns(read(data)[0]) == [("Al", "a"), ("Kim", "b")]


@pytest.mark.parametrize(
    "odd",
    ["[Music] la", "(door slams) so", "[APPLAUSE]", "[Door slams] oh", "Remember: no", "Listen: No", "Bad news: No"],
)
def test_a_sound_or_a_phrase_is_no_speaker(read, odd):
    with pytest.warns(InputWarning):
        assert turns(read(cues("Hi.", odd, "Yes.", "No."))[0])[1:3] == [("unknown", odd), ("unknown", "Yes.")]


@pytest.mark.parametrize("name", ["{}: ", "- [{}] ", "({})\n"])
def test_names_only_where_the_speaker_changes(read, name):
    data = cues(name.format("Al") + "A", "b", "[Music] c", name.format("Kim King") + "D", "e", "f", "g")
    assert [name for name, _ in turns(read(data)[0])] == ["Al"] * 3 + ["Kim King"] * 4


def test_files_that_were_joined_keep_their_order(read):
    assert turns(read(SRT + "\n" + SRT)[0]) == TURNS * 2
