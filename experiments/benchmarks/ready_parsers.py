"""`threads` with each ready parser for chats, as whole processes, on small and large inputs.

python -m experiments.benchmarks.ready_parsers DATA [--against CHECKOUT]

DATA holds the folders `irc` and `irc_ubuntu`. CHECKOUT is a folder with another version of the repository, whose
`light` is timed beside ours, and on the IRC log its default. Run it twice: the first run downloads and compiles.
"""

import csv
from pathlib import Path
from tempfile import TemporaryDirectory

from experiments.benchmarks.long_log import COLUMNS, messages, write_log
from experiments.benchmarks.small_jobs import OURS, command
from experiments.measuring import command_line, save, usage_of

TINY = 4  # messages of a tiny dialogue


def usage(checkout: Path, log: Path, parser: str, rounds: int) -> dict[str, float]:
    """Of the quickest run."""
    runs = (usage_of(*command(checkout, "threads", log, "--parser", parser)) for _ in range(rounds))
    return min(runs, key=lambda run: run["seconds"])


def main(data: Path, against: Path | None) -> None:
    irc = min((data / "irc").glob("*.ascii.txt"))
    figures = {}
    with TemporaryDirectory() as folder:
        logs = {"1250": Path(folder, irc.name)} | {
            name: Path(folder, f"{name}.csv") for name in ("100000", "1000000", "tiny")
        }
        logs["1250"].write_bytes(irc.read_bytes())  # without its file of links
        for size in ("100000", "1000000"):
            write_log(logs[size], messages(data, int(size)))
        with logs["tiny"].open("w", encoding="utf-8", newline="") as file:
            rows = ([number // TINY, *row[:-1]] for number, row in enumerate(messages(data, 30_000 * TINY)))
            csv.writer(file).writerows([["dialogue", *COLUMNS[:-1]], *rows])
        for name, log in logs.items():
            rounds = 1 if name == "1000000" else 2
            parsers = ("light", "general", "deep") if name == "1250" else ("light", "general")
            figures[name] = {parser: usage(OURS, log, parser, 1 if parser == "deep" else rounds) for parser in parsers}
            if against:
                figures[name]["against"] = usage(
                    against.resolve(), log, "general" if name == "1250" else "light", rounds
                )
    save("ready_parsers", figures)


if __name__ == "__main__":
    arguments = command_line(__doc__)
    arguments.add_argument("--against", type=Path, metavar="CHECKOUT")
    main(**vars(arguments.parse_args()))
