"""Each platform's own rules, whatever the wrapping, and the guard against messages that were not read."""

import json

import pytest

from jaxdisc import Dialogue, InputError, InputWarning, Link, Unit, read_corpus, render
from jaxdisc.corpus.links import flat_threads
from jaxdisc.corpus.readers.json_paths import values_at
from tests.support.cafe import TURNS, files_in, pairs, texts, turns, write_zip
from tests.support.exports import EXPORTS, read_export

pytestmark = pytest.mark.filterwarnings("ignore::jaxdisc.InputWarning")

DAY = "2024-03-14T09:0"


def numbered(make, *messages):
    return [make(n) | fields for n, fields in enumerate(messages, 1)]


def slack(n):
    return {"type": "message", "user": "U1", "ts": f"171050000{n}.000100"}


def discord(n):
    return {"id": str(n), "type": 0, "channel_id": "7", "timestamp": f"{DAY}{n}:00+00:00", "content": ""}


def matrix(n):
    return {"type": "m.room.message", "event_id": f"${n}", "sender": "@al:a.org", "origin_server_ts": 1710407160000 + n}


def mail(body, kind="plain"):
    return f"From a@b.c Thu Mar 14 09:00:00 2024\nFrom: Al <a@b.c>\nContent-Type: text/{kind}\n\n{body}\n"


@pytest.mark.parametrize(
    "path", ["a.b", "a || b", "a.b && b", "!a", "a == 'x' || b != `0`", "a | b || @", "a[0].b", "!(a && b) && a.b"]
)
def test_paths_mean_what_they_do_to_the_library(path):
    import jmespath

    plain = [None, "", "x", 0, 1, True, [], {}]
    inner = [*plain, *({"b": value} for value in plain), [{"b": 2}]]
    values = [{"a": a, "b": b} for a in inner for b in plain]
    assert values_at(values, path) == [jmespath.search(path, value) for value in values]


@pytest.mark.parametrize("wrapped", [list, lambda m: {"ok": True, "messages": m}, lambda m: [{"messages": m}]])
def test_slack(read, wrapped):
    messages = numbered(
        slack,
        {"text": "<!subteam^S1|@ops> help", "user_profile": {"real_name": "Alex"}},
        {"text": "", "subtype": "huddle_thread", "user": "USLACKBOT"},
        {"text": "<@U1> here", "user": "U2", "user_profile": {"real_name": "Alex"}, "thread_ts": slack(1)["ts"]},
        {"text": "red", "user": None, "bot_id": "B1", "subtype": "bot_message"},
        {"text": "<@U2> thanks"},
    )
    (dialogue,) = read(json.dumps(wrapped(messages)))
    assert turns(dialogue) == [
        ("Alex", "@ops help"),
        ("Alex (2)", "@Alex here"),
        ("B1", "red"),
        ("Alex", "@Alex (2) thanks"),
    ]
    assert [unit.bot for unit in dialogue.units] == [False, False, True, False] and flat_threads(dialogue) == [[1]]


def test_a_reply_that_slack_gives_twice_is_one_message(read):
    first, reply = numbered(slack, {"text": "a"}, {"text": "b", "thread_ts": slack(1)["ts"]})
    first["slackdump_thread_replies"] = [dict(first), reply]
    (dialogue,) = read(json.dumps({"channel_id": "C1", "messages": [first, reply]}))
    assert texts([dialogue]) == [["a", "b"]] and pairs(dialogue) == [(0, 1)]
    assert dialogue.url(dialogue.units[1]) == "https://slack.com/archives/C1/p1710500002000100"


def test_slacks_threads_are_flat_in_records_that_give_no_origin():
    units = tuple(Unit("A", "a", source_id=slack(n)["ts"]) for n in range(4))
    assert flat_threads(Dialogue("a", "b", units, (Link(0, 1), Link(0, 3)), (1, 3))) == [[1, 3]]
    assert flat_threads(Dialogue("a", "b", units, (Link(0, 1), Link(1, 3)), (1, 3))) == []


def test_discords_api(read):
    al, kim = {"id": "1", "username": "al92", "global_name": "Al"}, {"id": "2", "username": "kim"}
    forward = {
        "message_reference": {"type": 1, "message_id": "1"},
        "message_snapshots": [{"message": {"content": "f"}}],
    }
    messages = numbered(
        discord,
        {"author": al, "content": "<@!2> <:wave:55>", "mentions": [kim]},
        {"author": kim, "type": 24, "content": "blocked"},
        {"author": kim} | forward,
        {"author": kim | {"bot": True}, "type": 19, "content": "ok", "message_reference": {"message_id": "1"}},
    )
    (dialogue,) = read(json.dumps(messages[::-1]))
    assert turns(dialogue) == [("Al", "@kim :wave:"), ("kim", "f"), ("kim", "ok")] and pairs(dialogue) == [(0, 2)]
    assert dialogue.units[2].bot


def test_telegram(read):
    chat = json.loads(EXPORTS["telegram-pin"].read_bytes())
    chat["messages"][0]["text"] = [{"type": "bold", "text": "Wh"}, {"type": "italic", "text": "ere?"}]
    chat["messages"][2]["from"] = "Nora Quist"
    (dialogue,) = read(json.dumps(chat))
    assert dialogue.id == "Workshop" and dialogue.url(dialogue.units[0]) == "https://t.me/c/77/1"
    assert [unit.speaker for unit in dialogue.units[:2]] == ["Nora Quist", "Nora Quist (2)"]
    assert dialogue.units[0].text == "Where?"


def test_telegrams_pages_are_one_chat_however_they_are_named(tmp_path):
    folder = EXPORTS["telegram-html-folder"]
    packed = write_zip(tmp_path / "a.zip", files_in(folder, "Export/"))
    account = write_zip(tmp_path / "b.zip", files_in(folder, "chats/chat_1/") | {"export_results.html": "<html>"})
    for source in (folder / "messages.html", sorted(folder.glob("*.html")), packed, account):
        assert read_corpus(source) == read_corpus(folder)


def test_other_html_is_refused(read):
    with pytest.raises(InputError, match="is HTML, but no chat"):
        read("<!DOCTYPE html><p>Al: hi</p>")


def test_matrix(read):
    edit = {"body": "* b", "m.new_content": {"body": "b"}, "m.relates_to": {"rel_type": "m.replace", "event_id": "$1"}}
    events = numbered(
        matrix,
        {"content": {"body": "a"}},
        {"content": {"msgtype": "m.bad.encrypted", "body": "** Unable to decrypt **"}},
        {"content": {"msgtype": "m.image", "body": "cat.png", "url": "mxc://a"}},
        {"content": {"msgtype": "m.image", "body": "look", "filename": "cat.png", "url": "mxc://a"}},
        {"content": edit},
    )
    with pytest.warns(InputWarning, match="skipped 2 messages without text"):
        assert texts(read(json.dumps({"chunk": events[::-1]}))) == [["b", "look"]]


def test_reddits_comments_on_the_post_start_threads():
    (dialogue,) = read_export("reddit-csv")
    assert dialogue.labelled is None and {link.origin for link in dialogue.links} == {"file"}


def test_a_quote_in_html_is_a_link(read):
    chat = json.loads(EXPORTS["skype-json"].read_bytes())
    last, first = (chat["conversations"][0]["MessageList"][at] for at in (0, -2))
    last["displayName"] = None
    last["content"] = f'<quote author="o" messageid="{first["id"]}">Has anyone</quote>Yes <b>I</b> did'
    (dialogue,) = read(json.dumps(chat))
    assert pairs(dialogue) == [(0, 7)] and turns(dialogue)[7] == ("Odile Marchetti", "Yes I did")


def test_each_issue_is_a_dialogue(read):
    issue = json.loads(EXPORTS["gh-issue-view"].read_bytes())
    found = read(json.dumps([issue, issue | {"title": "other", "comments": []}]))
    assert [(dialogue.id, len(dialogue.units)) for dialogue in found] == [("pottery-studio", 8), ("other", 1)]


def test_replies_within_messages_of_any_layout(read):
    said = [{"author": name, "text": text} for name, text in TURNS]
    tree = [said[0] | {"replies": [said[1] | {"children": [said[2]]}]}, said[3]]
    (dialogue,) = read(json.dumps(tree))
    assert turns(dialogue) == TURNS and pairs(dialogue) == [(0, 1), (1, 2)]


def test_two_people_of_one_name_in_a_table(read):
    found = read("author_id,author,text,is_bot\n1,Al,a,\n2,Al,b,TRUE\n1,Al,c,false\n")
    assert [(unit.speaker, unit.bot) for unit in found[0].units] == [("Al", False), ("Al (2)", True), ("Al", False)]
    assert [unit.bot for unit in read(render(found, "csv"))[0].units] == [False, True, False]
    assert turns(read("user_id,sender,text\n1,me,a\n1,shop,b\n2,me,c\n")[0])[2] == ("me", "c")


@pytest.mark.parametrize(
    "data",
    [
        "start,speaker,word\n1,A,Yes\n2,A,we\n2,A,can\n2,,.\n3,B,你\n4,B,好\n",
        json.dumps(
            {
                "results": [
                    {"start_time": start, "alternatives": [{"speaker": name, "content": word}]}
                    for start, name, word in zip(
                        (1, 2, 2, 2, 3, 4), "AAAABB", ["Yes", "we", "can", ".", "你", "好"], strict=True
                    )
                ]
            }
        ),
        json.dumps(
            {
                "response": {
                    "results": [
                        {
                            "alternatives": [
                                {"words": [{"word": "Yes we can.", "startOffset": "1s", "speakerLabel": "A"}]}
                            ]
                        },
                        {"alternatives": [{"words": [{"word": "你好", "startOffset": "3.000s", "speakerLabel": "B"}]}]},
                    ]
                }
            }
        ),
    ],
    ids=range(3),
)
def test_words_become_turns(read, data):
    assert [(u.speaker, u.text, u.at) for u in read(data)[0].units] == [("A", "Yes we can.", 1), ("B", "你好", 3)]


def test_messages_that_were_not_read_are_counted_or_refused(read):
    said = [{"author": name, "text": text} for name, text in TURNS]
    with pytest.warns(InputWarning, match="did not read 1 text as a message.*'Thanks, Al!' in 'opening'"):
        read(json.dumps({"opening": said[3], "messages": said[:3]}))
    hidden = json.dumps([said[0] | {"more": said[1:]}])
    with pytest.raises(InputError, match="1 message could be read, but 3 more texts look like messages"):
        read(hidden)
    assert len(read(hidden, name="messages")[0].units) == 1
    with pytest.raises(InputError, match="2 more texts look like messages"):
        read("user,message,response\nAl,Open?,From nine.\nAl,Sundays?,Not yet.\n")


def test_lines_that_look_like_the_start_of_a_message(read):
    chat = "".join(f"14/03/2024, 09:0{n} - {name}: {text}\n" for n, (name, text) in enumerate(TURNS))
    with pytest.warns(InputWarning, match=r"did not read 1 text as a message.*\(line 5\)"):
        read(chat + "Bo | 09:05\nsee you at 10:30\n")
    with pytest.raises(InputError, match="3 more texts look like messages"):
        read(chat + "Bo | 09:05\nhi\n" * 3)


@pytest.mark.filterwarnings("error:.*did not read:jaxdisc.InputWarning")
@pytest.mark.parametrize("name", sorted(EXPORTS.keys() - {"unknown-json"}))
def test_nothing_of_a_known_export_is_unread(name):
    assert read_export(name)


@pytest.mark.parametrize(
    ("time", "at"),
    [
        ("14/03/2024, 11:30 at night", "2024-03-14T23:30"),
        ("14/03/2024, 12:30 at night", "2024-03-14T00:30"),
        ("14/03/2024, 1:30 in the morning", "2024-03-14T01:30"),
        ("14.03.24, 12:30 mittags", "2024-03-14T12:30"),
        ("14.03.24, 11:30 nachm.", "2024-03-14T23:30"),
        ("14/3/24, 1:30 de la tarde", "2024-03-14T13:30"),
        ("14/03/2024 2:30 da madrugada", "2024-03-14T02:30"),
        ("14.03.2024, 7:30 вечера", "2024-03-14T19:30"),
        ("14.03.2024 ÖS 3:30", "2024-03-14T15:30"),
        ("14/3/24, रात 9:30", "2024-03-14T21:30"),
        ("2024/3/14 晚上7:30", "2024-03-14T19:30"),
        ("2024/3/14 中午11:30", "2024-03-14T11:30"),
        ("14/3/2024, 3:30 م", "2024-03-14T15:30"),
        ("14.3.2024 klo 9.30", "2024-03-14T09:30"),
    ],
)
def test_parts_of_the_day(read, time, at):
    (unit,) = read(f"{time} - Al: hi\n")[0].units
    assert unit.speaker == "Al" and unit.at.startswith(at)


@pytest.mark.parametrize(
    "day", ["14 Mart 2024", "14. maaliskuuta 2024", "14 березня 2024", "mar. 14 mars 2024", "14 de marzo de 2024"]
)
def test_months_in_any_language(read, day):
    assert read(f"time,speaker,text\n{day} 9:30,Al,hi\n")[0].units[0].at == "2024-03-14T09:30:00"


@pytest.mark.parametrize(
    ("body", "kind", "own"),
    [
        ("Try:\n>>> f(1)\n>>> g()\n2", "plain", "Try:\n>>> f(1)\n>>> g()\n2"),
        (">>> old\n>> less\n> new\nNo.", "plain", "No."),
        ("> new\n>>> old\nNo.", "plain", "No."),
        ("Bo wrote:\n>>> old\nNo.", "plain", "No."),
        ("-----Original Message-----\nFrom: Bo\nSent: today\n\n> When?\n\nAt nine.", "plain", "At nine."),
        ("<div>On 14 Mar, Bo wrote:<br></div><blockquote>a<blockquote>b</blockquote></blockquote>c", "html", "c"),
        ("<style>p{}</style><p>a\n b<!-- c --> d</p><pre>x\n  y</pre>", "html", "a b d\nx\n  y"),
    ],
)
def test_a_mails_own_words(read, body, kind, own):
    assert texts(read(mail(body, kind))) == [[own]]


def test_a_mail_nested_too_deeply_is_counted(read):
    deep = mail("Content-Type: message/rfc822\n\n" * 1_200 + "\nhi").replace("text/plain", "message/rfc822")
    with pytest.warns(InputWarning, match=r"nested too deeply \(mail 2\)"):
        assert texts(read(mail("a") + deep)) == [["a"]]


def test_a_zip_at_the_stated_depth(tmp_path):
    assert read_corpus(write_zip(tmp_path / "a.zip", {"a/" * 32 + "chat.txt": "Al: hi\nBo: yo\n"}))


@pytest.mark.parametrize(("name", "people"), [("Speaker {}", 20), ("Ann Lee{}", 300), ("u{}", 300)])
def test_many_people_who_each_speak_once(read, name, people):
    assert len(read("".join(f"{name.format(n)}: Here I am.\n" for n in range(people)))[0].units) == people


def test_captions_without_milliseconds_and_with_ruby(read):
    cues = "1\n00:00:01 --> 00:00:02\nAl: <ruby>漢<rp>(</rp><rt>kan</rt></ruby>字\n\n2\n00:00:03 --> 00:00:04\nBo: b\n"
    assert [(u.speaker, u.text, u.at) for u in read(cues)[0].units] == [("Al", "漢字", 1), ("Bo", "b", 3)]


def test_a_reply_that_imessage_shows_twice(read):
    reply = "Mar 14, 2024  9:07:00 AM\nBo\nYes\n"
    indented = "".join(f"    {line}\n" for line in reply.splitlines())
    chat = f"Mar 14, 2024  9:05:00 AM\nMe\nOpen?\n{indented}\nMar 14, 2024  9:06:00 AM\nMe\nHm\n\n{reply}"
    (dialogue,) = read(chat + "This message responded to an earlier message.\n")
    assert texts([dialogue]) == [["Open?", "Hm", "Yes"]] and pairs(dialogue) == [(0, 2)]


@pytest.mark.parametrize("head", ["{}\n  {}", "{}  {}", "{} [{}]", "{}:wave:  {}", "{}\n🌴  Today at {}"])
def test_slack_as_it_is_copied(read, head):
    chat = "".join(f"{head.format(name, '1:05 PM')}\nhi\nthere\n1:06\nmore\n:eyes:\n2\n\n" for name in ("Al", "Bo") * 2)
    units = [(u.speaker, u.text, u.at) for u in read(chat)[0].units]
    assert units[2:4] == [("Bo", "hi there", "13:05"), ("Bo", "more", "13:06")] and len(units) == 8


def test_conversations_in_the_rows_of_parquet(tmp_path):
    from pyarrow import Table, parquet

    rows = [{"id": id, "messages": [{"role": name, "content": text} for name, text in TURNS]} for id in "ab"]
    parquet.write_table(Table.from_pylist(rows), tmp_path / "a.parquet")
    assert [(d.id, turns(d)) for d in read_corpus(tmp_path / "a.parquet")] == [("a", TURNS), ("b", TURNS)]


def test_a_short_textgrid_of_words(read):
    tier = '"IntervalTier"\n"{}"\n0\n9\n2\n{}\n4\n"{}"\n4\n9\n"{}"\n'.format
    grid = 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n9\n<exists>\n2\n'
    found = read(grid + tier("Al - words", 1, "so", "yes") + tier("Al - phones", 1, "s", "j"))
    assert turns(found[0]) == [("Al", "so yes")]


def test_our_csv_as_a_spreadsheet_saves_it_again(read):
    units = tuple(Unit("A", text, f"2024-03-14 09:0{n}") for n, text in enumerate(["a, b", "c", "d"]))
    (dialogue,) = read_corpus(Dialogue("a", "dev", units, (Link(0, 1, confidence=0.25),), ()))
    written = render(dialogue, "csv")
    assert read(written.replace(",", ", ").replace("a,  b", "a, b")) == [dialogue]
    assert read(written.replace("0.25", '"0,25"')) == [dialogue]
    for n, unit in enumerate(dialogue.units):
        written = written.replace(unit.time, day := f"{45365.375 + n / 1440:.6f}").replace(unit.at, day)
    assert [unit.at for unit in read(written)[0].units] == [unit.at for unit in dialogue.units]


@pytest.mark.parametrize("name", ["elapsed_ms", "positionMs", "At (ms)"])
def test_milliseconds_under_any_name(read, name):
    assert read(f"duration_ms,items,{name},speaker,text\n1,2,1500,Al,hi\n")[0].units[0].at == 1.5


@pytest.mark.filterwarnings("error::jaxdisc.InputWarning")
def test_what_only_repeats_or_marks_up_a_text_is_not_unread(read):
    said = [{"speaker": name, "text": text} for name, text in TURNS]
    assert read(json.dumps({"utterances": said, "sentences": [own | {"text": own["text"][1:]} for own in said]}))
    chat = json.loads(EXPORTS["telegram-other-chat"].read_bytes())
    chat["messages"][0]["text"] = [{"type": "mention_name", "text": "Ann Lee", "user_id": 1}, " hi"]
    assert read(json.dumps(chat))


@pytest.mark.parametrize(("day", "year"), [("14/3/67", "2024"), ("14/3/70 BE", "2027"), ("14/3/24", "2024")])
def test_buddhist_years_of_two_digits(read, day, year):
    assert read(f"[{day}, 12:55:01] Al: hi\n")[0].units[0].at == f"{year}-03-14T12:55:01"


@pytest.mark.parametrize("head", ["[9:0{n} AM] {name}", "{name}\n:wave:  9:0{n} AM"])
def test_a_copied_chat_in_which_nobody_writes_twice(read, head):
    said = [("Al Berg", "Lunch?"), ("Bo Lund", "Yes."), ("Cy Dahl", "No.")]
    chat = "".join(f"{head.format(n=n, name=name)}\n{text}\n\n" for n, (name, text) in enumerate(said))
    assert turns(read(chat)[0]) == said


def test_the_apis_of_telegram_and_mattermost(read):
    al, bo = {"id": 1, "first_name": "Al", "last_name": "Berg"}, {"id": 2, "first_name": "Bo"}
    said = numbered(
        lambda n: {"message_id": n, "chat": {"id": 3}, "date": 1710400000 + n},
        {"from": al, "text": "a"},
        {"from": bo, "caption": "b", "reply_to_message": {"message_id": 1}},
    )
    telethon = numbered(
        lambda n: {"_": "Message", "id": n, "peer_id": {"channel_id": 3}, "date": f"{DAY}{n}:00"},
        {"post_author": "Al Berg", "message": "a"},
        {"post_author": "Bo", "message": "b", "reply_to": {"reply_to_msg_id": 1}},
    )
    posts = numbered(
        lambda n: {"id": f"p{n}", "create_at": 1710400000000 + n, "root_id": ""},
        {"user_id": "Al Berg", "message": "a"},
        {"user_id": "Bo", "message": "b", "root_id": "p1"},
    )
    updates = {"result": [{"update_id": 9, "message": own} for own in said]}
    for export in (updates, telethon[::-1], {"posts": {post["id"]: post for post in posts}}):
        (dialogue,) = read(json.dumps(export))
        assert turns(dialogue) == [("Al Berg", "a"), ("Bo", "b")] and pairs(dialogue) == [(0, 1)]
