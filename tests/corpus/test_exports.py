"""Slack, WhatsApp and lists of messages."""

import json

import pytest

from jaxdisc import InputError, InputWarning, read_corpus
from tests.support.cafe import FOLDER, TURNS, files_in, pairs, sample, texts, turns, write_zip

MESSAGES = [{"role": name, "content": text} for name, text in TURNS]


def slack(tmp_path, *messages):
    day = [{"type": "message", "user": "U1", "ts": f"171050000{n}.1"} | fields for n, fields in enumerate(messages)]
    files = files_in(FOLDER / "slack") | {"random/2024-03-15.json": json.dumps(day)}
    return read_corpus(write_zip(tmp_path / "export.zip", files))[1]


@pytest.mark.parametrize("prefix", ["", "My export/"])
def test_slacks_zip_as_downloaded_or_packed_again(tmp_path, prefix):
    files = files_in(FOLDER / "slack", prefix) | {"__MACOSX/._users.json": b"\0"}
    (dialogue,) = read_corpus(write_zip(tmp_path / "export.zip", files))
    assert (dialogue.id, turns(dialogue), dialogue.labelled) == ("general", TURNS, (1, 2))
    assert (dialogue.units[1].time, dialogue.units[1].source_id) == (1710406860.0002, "1710406860.000200")


def test_one_channel_or_day_of_slack_finds_the_names():
    assert turns(read_corpus(FOLDER / "slack/general")[0]) == TURNS
    assert turns(read_corpus(FOLDER / "slack/general/2024-03-14.json")[0]) == TURNS[:3]


def test_slacks_markup_and_other_writers(tmp_path):
    text = "<@U2> <@U9|bo> <#C1> <!here> <!subteam^S1|@ops> <https://example.org|a page> &lt;@U2&gt; &amp;lt; <b>"
    guest, bot = {"user": "U8", "user_profile": {"real_name": "Gil"}}, {"user": None, "username": "ci"}
    dialogue = slack(tmp_path, {"text": text}, guest | {"text": "hi"}, bot | {"subtype": "bot_message", "text": "red"})
    assert turns(dialogue) == [
        ("Zoë", "@Al @bo #general @here @ops a page <@U2> &lt; <b>"),
        ("Gil", "hi"),
        ("ci", "red"),
    ]


def test_slacks_notices_are_counted_and_a_thread_outlives_its_first_message(tmp_path):
    deleted = {"subtype": "tombstone", "user": "USLACKBOT", "text": "This message was deleted."}
    replies = [{"text": text, "thread_ts": "1710500001.1"} for text in "abc"]
    with pytest.warns(InputWarning, match="skipped 2 notices"):
        dialogue = slack(tmp_path, {"subtype": "channel_join", "text": "joined"}, deleted, *replies)
    assert texts([dialogue]) == [["a", "b", "c"]] and pairs(dialogue) == [(0, 1), (0, 2)]


def test_a_thread_under_a_picture_keeps_its_root(tmp_path):
    assert pairs(slack(tmp_path, {"text": ""}, {"text": "nice", "thread_ts": "1710500000.1"})) == [(0, 1)]


def test_a_broken_day_is_named(tmp_path):
    with pytest.raises(InputError, match=r'export\.zip/random/2024-03-15\.json, record 1: "ts" is "noon"'):
        slack(tmp_path, {"ts": "noon"})


@pytest.mark.parametrize(
    "start",
    [
        "3/14/24, 9:0{n}\u202fAM - ",
        "[14.03.24, 09:0{n}:10] ",
        "\u200e[2024-03-14, 9:0{n}:10 a.\xa0m.] ~\u202f",
        "[14.3.2024 klo 9.0{n}.10] ",
        "14/03/2024,\xa009:0{n}\xa0-\xa0",
        "14/03/2024 à 09:0{n} - ",
        "2024/3/14 上午9:0{n} - ",
    ],
)
def test_whatsapp_in_any_locale(read, start):
    text = "".join(f"{start.format(n=n)}{name}: {text}\n" for n, (name, text) in enumerate(TURNS))
    assert turns(read(text)[0]) == TURNS and len(read(text, gap=0.5)) == 4


@pytest.mark.parametrize(
    "notice",
    [
        "14/03/2024, 08:00 - Messages are end-to-end encrypted.",
        '14/03/2024, 08:00 - Al changed the subject to "Plan: café"',
        "[14/03/2024, 08:00:00] Café: \u200eAl created this group",
    ],
)
def test_whatsapps_notices_are_counted(read, notice):
    with pytest.warns(InputWarning, match=r"skipped 1 notice of the program's own \(line 1\)"):
        assert turns(read(f"{notice}\n{sample('whatsapp.txt')}")[0]) == TURNS


def test_whatsapps_zip_with_media(tmp_path):
    path = write_zip(tmp_path / "Café.zip", {"_chat.txt": sample("whatsapp.txt"), "photo.jpg": b"\xff\xd8\0"})
    assert [(dialogue.id, turns(dialogue)) for dialogue in read_corpus(path)] == [("Café", TURNS)]


@pytest.mark.parametrize(
    "data",
    [
        json.dumps(MESSAGES),
        json.dumps([MESSAGES]),
        json.dumps([{"Messages": MESSAGES}]),
        "\n".join(map(json.dumps, MESSAGES)),
        json.dumps({"conversations": [{"from": name, "value": text} for name, text in TURNS]}),
        json.dumps([{"role": "user", "name": name, "content": text} for name, text in TURNS]),
        json.dumps([{"author": {"name": name}, "text": [text[:2], {"text": text[2:]}]} for name, text in TURNS]),
        json.dumps([*MESSAGES[:2], MESSAGES[2] | {"channel": "final"}, MESSAGES[3]]),
    ],
    ids=range(8),
)
def test_shapes_of_messages(read, data):
    assert [(dialogue.id, turns(dialogue)) for dialogue in read(data)] == [("chat", TURNS)]


def test_a_conversation_a_line(read):
    lines = [{"messages": MESSAGES}, {"id": "b", "split": "dev", "messages": MESSAGES[:1]}]
    assert [dialogue.key for dialogue in read("\n".join(map(json.dumps, lines)))] == ["chat/chat-1", "dev/b"]


def test_pictures_and_tool_calls_are_counted(read):
    picture = {"role": "user", "content": [{"type": "image_url"}, {"type": "text", "text": "what?"}]}
    with pytest.warns(InputWarning) as warnings:
        assert texts(read(json.dumps([picture, {"role": "assistant", "content": None}]))) == [["what?"]]
    assert "1 part without text" in str(warnings[0].message) and "(message 2)" in str(warnings[1].message)


def test_messages_with_other_fields_name_the_flag(read):
    with pytest.raises(InputError, match=r"message 1 has no speaker and no text among the fields 'a', 'b'.*--column"):
        read('{"messages": [{"a": "Al", "b": "hi"}]}')
    assert turns(read('[{"a": "Al", "b": "hi"}]', columns={"speaker": "a", "text": "b"})[0]) == [("Al", "hi")]
