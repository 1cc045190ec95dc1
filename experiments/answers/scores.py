"""How often the views of `threads` are right, each beside its simplest baseline.

python -m experiments.answers.scores DATA [--split dev] [--parser NAME] [--only asks|topics|requests]

labels.jsonl is model-labelled. For some stretches of two chats it has every request: the asker's messages about it, its
status, and the messages that answer it.
"""

import json
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import jaxdisc
from experiments.answers.data import f1, records
from experiments.measuring import command_line, save

MARK = re.compile("[?\uff1f]")
CHECK = re.compile(r"(?:\W|\b(?:yeah|yes|no|okay|ok|right|sorry|pardon|what|huh|hmm|mm|eh|uh|um|oh|really)\b)*", re.I)
FIRST_WORD = re.compile(r"\W*(?:wh\w+|how|is|are|do|does|did|can|could|any\w*|как|что|кто|почему|\u0430)\b", re.I)
OPEN = ("unanswered", "waiting for a helper")


def logs(data: Path, corpus: str, split: str) -> list[jaxdisc.Dialogue]:
    return jaxdisc.read_corpus(data / corpus / f"{split}.jsonl")


def asking(dialogues: list[jaxdisc.Dialogue], parser: str) -> np.ndarray:
    lines = jaxdisc.threads(dialogues, parser=parser).render("jsonl").splitlines()
    return np.array([unit["asks"] for line in lines for unit in json.loads(line)["edus"]])


def asks(data: Path, split: str, parser: str) -> dict[str, Any]:
    """Against AMI's `questions` without its bare checks, and in the chats against the marks that were taken off."""
    figures = {}
    for corpus in ("ami_topics", "chat_discord_meshcore", "chat_telegram_ru", "chat_telegram_busy"):
        whole = logs(data, corpus, split)
        bare = [replace(d, units=tuple(replace(u, text=MARK.sub("", u.text)) for u in d.units)) for d in whole]
        said = [unit.text for dialogue in whole for unit in dialogue.units]
        true = marked = np.array([bool(MARK.search(re.sub(r"https?://\S*[^\s?]", "", text))) for text in said])
        counts = np.ones(len(said), bool)
        found = {
            "marks_removed": asking(bare, parser),
            "first_word_rule": np.array([bool(FIRST_WORD.match(t)) for t in said]),
        }
        if corpus == "ami_topics":
            own = records(data, corpus, split)
            true = np.concatenate([np.isin(np.arange(len(r["edus"])), r["questions"]) for r in own])
            counts = ~(marked & [bool(CHECK.fullmatch(text)) for text in said])
            found |= {"marks_left_in": asking(whole, parser), "mark_alone": marked}
        figures[corpus] = {
            k: f1((v & true)[counts].sum(), v[counts].sum(), true[counts].sum()) for k, v in found.items()
        }
    return figures


def matched(found: Iterable[int], true: Iterable[int], reach: int) -> int:
    """The most pairs within reach, one to one. On a line, taking the earliest that fits is best."""
    left = sorted(true)
    pairs = 0
    for start in sorted(found):
        if (near := next((other for other in left if abs(other - start) <= reach), None)) is not None:
            left.remove(near)
            pairs += 1
    return pairs


def pk(found: list[int], true: list[int], units: int) -> float:
    """How often the two cuts disagree on whether units half a true topic apart are of one topic."""
    apart = max(round(units / (len(true) + 1) / 2), 1)
    ours, theirs = (np.searchsorted(starts, np.arange(units), "right") for starts in (found, true))
    return float(np.mean((ours[apart:] == ours[:-apart]) != (theirs[apart:] == theirs[:-apart])))


def topics(data: Path, split: str, parser: str) -> dict[str, Any]:
    """Even cuts are told how many topics there are. The committees have no test split."""
    figures: dict[str, Any] = {}
    for corpus, own in (("ami_topics", split), ("committee_topics", "dev")):
        meetings = logs(data, corpus, own)
        rows = jaxdisc.threads(meetings, parser=parser).topics()
        true = [[start for start in record["topics"] if start] for record in records(data, corpus, own)]
        sizes = [len(meeting.units) for meeting in meetings]
        ours = [[row.first_unit for row in rows if row.dialogue == m.key and row.first_unit] for m in meetings]
        even = [[size * (n + 1) // (len(t) + 1) for n in range(len(t))] for t, size in zip(true, sizes, strict=True)]
        figures[f"{corpus} {own}"] = {"found": cut_scores(ours, true, sizes), "even": cut_scores(even, true, sizes)}
    return figures


def cut_scores(found: list[list[int]], true: list[list[int]], sizes: list[int]) -> dict[str, float]:
    right = sum(map(matched, found, true, [max(2, size // 100) for size in sizes]))
    mean_pk = round(float(np.mean(list(map(pk, found, true, sizes)))), 3)
    return f1(right, sum(map(len, found)), sum(map(len, true))) | {"pk": mean_pk}


def count(stretch: dict[str, Any], found: Any) -> dict[str, Counter[str]]:
    """An open question is right where it is a message of an open request that no other row has found."""
    inside = range(stretch["start"], stretch["stop"])
    requests = {unit: (units[0], status, answers) for units, status, answers in stretch["requests"] for unit in units}
    still_open = {first for first, status, _ in requests.values() if status in OPEN}

    def tally(rows: Iterable[Iterable[int]], answered: Iterable[tuple[int, int]]) -> Counter[str]:
        firsts = []
        for question, *more in rows:
            labelled = [requests[unit][0] for unit in (question, *more) if unit in requests]
            firsts += labelled[:1] or [-1] * (question in inside)
        right = [q in requests and answer in requests[q][2] for q, answer in answered if q in inside]
        return Counter(
            found=len(firsts),
            right=len(still_open & {*firsts}),
            true=len(still_open),
            answered=len(right),
            first=sum(right),
        )

    views = tally(
        ([row.index, *row.follow_ups] for row in found.open_questions()),
        ((row.question.index, row.answers[0].index) for row in found.answers()),
    )
    messages = {message.index: message for thread in found for message in thread.messages}
    replies = {
        m.parent: m.index
        for _, m in sorted(messages.items(), reverse=True)
        if m.parent in messages and messages[m.parent].speaker != m.speaker
    }
    marked = [index for index, message in messages.items() if MARK.search(message.text)]
    baseline = tally(
        ([index] for index in marked if index not in replies), ((i, replies[i]) for i in marked if i in replies)
    )

    # A thread's status is scored where it holds one labelled request, or lies in the stretch and holds none.
    for thread in found:
        own = {requests[message.index][:2] for message in thread.messages if message.index in requests}
        if len(own) == 1 or (not own and thread.messages[0].index in inside and thread.messages[-1].index in inside):
            status = own.pop()[1] if own else "no question"
            first = thread.messages[0]
            guess = (
                "no question"
                if first.index not in marked
                else "unanswered"
                if len(thread.people) == 1
                else "waiting for the asker"
            )
            views.update(threads=1, status=thread.status == status)
            baseline.update(threads=1, status=guess == status)
    return {"views": views, "mark_and_first_reply": baseline}


def requests(data: Path, split: str, parser: str) -> dict[str, Any]:
    stretches = [json.loads(line) for line in Path(__file__).with_name("labels.jsonl").read_text().splitlines()]
    totals: dict[str, dict[str, Counter[str]]] = {}
    for corpus in ("chat_discord_meshcore", "chat_telegram_busy"):
        for log in logs(data, corpus, split):
            found = jaxdisc.threads(log, parser=parser, progress=False)
            for stretch in (s for s in stretches if (s["split"], s["dialogue"]) == (split, log.id)):
                for name, counts in count(stretch, found).items():
                    for part in (corpus, "both"):
                        totals.setdefault(part, {}).setdefault(name, Counter()).update(counts)
    return {
        part: {
            name: {
                "open_questions": f1(c["right"], c["found"], c["true"]) | {"true": c["true"]},
                "first_answers": {"right": round(100 * c["first"] / c["answered"], 1), "of": c["answered"]},
                "statuses": {"right": round(100 * c["status"] / c["threads"], 1), "of": c["threads"]},
            }
            for name, c in own.items()
        }
        for part, own in sorted(totals.items())
    }


if __name__ == "__main__":
    command = command_line(__doc__)
    command.add_argument("--split", default="test", choices=("dev", "test"))
    command.add_argument("--parser", default="general")
    command.add_argument("--only", choices=("asks", "topics", "requests"), help="print that part, and save nothing")
    args = command.parse_args()
    warnings.simplefilter("ignore", jaxdisc.InputWarning)
    parts = {"asks": asks, "topics": topics, "requests": requests}
    figures = {
        name: part(args.data, args.split, args.parser) for name, part in parts.items() if args.only in (None, name)
    }
    if args.only:
        print(json.dumps(figures))
    else:
        save(f"answers_{args.split}", {"parser": args.parser, **figures})
