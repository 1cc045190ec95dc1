"""The CPU seconds of each view of `threads`, against the plain one's.

python -m experiments.answers.speed DATA [--messages 1000 1000000]

The log repeats the messages of three chats, 40 seconds apart, without their links.
"""

import csv
from datetime import datetime, timedelta
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from experiments.answers.data import records
from experiments.measuring import command_line, rounded, save, usage_of

CHATS = {"chat_telegram_busy": "dev", "chat_discord_meshcore": "dev", "chat_discord_pyscript": "train"}
VIEWS = ("", "--index", "--open-questions", "--answers", "--people", "--topics")


def write_log(data: Path, messages: int, path: Path) -> None:
    units = [unit for chat, split in CHATS.items() for record in records(data, chat, split) for unit in record["edus"]]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["time", "speaker", "text"])
        for number, unit in zip(range(messages), cycle(units)):
            writer.writerow([datetime(2020, 1, 1) + timedelta(seconds=40 * number), unit["speaker"], unit["text"]])


def run(log: Path, view: str) -> tuple[float, float]:
    """CPU seconds, and gigabytes at the peak."""
    used = usage_of("-m", "jaxdisc", "threads", log, "--parser", "light", *view.split())
    return used["cpu_seconds"], used["peak_gigabytes"]


if __name__ == "__main__":
    parser = command_line(__doc__)
    parser.add_argument("--messages", type=int, nargs="+", default=[1000, 1_000_000])
    args = parser.parse_args()
    figures = {}
    with TemporaryDirectory() as folder:
        for messages in args.messages:
            write_log(args.data, messages, log := Path(folder) / "log.csv")
            runs = {
                view or "plain": min(run(log, view) for _ in range(1 if messages > 10_000 else 5)) for view in VIEWS
            }
            figures[str(messages)] = {
                "cpu_seconds": rounded({view: own[0] for view, own in runs.items()}),
                "peak_gigabytes": rounded({view: own[1] for view, own in runs.items()}),
            }
    save("answers_speed", figures)
