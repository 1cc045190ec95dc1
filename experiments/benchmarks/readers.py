"""`convert` with every reader, on a short log and a long one, in CPU time and peak memory.

    python -m experiments.benchmarks.readers DATA [--only NAME...]

DATA holds the folder `irc_ubuntu`, whose messages are written as each program would write them.
"""

import json
import multiprocessing
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import jaxdisc
from experiments.benchmarks.long_log import COLUMNS, messages, write_log
from experiments.measuring import RESULTS, command_line, save, usage_of

SIZES = (2_000, 200_000)


class Message(NamedTuple):
    n: int
    time: datetime
    name: str
    text: str
    parent: int | None


Log = list[Message]
Writer = Callable[[Log, Path], object]


def text(template: str, head: str = "", foot: str = "", *, html: bool = False) -> Writer:
    def line(m: Message) -> str:
        said = escape(m.text) if html else m.text.replace('"', "'")
        clock = f"{m.n // 3600:02}:{m.n // 60 % 60:02}:{m.n % 60:02}"
        return template.format(**m._replace(text=said)._asdict(), clock=clock, after=m.n + 1)

    return lambda log, path: path.write_text(head.format(len(log)) + "".join(map(line, log)) + foot, "utf-8")


def document(fields: Callable[[Message], dict[str, Any]], name: str = "messages") -> Writer:
    return lambda log, path: path.write_text(json.dumps({name: list(map(fields, log))}, indent=1))


def lines(fields: Callable[[Log], dict[str, Any]], size: int = 1) -> Writer:
    return lambda log, path: path.write_text(
        "".join(json.dumps(fields(log[start : start + size])) + "\n" for start in range(0, len(log), size))
    )


def rows(log: Log) -> list[tuple[str, ...]]:
    return [(str(m.n), m.time.isoformat(), m.name, m.text, str(m.parent or "")) for m in log]


def rendered(format: str) -> Writer:
    def write(log: Log, path: Path) -> None:
        units = [jaxdisc.Unit(m.name, m.text) for m in log]
        links = tuple(jaxdisc.Link(n, n + 1, "Comment") for n in range(19))
        parts = [jaxdisc.Dialogue(f"d{n}", "dev", tuple(units[n : n + 20]), links) for n in range(0, len(log), 20)]
        path.write_text(jaxdisc.render(parts, format), "utf-8")
        if format == "rels":
            path.with_suffix(".conllu").write_text(jaxdisc.render(parts, "rels-conllu"), "utf-8")

    return write


def write_parquet(log: Log, path: Path) -> None:
    from pyarrow import parquet, table

    parquet.write_table(table(dict(zip(COLUMNS, zip(*rows(log), strict=True), strict=True))), path)


def write_workbook(log: Log, path: Path) -> None:
    from openpyxl import Workbook

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for row in [COLUMNS, *rows(log)]:
        sheet.append([cell.lstrip("=") for cell in row])
    workbook.save(path)


def telegram(m: Message) -> dict[str, Any]:
    written = {"text": m.text, "text_entities": [{"type": "plain", "text": m.text}], "reply_to_message_id": m.parent}
    return {"id": m.n, "type": "message", "date": m.time.isoformat(), "from": m.name, "from_id": f"u{m.name}"} | written


def discord(m: Message) -> dict[str, Any]:
    author = {"id": f"u{m.name}", "name": m.name, "nickname": m.name, "isBot": False, "roles": []}
    extras: dict[str, Any] = {"attachments": [], "embeds": [], "reference": m.parent and {"messageId": m.parent}}
    plain = {"id": str(m.n), "type": "Default", "timestamp": f"{m.time.isoformat()}+00:00", "isPinned": False}
    return plain | {"content": m.text, "author": author} | extras


def slack(m: Message) -> dict[str, Any]:
    ts = f"{m.time.replace(tzinfo=UTC).timestamp():.6f}"
    return {"type": "message", "user": f"U{m.name}", "user_profile": {"real_name": m.name}, "text": m.text, "ts": ts}


def convokit(log: Log) -> dict[str, Any]:
    (m,) = log
    return {"id": m.n, "conversation_id": m.n // 20, "speaker": m.name, "text": m.text, "meta": {}}


WRITERS: dict[str, Writer] = {
    "table.csv": lambda log, path: write_log(path, iter(rows(log))),
    "table.parquet": write_parquet,
    "table.xlsx": write_workbook,
    "messages.jsonl": lambda log, path: write_log(path, iter(rows(log))),
    "chat-model.jsonl": lines(lambda log: {"messages": [{"role": m.name, "content": m.text} for m in log]}, 4),
    "records.jsonl": rendered("jsonl"),
    "ours.csv": rendered("csv"),
    "ours.conllu": rendered("conllu"),
    "disrpt.rels": rendered("rels"),
    "convokit.jsonl": lines(convokit),
    "qmsum.json": document(lambda m: {"speaker": m.name, "content": m.text}, "meeting_transcripts"),
    "dailydialog.txt": text("{text} __eou__\n"),
    "telegram.json": document(telegram),
    "discord.json": document(discord),
    "slack.json": lambda log, path: path.write_text(json.dumps(list(map(slack, log)))),
    "words.json": document(lambda m: {"text": m.name, "start": m.n, "speaker_id": m.n // 10 % 3}, "words"),
    "telegram.html": text(
        '<div class="message default clearfix" id="message{n}"><div class="body"><div class="pull_right date details"'
        ' title="{time:%d.%m.%Y %H:%M:%S}"></div><div class="from_name">{name}</div><div class="text">{text}</div>'
        "</div></div>\n",
        "<!DOCTYPE html><body>",
        html=True,
    ),
    "discord.html": text(
        "<div class=chatlog__message-group><div data-message-id={n}><div><div><div><span class=chatlog__author>{name}"
        '</span><span class=chatlog__timestamp title="{time:%d %B %Y %H:%M}"></span></div><div class=chatlog__content>'
        "<span>{text}</span></div></div></div></div></div>\n",
        "<!DOCTYPE html><body>",
        html=True,
    ),
    "whatsapp.txt": text("{time:%d/%m/%Y, %H:%M} - {name}: {text}\n"),
    "slack.txt": text("{name}  {time:%I:%M %p}\n{text}\n\n"),
    "transcript.txt": text("[{clock}] {name}: {text}\n"),
    "irc.txt": text("[{time:%H:%M}] <{name}> {text}\n"),
    "captions.srt": text("{after}\n{clock},000 --> {clock},900\n{name}: {text}\n\n"),
    "mail.mbox": text(
        "From a@b.c {time:%c}\nFrom: {name} <a@b.c>\nDate: {time:%a, %d %b %Y %H:%M:%S} +0000\nMessage-ID: <{n}@b.c>\n"
        "\n{text}\n\n"
    ),
    "tier.TextGrid": text(
        '{n}\n{after}\n"{text}"\n',
        'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n{0}\n'
        '<exists>\n1\n"IntervalTier"\n"A"\n0\n{0}\n{0}\n',
    ),
}


def write(data: Path, size: int, path: Path) -> None:
    log = [
        Message(n, datetime.fromisoformat(time), name, re.sub(r"[\s\0-\x1f]+", " ", said), n - 2 if reply_to else None)
        for n, (_, time, name, said, reply_to) in enumerate(messages(data, size))
    ]
    WRITERS[path.name](log, path)


def measure(data: Path, name: str, size: int) -> dict[str, float]:
    with TemporaryDirectory() as folder:
        # In another process, since a job's peak memory is at least ours
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pool.submit(write, data, size, Path(folder, name)).result()
        return usage_of("-m", "jaxdisc", "convert", Path(folder, name))


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("--only", choices=WRITERS, nargs="+", metavar="NAME", help="keep the others' figures")
    args = parser.parse_args()
    figures = json.loads((RESULTS / "readers.json").read_text()) if args.only else {}
    figures.pop("machine", None)
    for name in args.only or WRITERS:
        figures[name] = {str(size): measure(args.data, name, size) for size in SIZES}
    save("readers", figures)
