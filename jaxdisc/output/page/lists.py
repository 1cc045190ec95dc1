"""What the page's lists hold of a log: its threads, open questions, answers and topics, and the times to filter by."""

import math
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from jaxdisc.conversations.digest import Digest
from jaxdisc.conversations.titles import thread_title
from jaxdisc.corpus.times import day_of, timeline
from jaxdisc_storage import Unit


def list_contents(digest: Digest, indexes: Sequence[int], topics: bool = False) -> dict[str, Any]:
    """Of the threads whose units are `indexes`, counted among those. A meeting has `topics` anyway."""
    log = digest.log
    places: dict[Any, int] = {index: place for place, index in enumerate(indexes)}
    threads = (
        (number, own) for number, own in enumerate(log.members_of) if own[0] in places and not log.is_lone_notice(own)
    )
    held = [request for request in digest.requests if request.question in places]
    answered = ((request, [places[index] for index in request.answers if index in places]) for request in held)
    urls = ((request.question, log.graph.url(log.units[request.question])) for request in held)
    return {
        "index": {places[own[0]]: [digest.title(number), digest.status(number), len(own)] for number, own in threads},
        "questions": list(_open_questions(digest, places)),
        "answers": [
            [places[own.question], answers, places.get(own.confirmation)] for own, answers in answered if answers
        ],
        "topics": list(_topics(digest, places)) if topics or digest.is_meeting else [],
        "urls": {places[index]: url for index, url in urls if url},
        **_times(log.units, indexes),
    }


def _open_questions(digest: Digest, places: dict[int, int]) -> Iterator[list[Any]]:
    """Each with its follow-ups. Where a filter leaves out its thread, it goes by the message that asks it again."""
    for request in digest.open:
        if units := [places[index] for index in (request.question, *request.follow_ups) if index in places]:
            yield [units[0], {"status": request.status, "units": units}]


def _topics(digest: Digest, places: dict[int, int]) -> Iterator[list[Any]]:
    """A title may not give away words of messages that the page leaves out."""
    for topic in digest.topics:
        every = range(topic.first_unit, topic.last_unit + 1)
        if not (own := [index for index in every if index in places]):
            continue
        said = " ".join(digest.log.units[index].text for index in own).casefold()
        is_safe = len(own) == len(every) or all(word in said for word in re.findall(r"\w+", topic.title.casefold()))
        yield [places[own[0]], places[own[-1]], topic.title if is_safe else thread_title(digest.log, own, None)]


def _times(units: Sequence[Unit], indexes: Sequence[int]) -> dict[str, Any]:
    """Seconds by the file's own clock. A unit without a time counts as the one before it."""
    first = next((unit.at for unit in units if unit.at is not None), None)
    if first is None:
        return {}
    line = [_on_the_wall(unit) for unit in units] if day_of(first) else timeline(units)
    seconds: list[int | None] = []
    last = None
    for index in indexes:
        last = last if math.isnan(line[index]) else math.floor(line[index])
        seconds.append(last)
    return {"seconds": seconds, "clock": "dated" if day_of(first) else "daily" if isinstance(first, str) else "elapsed"}


def _on_the_wall(unit: Unit) -> float:
    return datetime.fromisoformat(str(unit.at)).replace(tzinfo=UTC).timestamp() if day_of(unit.at) else math.nan
