"""The parser of all commands. An argument is named as the parameter that it is passed to."""

from argparse import SUPPRESS, ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Callable

from jaxdisc import __version__
from jaxdisc.cli import build, corpora, evaluate, finetune, fit, parse, report, select, stores, threads, transfer

JOBS = {
    "read chats and meetings": ("threads", "report", "convert"),
    "parse, learn from labels, and score": ("parse", "fit", "evaluate", "audit"),
    "study a model's attention": ("build", "select", "compare", "transfer", "finetune"),
    "look after stores of attention": ("info", "verify", "pack", "merge"),
}
_EXAMPLES = """examples:
  jaxdisc threads chat.txt
  jaxdisc threads slack-export.zip --open-questions
  jaxdisc parse chat.jsonl --out links.jsonl
  jaxdisc evaluate links.jsonl chat.jsonl
  jaxdisc build chat.jsonl --out chat.zarr --model facebook/bart-base
  jaxdisc select chat.zarr

`jaxdisc COMMAND --help` lists a command's options. Layers, heads and units count from 0."""


def make_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="jaxdisc",
        usage="%(prog)s [-h] [--version] COMMAND ...",
        epilog=_EXAMPLES,
        formatter_class=RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"jaxdisc {__version__}")
    commands = parser.add_subparsers(prog="jaxdisc", dest="command", required=True, metavar="COMMAND", help=SUPPRESS)

    def command(name: str, summary: str, run: Callable[..., None], *examples: str) -> ArgumentParser:
        added = commands.add_parser(
            name,
            description=summary,
            epilog="examples:" + "".join(f"\n  jaxdisc {name} {example}" for example in examples),
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        added.set_defaults(run=run)
        return added

    for module in (threads, report, corpora, parse, fit, evaluate, build, select, transfer, finetune, stores):
        module.add_commands(command)
    jobs = [
        f"{job}:" + "".join(f"\n    {name:<10}{commands.choices[name].description}" for name in names)
        for job, names in JOBS.items()
    ]
    parser.description = "\n\n".join(["Untangle chats, and find which utterance answers which in a dialogue.", *jobs])
    return parser
