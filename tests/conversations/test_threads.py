import csv
import io
import json
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

import jaxdisc
from jaxdisc import Dialogue, InputError, InputWarning, Link, Unit
from tests.conversations.chats import linked
from tests.support.builders import write_corpus
from tests.support.cafe import FOLDER

RELEASE = Path(__file__).parents[1] / "release/0.1.0"
BY_LIGHT = ("threads", "--parser", "light")
by_light = partial(jaxdisc.threads, parser="light")
HELP = """\
[08:45] <ann> how do I mount a usb drive on boot?
[09:00] <bob> my wifi drops every hour, any idea why?
=== zed has joined #help
[09:01] <cy> ann: add the drive to /etc/fstab
[09:02] <dee> bob: which wifi driver do you use?
[09:03] <ann> cy: thanks, fstab worked
[09:05] <bob> dee: the iwlwifi driver
[09:30] <eve> does anyone know how to install a printer here?
"""


@pytest.fixture
def log(tmp_path):
    (tmp_path / "help.log").write_text(HELP)
    return tmp_path / "help.log"


def members(threads):
    return [[message.index for message in thread.messages] for thread in threads]


def test_a_help_channel_is_untangled(log, cli):
    threads = by_light(log)
    assert members(threads) == [[0, 3, 5], [1, 4, 6], [7]] and threads[1].people == ("bob", "dee")
    assert [message.speaker for message in threads.open_questions()] == ["bob", "eve"]
    out = cli(*BY_LIGHT, log)[0]
    assert out.rstrip() == repr(threads) and "Thread 0: ann, cy (3 messages, 08:45 to 09:03)" in out
    assert "printer" in (questions := cli(*BY_LIGHT, log, "--open-questions")[0]) and "usb" not in questions


def test_json_lines_are_those_of_parse_and_every_split_is_read(log, cli):
    record = json.loads(cli(*BY_LIGHT, log, "--format", "jsonl")[0])
    assert [number for number, unit in enumerate(record["edus"]) if unit.pop("asks")] == [0, 1, 4, 7]
    assert record == json.loads(cli("parse", log, "--parser", "light", "--format", "jsonl")[0])
    assert len(by_light("sample").dialogues) == 24 > len(by_light("sample", "dev").dialogues)


def test_links_that_the_file_gives_are_kept_and_marked(cli, tmp_path):
    (channel,) = jaxdisc.read_corpus(FOLDER / "slack")
    (record,) = map(json.loads, cli(*BY_LIGHT, FOLDER / "slack", "--format", "jsonl")[0].splitlines())
    given = {(link["x"], link["y"]) for link in record["relations"] if link.get("given")}
    assert given == {(link.parent, link.dependent) for link in channel.links} != set()
    assert all(("confidence" in link) != ("given" in link) for link in record["relations"])
    assert cli(*BY_LIGHT, FOLDER / "slack")[0].count(", given)") == len(given)
    cli(*BY_LIGHT, FOLDER / "slack", "--out", tmp_path / "out.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "out.csv").read_text("utf-8"))))
    assert {(int(row["parent"]), int(row["unit"])) for row in rows if row["given"] == "True"} == given
    assert len(jaxdisc.read_corpus(tmp_path / "out.csv")[0].links) == len(record["relations"])


def test_one_speaker_leaves_every_question_open_which_is_said():
    alone = by_light(linked(("unknown", "is it on?", None), ("unknown", "it is", 0)))
    for view in (alone.open_questions, alone.people):
        with pytest.warns(InputWarning, match="one speaker"):
            view()


def test_who_answers_whom():
    lines = [
        ("a", "where?", None),
        ("b", "here", 0),
        ("b", "or there", 1),
        ("a", "mm-hmm", 2),
        ("b", "or in the car", 0),
    ]
    dialogue = linked(*lines)
    times = ["23:59", "00:01", "00:02", "00:03", "00:05"]
    units = tuple(replace(unit, time=time) for unit, time in zip(dialogue.units, times, strict=True))
    assert by_light(replace(dialogue, units=units)).render("csv", "people").splitlines()[1:] == ["b,a,2,240.0"]
    assert by_light(dialogue).people()[0].median_seconds is None


def test_filters(log):
    assert members(by_light(log, person="DEE")) == [[1, 4, 6]]
    assert members(by_light(log, since="09:05")) == [[1, 4, 6], [7]]
    assert members(by_light(log, until="9:00")) == [[0, 3, 5], [1, 4, 6]]
    assert {(row.speaker, row.to) for row in by_light(log, person="cy").people()} == {
        ("cy", "ann"),
        ("ann", "cy"),
    }
    record = json.loads(by_light(log, person="dee").render("jsonl"))
    assert [unit["source_id"] for unit in record["edus"]] == ["1", "4", "6"]
    assert [(link["x"], link["y"]) for link in record["relations"]] == [(0, 1), (1, 2)]


def test_a_filter_reads_a_clock_past_midnight():
    dialogue = linked(("a", "is it up?", None), ("b", "lunch?", None), ("c", "anyone awake?", None))
    units = tuple(replace(u, time=time) for u, time in zip(dialogue.units, ["22:00", "23:56", "00:10"], strict=True))
    assert members(by_light(replace(dialogue, units=units), since="23:55")) == [[1], [2]]


def test_a_wait_in_a_recording_is_in_seconds(tmp_path):
    (tmp_path / "otter.txt").write_text("Mara  0:01\nWhere is the report?\n\nTobi  0:12\nThe report is on the shelf.\n")
    assert [row.median_seconds for row in by_light(tmp_path / "otter.txt").people()] == [11]


def test_a_day_is_included_whole():
    times = ["2024-03-13T23:59:59", "2024-03-14T23:59:59", 1_710_460_800]  # the last is the 15th's midnight
    days = [Dialogue(str(day), "chat", (Unit("a", "hello", time),)) for day, time in enumerate(times)]
    assert [thread.dialogue for thread in by_light(days, since="2024-03-14", until="2024-03-14")] == ["chat/1"]
    assert "2024-03-15 00:00:00" in repr(by_light(days, since="2024-03-15"))
    for time in ("09:30", "03/04/2024", "soon"):
        with pytest.raises(InputError, match="write 2024-03-14"):
            by_light(days, since=time)


def test_refusals(log, cli):
    assert "such as 'ann'" in cli(*BY_LIGHT, log, "--person", "anna", code=2)[1]
    assert "reads no model" in cli(*BY_LIGHT, log, "--model", "x")[1]
    assert "No message" in cli(*BY_LIGHT, log, "--since", "09:10", "--until", "09:20")[1]
    assert "no dates" in cli(*BY_LIGHT, log, "--since", "2024-03-14", code=2)[1]
    assert "has no times" in cli(*BY_LIGHT, RELEASE / "chat.jsonl", "--since", "09:00", code=2)[1]
    cli(*BY_LIGHT, log, "--out", log, "--force", code=2)
    assert log.read_text() == HELP


def test_users_text_stays_text(cli, tmp_path):
    hostile = "=1 <b>*x*</b> [a](b) | `c`\n# Thread 9\x1b[2J?"
    asked = f"how do I get rid of this {hostile}"
    lines = [(hostile, asked, None), ("b", hostile[:-1], 0), (hostile, "where is my parcel now?", None)]
    path = write_corpus(tmp_path / "a.jsonl", [linked(*lines)])
    for view in ([], ["--people"], ["--open-questions"], ["--answers"], ["--index"], ["--topics"]):
        text = cli(*BY_LIGHT, path, *view)[0]
        markdown = cli(*BY_LIGHT, path, *view, "--format", "markdown")[0]
        assert "\x1b" not in text + markdown and "\n# Thread 9" not in text + markdown
        assert r"\<b\>\*x\*\</b\> \[a\](b) \| \`c\` \# Thread 9" in markdown
        assert ",'=1 <b>" in cli(*BY_LIGHT, path, *view, "--format", "csv")[0].replace('"', "")


def test_a_fitted_parser_serves_and_general_reads_any_store():
    bare = [replace(dialogue, links=None) for dialogue in jaxdisc.read_corpus(RELEASE / "chat.jsonl")]
    for dialogue in by_light(bare, parser=RELEASE / "cues.parser").dialogues:
        assert len({link.dependent for link in dialogue.links}) == len(dialogue.links) > 0
        assert all(link.type for link in dialogue.links)
    stored = jaxdisc.open_store(RELEASE / "whole.zip")
    assert jaxdisc.threads(stored).dialogues == jaxdisc.threads(stored.dialogues()).dialogues
    with pytest.raises(InputError, match="jaxdisc build CORPUS --out NEW_STORE --model facebook/bart-base --revision"):
        jaxdisc.threads(RELEASE / "whole.zip", parser="stac")


def test_it_imports_no_model_and_no_compiler(log):
    script = (
        "import sys, jaxdisc; jaxdisc.threads(sys.argv[1], parser='light'); print({'jax', 'numba'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script, log], text=True) == "set()\n"


def test_a_channel_past_a_stores_limit_works_uncut_and_one_thread_of_many_people_warns(tmp_path):
    path = tmp_path / "long.csv"
    path.write_text("speaker,text\n" + "".join(f"user{n % 40},message {n}\n" for n in range(5_100)))
    with pytest.warns(InputWarning, match="one or two threads"):
        (chain,) = jaxdisc.parse(path, strategy="last")
    given = replace(chain, links=tuple(Link(link.parent, link.dependent) for link in chain.links), labelled=None)
    assert jaxdisc.evaluate(chain, given).f1 == 100 and members(by_light(given)) == [list(range(5_100))]
