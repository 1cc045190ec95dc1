"""Each program's export is read right, however it is saved."""

import json
import re

import pytest

from jaxdisc import InputError, InputWarning, read_corpus
from tests.support.cafe import SAVINGS, TURNS, pairs, texts, turns, write_zip
from tests.support.exports import EXPORTS, expected, read_export

pytestmark = pytest.mark.filterwarnings("ignore::jaxdisc.InputWarning")

READ = [name for name in EXPORTS if "dialogues" in expected(name)]


@pytest.mark.parametrize("name", READ)
def test_an_export_is_read_right(name):
    for dialogue, right in zip(read_export(name), expected(name)["dialogues"], strict=True):
        optional = right.get("optional", [])
        kept = [at for at, unit in enumerate(dialogue.units) if not any(part in unit.text for part in optional)]
        speakers, texts = zip(*[turns(dialogue)[at] for at in kept], strict=True)
        for speaker, names in zip(speakers, right["speakers"], strict=True):
            assert speaker in ([names] if isinstance(names, str) else names)
        for text, part in zip(texts, right.get("texts") or right["contains"], strict=True):
            assert " ".join(part.split()) in ([text] if "texts" in right else text)
        assert not [part for part in right.get("absent", []) if part in " ".join(texts)]
        for at, time in zip(kept, right.get("times", []), strict=False):
            read = dialogue.units[at].at
            assert read.startswith(time) if isinstance(time, str) else read == pytest.approx(time)
        links = [(kept.index(x), kept.index(y)) for x, y in pairs(dialogue) or [] if x in kept]
        assert sorted(links) == sorted(map(tuple, right.get("links", [])))


def test_unknown_fields_are_named():
    with pytest.raises(InputError, match=r"no speaker and no text among the fields 'wer', 'sagt'.*--column speaker="):
        read_export("unknown-json")


@pytest.mark.parametrize("saving", SAVINGS)
def test_exports_as_they_are_saved(saving, tmp_path):
    for name in READ:
        path = EXPORTS[name]
        if path.is_file() and path.suffix not in (".docx", ".xlsx", ".zip", ".parquet"):
            text = path.read_text("utf-8-sig")
            if saving == "trailing spaces" and name in ("reddit-csv", "twitter-support"):
                continue  # within quotes, they are text
            if saving != "windows" or text == text.encode("cp1252", "replace").decode("cp1252"):
                (tmp_path / path.name).write_bytes(SAVINGS[saving](text))
                assert read_export(name, tmp_path / path.name) == read_export(name), name


@pytest.mark.parametrize(
    ("layout", "time"),
    [
        ("[9:0{n} p. m., 14/3/2024] {name}: {text}\n", "9:00 p. m., 14/3/2024"),
        ("[09:0{n}, 14.3.2024] {name}: {text}\n", "09:00, 14.3.2024"),
        ("14.03.14, 09:0{n}:10: {name}: {text}\n14.03.14, 09:0{n}:20: Bo left\n", "14.03.14, 09:00:10"),
        ("Do., 14. März 2024, 09:0{n}:10 - {name}: {text}\n", "Do., 14. März 2024, 09:00:10"),
        ("Thu, Mar 14, 2024, 9:0{n}:10\u202fAM - {name}: {text}\n", "Thu, Mar 14, 2024, 9:00:10 AM"),
        ("[14/03/2024 09:0{n}]\xa0\u2013 {name}: {text}\n", "14/03/2024 09:00"),
        ("14 Mar 09:0{n} - {name}: {text}\n", "14 Mar 09:00"),
        ("14/03/2024 - 09:0{n}:10; {name}: {text}\n", "14/03/2024 - 09:00:10"),
        ("2024년 3월 14일 목요일\n2024. 3. 14. 오전 9:0{n}, {name} : {text}\n", "2024. 3. 14. 오전 9:00"),
        ("---- Thursday, March 14, 2024 ----\n[{name}] [9:0{n} AM] {text}\n", "March 14, 2024 9:00 AM"),
        ("2024/03/14(木)\n09:0{n}\t{name}\t{text}\n09:0{n}\t\tBo joined.\n", "2024/03/14 09:00"),
        ('2024.03.14 Thursday\n下午09:0{n}\t{name}\t"{text}\n"\n', "2024.03.14 下午09:00"),
        ("09:00:0{n}\t From  {name} : {text}\n", "09:00:00"),
        ("09:00:0{n} Von {name} an Alle:\n\t{text}\n", "09:00:00"),
        ("[14-Mar-24 09:0{n} AM] {name}\n{text}\n\n{{Embed}}\nTitle: a page\n\n", "14-Mar-24 09:00 AM"),
        ("{name} — Today at 9:0{n} AM\n{text}\n", "9:00 AM"),
        ("{name}\n9:0{n} AM\n{text}\n", "9:00 AM"),
        ("user{n}\n{name}\nOwner\n09:0{n}\n{text}\n\n", "09:00"),
        ("1:00:0{n} - {name}\n  {text}\n  ACTION ITEM: Call - WATCH: https://example.org\n", "1:00:00"),
        ("{name}\n1 Minute {n} Sekunden1:0{n}\n{name} 1 Minute {n} Sekunden\n{text}\n", 60),
        ("[00:00:0{n}.000 --> 00:00:09.000]  {name}: {text}\n", "00:00:00.000"),
        ("2024-03-14 09:00:0{n}\t@{name}\t{text}\n2024-03-14 09:00:0{n}\t--\tTopic: x\n", "2024-03-14 09:00:00"),
        ("--- Day changed Thu Mar 14 2024\n09:0{n}<@{name}> {text}\n", "09:00"),
        ("0:0:{n}.0 --> 0:0:9.120\n{name}\n{text}\n", "00:00:00.000"),
        ("0:00:0{n}.000,0:00:09.000\n>> {name}: {text}\n\n", "00:00:00.000"),
        ("{n}\n00:00:0{n},000 --> 00:00:09,000\n[{name}]\n{text}\n\n", "00:00:00.000"),
    ],
)
def test_other_locales_and_versions(read, layout, time):
    (dialogue,) = read("".join(layout.format(name=name, text=text, n=n) for n, (name, text) in enumerate(TURNS)))
    assert turns(dialogue) == TURNS and dialogue.units[0].time == time


@pytest.mark.parametrize(("name", "sizes"), [("line-chat", [3, 2]), ("kakaotalk", [5]), ("element-text", [6])])
def test_a_line_with_a_date_dates_the_messages_below(read, name, sizes):
    assert [len(part.units) for part in read(EXPORTS[name].read_bytes(), cut="day", gap=30)] == sizes


def test_a_quote_finds_the_latest_message_with_its_words(read):
    lines = ["Al: ok", "Kim: Is it open on\nSundays as well?", "Bo: ok", 'Al: <Bo "ok"> good']
    lines += ['Bo: <Kim "Is it open on Sundays..."> no', 'Al: <Kim "Never said"> what?']
    with pytest.warns(InputWarning, match=r"1 reply-to link pointing nowhere.*line 7"):
        (dialogue,) = read("".join(f"Thu, Mar 14, 2024, 09:00:00 - {line}\n" for line in lines))
    assert pairs(dialogue) == [(2, 3), (1, 4)] and texts([dialogue])[0][3:] == ["good", "no", "what?"]


def test_a_colon_in_whatsapps_names_and_notices(read):
    lines = [
        "Bo :): a",
        "Team:Ops: b",
        "Al:c",
        "Al:Plan: d",
        "Al changed the link to https://example.org",
        "Al left at 10:30",
    ]
    found = read("".join(f"14/03/2024, 09:00 - {line}\n" for line in lines))
    assert turns(found[0]) == [("Bo :)", "a"), ("Team:Ops", "b"), ("Al", "c"), ("Al", "Plan: d")]


def test_headings_with_times_leave_a_transcript_loose(read):
    found = read("0:00 - Welcome\nAl: a\nKim: b\n0:10 - Welcome\nAl: c\nKim: d\n")
    assert [name for name, _ in turns(found[0])] == ["Al", "Kim", "Al", "Kim"]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("name: shop\nversion: 1.2\nport: 80\n", 1),
        ("jobs:\n  test:\n    steps:\n      - run: make\n      - run: ./check\n", 2),
        ("import os\n\ndef f(x):\n    try:\n        g(x)\n    except KeyError:\n        pass\n", 4),
        ("a {\n  color: red;\n}\nb {\n  color: blue;\n  margin: 0;\n}\n", 2),
        ("Name: shop\nAuthor: Al\nKeyword: a cafe\nKeyword: a shop\nHome-page: none yet\n", 1),
        ("models:\n  small:\n    family: bart\n    size: base\n  large:\n    family: bart\n    size: large\n", 2),
        ("From: Al\nTo: Kim\nSubject: lunch\n\nAt noon?\n", 1),
        ("2024-03-14 09:00:00 INFO: started\n2024-03-14 09:00:01 INFO: ready\n", 1),
        ("2024-03-14 09:00:00 - app - INFO: started\n2024-03-14 09:00:01 - app - INFO: ready\n", 1),
        ("Soup\n\nIngredients: leeks\nMethod: boil them\n", 3),
        (
            "It was a long day at the café, and nobody\nhad come since the rain began at noon.\n" * 2
            + "Oddly: no one.\n",
            1,
        ),
        ("9:00 - Welcome\nCoffee and cake\n9:30 - Keynote\nIn the hall\n", 1),
        ("".join(f"Term {n}: what it means\n" for n in range(12)), 1),
        (
            "Room: café\n" + "".join(f"09:0{n} ~ Al ~ hello\n" for n in range(5)),
            2,
        ),
    ],
    ids=range(14),
)
def test_what_is_no_conversation_is_refused_with_its_line(read, text, line):
    unfit = re.escape(repr(text.splitlines()[line - 1].strip()[:60]))
    with pytest.raises(InputError, match=rf"line {line}, {unfit}, fits no layout.*--speakers.*--input-format"):
        read(text)


def test_short_answers_of_small_names_are_no_settings(read):
    assert len(read("user: how many?\nassistant: 42\n")[0].units) == 2


def test_a_name_makes_a_transcript_of_it_all_the_same(read):
    assert len(read("name: shop\nport: 80\n", name="transcript")[0].units) == 2


@pytest.mark.parametrize(
    "messages",
    [
        [{"poster": {"handle": "Al"}, "body": {"plain": "hi"}}],
        [{"poster": {"handle": "Al"}, "body": {"plain": "hi"}, "time": 1}],
        {"messages": [{"author": {"handle": "Al"}, "poster": {"handle": "Al"}, "body": {"plain": "hi"}}]},
    ],
)
def test_fields_within_fields_are_named_and_can_be_chosen(read, messages):
    with pytest.raises(InputError, match=r"'poster.handle', 'body.plain'.*--column"):
        read(json.dumps(messages))
    found = read(json.dumps(messages), columns={"speaker": "poster.handle", "text": "body.plain"})
    assert turns(found[0]) == [("Al", "hi")]


@pytest.mark.parametrize(
    ("value", "lacks"),
    [({"name": "shop", "version": 1}, "text"), ([{"name": "x", "value": 3}], "text"), ([{"text": "hi"}], "speaker")],
)
def test_json_that_is_no_conversation_is_refused(read, value, lacks):
    with pytest.raises(InputError, match=f"has no {lacks} among the fields.*--column {lacks}=NAME"):
        read(json.dumps(value))


def test_a_list_of_messages_is_found_at_any_name(read):
    messages = [{"user": name, "text": text} for name, text in TURNS]
    assert [turns(d) for d in read(json.dumps({"data": {"tags": ["a"], "items": messages}}))] == [TURNS]


def test_an_export_whose_other_files_are_no_conversations(tmp_path):
    files = {"conversations.json": EXPORTS["claude-export"].read_bytes(), "users.json": '[{"full_name": "Al"}]'}
    with pytest.warns(InputWarning, match=r"skipped 1 file in no known format \(users.json\)"):
        assert [d.id for d in read_corpus(write_zip(tmp_path / "a.zip", files))] == ["Bus or train", "Sourdough timing"]


def test_an_older_job_of_amazon_transcribe(read):
    job = json.loads(EXPORTS["aws-transcribe"].read_bytes())
    del job["results"]["audio_segments"]
    for item in job["results"]["items"]:
        item.pop("speaker_label", None)
    assert turns(read(json.dumps(job))[0]) == turns(read_export("aws-transcribe")[0])


def test_a_thread_of_google_chat_hangs_from_its_first_message(read):
    chat = json.loads(EXPORTS["google-chat"].read_bytes())
    chat["messages"][3]["topic_id"] = chat["messages"][1]["topic_id"]
    assert pairs(read(json.dumps(chat), gap=5)[0]) == [(1, 3)]


def test_two_messages_of_messenger_are_in_order_too(read):
    chat = json.loads(EXPORTS["meta-messages"].read_bytes())
    del chat["messages"][2:]
    assert [name for name, _ in turns(read(json.dumps(chat))[0])] == ["Joël Marchetti", "Priya Raman"]


def test_a_pin_in_discord_is_no_reply(read):
    chat = json.loads(EXPORTS["discord-exporter"].read_bytes())
    chat["messages"][4]["type"] = "ChannelPinnedMessage"
    with pytest.warns(InputWarning, match=r"skipped 1 notice.*\(message 5\)"):
        assert pairs(read(json.dumps(chat))[0]) == [(0, 2), (1, 3)]


def test_half_an_emoji_is_replaced_and_counted(read):
    with pytest.warns(InputWarning, match="replaced 1 half character"):
        found = read(r'[{"user": "Al", "text": "a \ud83d\ude00 \\ud83d \ud83d"}]')
    assert texts(found) == [["a 😀 \\ud83d \ufffd"]]


def test_only_assemblyais_offsets_are_milliseconds(read):
    deepgram = {"speaker": 0, "start": 3, "confidence": 0.9, "transcript": "hi", "words": [{"word": "hi"}]}
    assert read(json.dumps({"results": {"utterances": [deepgram]}}))[0].units[0].time == 3
    assert read_export("time-assemblyai")[0].units[0].time == 3.25


def test_a_date_in_another_language_is_no_speaker(read):
    text = EXPORTS["teams-text"].read_text("utf-8").replace("March 17, 2024", "17. März 2024")
    assert turns(read(text)[0]) == turns(read_export("teams-text")[0])


def test_a_list_within_a_message_of_discord_starts_no_turn(read):
    text = EXPORTS["discord-text"].read_text("utf-8").replace("Friday.", "Friday." + "\nShed: open" * 6)
    assert [name for name, _ in turns(read(text)[0])] == ["nadia", "joel", "priya"] * 2


def test_whole_names_in_rocket_chat_and_small_ones_in_meet(read):
    chat = EXPORTS["rocketchat-copied"].read_text("utf-8").replace("ilse", "Ilse Vogel")
    assert texts(read(chat)) == texts(read_export("rocketchat-copied"))
    captions = EXPORTS["captions-meet"].read_text("utf-8").replace("Amara Okoye", "amara okoye")
    assert turns(read(captions)[0])[1][0] == "amara okoye"
