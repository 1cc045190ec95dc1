"""`report`."""

from typing import Any

import jaxdisc
from jaxdisc.cli.options import AddCommand, add_attention_view, add_force, add_labels
from jaxdisc.cli.output import inputs_in, output_to


def add_commands(command: AddCommand) -> None:
    report = command(
        "report",
        "write one HTML page to read conversations, explore heads and label dialogues in",
        _report,
        "chat.txt --out chat.html",
        "chat.zarr --labels mine.jsonl --labels theirs.jsonl --out round2.html",
        "before.zarr after.zarr --triangle lower --score mass --out ordering.html",
    )
    add = report.add_argument
    add("stores", nargs="+", metavar="FILE", help="a store, or several of the same dialogues; or corpus files")
    add("--out", required=True, metavar="FILE.html")
    add_force(report)
    add("--parser", metavar="FILE_OR_NAME", help="whose links are shown (default: as for `threads`)")
    add("--model", metavar="NAME_OR_DIR", help="where to find a parser's model, if it is not on the Hub")
    add_attention_view(report)
    add("--labelled-split", metavar="S", help="where labelled dialogues are drawn from (default: dev)")
    add(
        "--megabytes",
        type=int,
        metavar="N",
        help="beyond this size, hold a sample of the dialogues (default: 12)",
    )
    add("--seed", type=int, metavar="N", help="of the sample, the draws and the bootstrap (default: 0)")
    add_labels(report, "go on from these labels, such as an earlier download")


def _report(out: str, force: bool, **options: Any) -> None:
    from jaxdisc.wording import printable
    from jaxdisc_storage.atomic import is_stream

    with output_to(out, force, inputs_in(options), ["html"]):
        page = jaxdisc.report(out=out, **options)
    if not is_stream(page):
        print(printable(f"Wrote {out}, {page.stat().st_size / 1e6:.1f} MB. Open it in a browser."))
