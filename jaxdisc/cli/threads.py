"""`threads`."""

from functools import partial
from typing import Any

import jaxdisc
from jaxdisc import defaults
from jaxdisc.cli.options import PARSER_HELP, AddCommand, add_dialogue_output, add_labels
from jaxdisc.cli.output import inputs_in, output_to


def add_commands(command: AddCommand) -> None:
    threads = command(
        "threads",
        "untangle a chat log or a meeting into its conversations; needs no labels",
        _threads,
        "chat.txt",
        "slack-export.zip --open-questions --since 2024-03-14",
        "chat.txt --out chat.html",
        "meeting.vtt --person Mara --out mara.md",
        "2023.csv 2024.csv --parser light",
    )
    add = threads.add_argument
    add("source", nargs="+", metavar="FILE", help="chat logs or transcripts, a folder of them, or a store")
    add("--parser", metavar="FILE_OR_NAME", help=f"{PARSER_HELP} (default: general)")
    add("--split", metavar="S", help="default: every dialogue")
    view = partial(threads.add_mutually_exclusive_group().add_argument, action="store_const", dest="view")
    view("--index", const="index", help="a row for each thread, with its title and status")
    view("--open-questions", const="open_questions", help="list what somebody still has to answer")
    view("--answers", const="answers", help="each answered question with its answers; as Markdown, a draft FAQ")
    view("--people", const="people", help="each person's totals, and who answers whom")
    view("--topics", const="topics", help="cut a meeting, or any long conversation, into its topics")
    add("--staff", metavar="A,B", help="the helpers (default: those who mostly answer)")
    add("--person", metavar="NAME", help="only what this speaker takes part in")
    add("--since", metavar="TIME", help="from then on: 2024-03-14, '2024-03-14 09:30', 09:30, or 7d before the end")
    add("--until", metavar="TIME", help="only up to and including then")
    add_dialogue_output(threads, "text", defaults.THREAD_FORMATS)
    add("--model", metavar="NAME_OR_DIR", help="where to find a parser's model, if it is not on the Hub")
    add_labels(threads, "keep the parents of the messages that it labels, such as a download of the page")


def _threads(
    force: bool, view: str = "threads", out: str | None = None, format: str | None = None, **options: Any
) -> None:
    with output_to(out, force, inputs_in(options), defaults.THREAD_FORMATS, format) as output:
        output.write(jaxdisc.threads(**options)._pieces(output.format, view))
