"""Where a command's results go: to standard output, or to a file that is checked before the work starts."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import jaxdisc
from jaxdisc.cli.endings import ending_of, format_for


def show(function: str, as_json: bool, **options: Any) -> None:
    """Call one of jaxdisc's functions, named so that it is not imported before now, and print its result."""
    print_result(getattr(jaxdisc, function)(**options), as_json)


def print_result(result: Any, as_json: bool) -> None:
    print(json.dumps(result.to_dict(), indent=2) if as_json else result)


def print_holdings(store: "jaxdisc.Store") -> None:
    from jaxdisc.wording import counted, printable

    print(printable(f"{store.path} holds {counted(len(store), 'dialogue')}: {', '.join(store.splits) or 'none'}."))


class Output(NamedTuple):
    path: str | None  # None for standard output
    format: str  # csv also for a .tsv or an .xlsx file

    def write(self, pieces: Iterable[str]) -> None:
        """Write text in `format`. CSV comes as a `Sheet`, which can also be written as other kinds of table."""
        from jaxdisc.spreadsheets import Sheet
        from jaxdisc_storage.atomic import written_whole

        if self.path is None:
            self._print(pieces)
            return
        with written_whole(self.path) as file:
            if (ending := ending_of(self.path)) in (".tsv", ".xlsx"):
                assert isinstance(pieces, Sheet)
                if ending == ".xlsx":
                    pieces.write_workbook(file)
                    return
                pieces = pieces.lines("\t")
            file.writelines(piece.encode() for piece in pieces)

    def write_dialogues(self, dialogues: "Sequence[jaxdisc.Dialogue]") -> None:
        from jaxdisc.output.formats import pieces
        from jaxdisc_storage.atomic import written_whole

        if self.path is None or (tokens := _tokens_beside(self.path)) is None:
            self.write(pieces(dialogues, self.format))
            return
        # Both are whole before either takes its place.
        links_text, tokens_text = (jaxdisc.render(dialogues, format).encode() for format in ("rels", "rels-conllu"))
        with written_whole(self.path) as links_file, written_whole(tokens) as tokens_file:
            links_file.write(links_text)
            links_file.flush()
            tokens_file.write(tokens_text)

    def _print(self, pieces: Iterable[str]) -> None:
        from jaxdisc.wording import printable

        if self.format == "csv" and sys.stdout.isatty():  # the only format that keeps control codes as they are
            lines = (line for row in pieces for line in row.split("\n")[:-1])
            pieces = (printable(line.removesuffix("\r")) + "\n" for line in lines)
        sys.stdout.writelines(pieces)


@contextmanager
def output_to(
    out: str | None,
    force: bool,
    inputs: Sequence[object],
    formats: Sequence[str],
    format: str | None = None,
    default: str | None = None,
) -> Iterator[Output]:
    """Check a command's output before its work, which goes into the block.

    Without `force`, nothing in the block replaces a file at `out`, even one that appears meanwhile.

    Args:
        out: The file, or None for standard output.
        force: Whether the file may be replaced.
        inputs: What the command reads, which `out` may never be.
        formats: Those that the command writes.
        format: The one that was asked for. Without it the ending of `out` decides, or else `default`.
        default: By default, the first of `formats`.
    """
    from jaxdisc_storage.atomic import check_output, sparing

    files = [] if out is None else [out]
    if out is not None and "rels" in formats and (tokens := _tokens_beside(out)):
        files.append(tokens)
    for file in files:
        check_output(file, inputs)
    with sparing([] if force else files):
        yield Output(out, format_for(out, formats, format) or default or formats[0])


def _tokens_beside(out: str) -> str | None:
    """The `.conllu` that is written with a `.rels`, whose spans mean nothing without it."""
    if ending_of(out) != ".rels":
        return None
    from jaxdisc.output.disrpt import tokens_path

    return tokens_path(out)


def inputs_in(options: dict[str, Any]) -> list[object]:
    """All that a command with these options reads."""
    from jaxdisc.corpus.sources import label_files
    from jaxdisc_storage.locations import local_paths

    inputs = [options.get(name) for name in ("source", "sources", "store", "stores", "also", "labels")]
    parsers = [options.get("parser"), options.get("start"), options.get("teacher")]
    parser_files = filter(Path.is_file, local_paths(parsers))  # `stac` may also name a folder
    return [*inputs, *label_files(inputs), *parser_files]
