"""The long log of the benchmarks: Ubuntu IRC's messages repeated, as CSV or as JSON Lines with a message a line."""

import csv
import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import cycle, islice
from pathlib import Path

COLUMNS = ("id", "time", "speaker", "text", "reply_to")
START = datetime(2024, 1, 1)


def messages(data: Path, count: int) -> Iterator[tuple[str, ...]]:
    """As a service exports them: with long ids and dates, and one in ten a reply."""
    with (data / "irc_ubuntu/train.jsonl").open(encoding="utf-8") as logs:
        units = [unit for log in logs for unit in json.loads(log)["edus"]]
    for number, unit in enumerate(islice(cycle(units), count)):
        time = START + timedelta(seconds=7 * number)
        reply_to = f"m{number - 2:017}" if number % 10 == 9 else ""
        yield f"m{number:017}", time.isoformat(), unit["speaker"], unit["text"], reply_to


def write_log(path: Path, rows: Iterator[tuple[str, ...]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        if path.suffix == ".csv":
            csv.writer(file).writerow(COLUMNS)
            csv.writer(file).writerows(rows)
        else:
            file.writelines(json.dumps(dict(zip(COLUMNS, row, strict=True))) + "\n" for row in rows)
