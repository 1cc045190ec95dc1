"""Options that several commands have."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Sequence
from typing import Any

from jaxdisc import defaults

# A command's name, its summary, the function that runs it, and examples of its arguments -> its parser.
AddCommand = Callable[..., ArgumentParser]

PARSER_HELP = f"a file from `fit`, or one of {', '.join(defaults.PARSERS)}"
_PREFIX = "input_format."  # keeps them apart from a command's own options


def add_input_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading corpus files")

    def add(flag: str, field: str, help: str, **settings: Any) -> None:
        group.add_argument(flag, dest=_PREFIX + field, help=help, default=None, **settings)

    add(
        "--input-format",
        "name",
        "transcript, csv, parquet, captions, tiers, messages, html, slack, whatsapp, mail, stac, dailydialog, "
        "disrpt, qmsum, irc, "
        "convokit or conllu (default: by content)",
        metavar="F",
    )
    add("--encoding", "encoding", "of text files (default: by content)", metavar="NAME")
    add(
        "--column",
        "columns",
        "the column of speaker, text, dialogue, id, reply_to, type, time, date or split: its name, its number from 1, "
        "or nothing for none; may be repeated",
        metavar="FIELD=NAME",
        type=_column,
        action="append",
    )
    add("--speakers", "speakers", "the only names that start a turn in a transcript or captions", metavar="A,B")
    add("--cut", "cut", "cut into dialogues by thread, by day or at blank lines", metavar="thread,day,blank")
    add("--gap", "gap", "cut where nobody speaks for longer than this", metavar="MINUTES", type=float)
    add(
        "--time-order",
        "time_order",
        "day-month, month-day, hour-minute or minute-second, where the file does not show how its times are written",
        metavar="ORDER",
    )
    add("--sentences", "sentences", "split turns into a unit for each sentence", action="store_true")
    add("--language", "language", "whose rules --sentences follows (default: en)", metavar="CODE")


def _column(text: str) -> tuple[str, str]:
    field, equals, name = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"write {text!r} as FIELD=NAME, as in speaker=Author")
    return field.strip().lower().replace("-", "_"), name


def gather_input_options(options: dict[str, Any]) -> dict[str, Any]:
    """`options`, with those of `add_input_options` made into the one argument `input_format`."""
    from jaxdisc.corpus.options import InputFormat

    given = {name.removeprefix(_PREFIX): value for name, value in options.items() if name.startswith(_PREFIX)}
    others = {name: value for name, value in options.items() if not name.startswith(_PREFIX)}
    return others | {"input_format": InputFormat(**given)} if given else others


def add_model(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("running the model on a corpus").add_argument
    add("--model", metavar="NAME_OR_DIR", help=f"a Hub name or a folder (default: {defaults.MODEL})")
    add("--revision", metavar="REV", help="a Hub model's branch, tag or commit (default: main, or the parser's)")
    add(
        "--precision", choices=defaults.PRECISIONS, help="of the model's products; sums stay float32 (default: float32)"
    )
    add(
        "--template",
        metavar="TEXT",
        help=f"how the model sees a unit (default: '{defaults.TEMPLATE}'; {{speaker}} is the real name)",
    )
    add(
        "--overlap",
        type=float,
        metavar="SHARE",
        help="of a window that a long dialogue's next window reads again; 0.2 is faster, and holds fewer distant pairs "
        "(default: 0.5, or the parser's)",
    )
    add_input_options(parser)


def add_attention_view(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--split", metavar="S", help="default: a corpus's test split where there is one, else every dialogue")
    add(
        "--triangle",
        choices=defaults.TRIANGLES,
        help="read attention from parent to dependent (upper, the default) or back (lower, as for a causal model)",
    )
    add("--score", choices=defaults.SCORES, help="the mean over tokens (default), or times the key unit's tokens")


def add_decoder(parser: ArgumentParser) -> None:
    help = "of a head's trees: projective (eisner, the default), or each unit's best earlier parent (greedy)"
    parser.add_argument("--decoder", choices=defaults.DECODERS, help=help)


def add_teacher(parser: ArgumentParser) -> None:
    help = f"the parser whose links silver follows, or none (default: {defaults.TEACHER})"
    parser.add_argument("--teacher", metavar="FILE_OR_NAME", help=help)


def add_labels(parser: ArgumentParser, help: str = "a corpus whose links are used in place of the store's") -> None:
    parser.add_argument("--labels", metavar="FILE", action="append", help=f"{help}; several are joined")
    add_input_options(parser)


def add_dialogue_output(parser: ArgumentParser, otherwise: str, formats: Sequence[str] = defaults.FORMATS) -> None:
    add = parser.add_argument
    add("--format", choices=formats, help=f"default: by the ending of --out, else {otherwise}")
    add(
        "--out", metavar="FILE", help="write to a file instead of standard output; csv can also be a .tsv or .xlsx file"
    )
    add_force(parser)


def add_force(parser: ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace an output file that exists")


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", dest="as_json", help="print JSON, unrounded")


def read_layers(text: str) -> range:
    first, dash, last = text.partition("-")
    if not (first.isdecimal() and (last.isdecimal() or not dash) and int(first) <= int(last or first) < 10_000):
        raise ArgumentTypeError(f"{text!r} is no run of layers. Write FIRST-LAST, such as 8-16.")
    return range(int(first), int(last or first) + 1)
