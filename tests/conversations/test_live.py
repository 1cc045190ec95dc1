import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import pytest

from jaxdisc import InputError, Link, Live, threads
from jaxdisc.corpus.links import thread_numbers
from jaxdisc.parser.features.history import HORIZON
from tests.support.channels import busy_channel

VERSION_1 = Path(__file__).with_name("live_version_1.json")


def added(live, units, start=0):
    """Every third message uses Reply."""
    return [live.add(u.speaker, u.text, u.time, n, None if n % 3 else n - 4) for n, u in enumerate(units, start)]


def test_it_equals_the_parse_of_the_whole_log_given_replies_included():
    log = busy_channel(330)
    given = {unit: unit // 3 for unit in range(20, 330, 17)}
    live = Live()
    placed = [live.add(u.speaker, u.text, u.time, id=n, reply_to=given.get(n)) for n, u in enumerate(log.units)]

    links = tuple(Link(parent, unit) for unit, parent in given.items())
    (parsed,) = threads(replace(log, links=links, labelled=tuple(given)), parser="light").dialogues
    links = [(p.parent, p.index, None if p.given else p.confidence) for p in placed if p.parent is not None]
    assert links == [(link.parent, link.dependent, link.confidence) for link in parsed.links]
    assert [p.thread for p in placed] == thread_numbers(parsed)
    assert {p.index for p in placed if p.given} == set(given)


@pytest.mark.parametrize("stop", [0, 30, pytest.param(900, marks=pytest.mark.slow)])
def test_it_goes_on_after_a_restart_as_if_there_had_been_none(stop, tmp_path):
    units = busy_channel(stop + 110).units
    live = Live()
    added(live, units[:stop])
    live.save(tmp_path / "live.json")
    assert added(Live.load(tmp_path / "live.json"), units[stop:], stop) == added(live, units[stop:], stop)


@pytest.mark.slow
def test_what_it_holds_stops_growing():
    live = Live(max_ids=50)

    def size_after(start, stop):
        for n in range(start, stop):
            live.add(f"user{n}", f"user{n - 1}: word{n} " + "x" * 5_000, n, id=n)
        (history,) = live._histories.values()
        history = {name: value for name, value in vars(history).items() if name != "_vocabulary"}
        return len(pickle.dumps([history, live._clock, live._recent, live._ids]))

    assert size_after(1_000, 1_000 + HORIZON) == pytest.approx(size_after(2_000, 2_600), rel=0.005)
    assert max(len(unit.text) for _, unit, _ in live._recent.values()) == 1_000


def test_an_unknown_or_forgotten_reply_is_predicted():
    live, plain = Live(max_ids=2), Live()
    for number, speaker in enumerate(["mara", "tom", "ines"]):
        assert live.add(speaker, "is the printer on?", id=number) == plain.add(speaker, "is the printer on?")
    assert live.add("raj", "ines: yes", reply_to=0) == plain.add("raj", "ines: yes")
    assert live.add("lea", "ines: no", reply_to="other") == plain.add("lea", "ines: no")

    placed = live.add("raj", "ines: yes", reply_to="1")
    assert (placed.parent, placed.confidence, placed.given) == (1, 1, True)


def test_an_id_that_comes_again_passes_to_the_later_message():
    live = Live()
    live.add("mara", "first", id="a")
    assert live.add("mara", "second", id="a", reply_to="a").parent == 0
    assert live.add("tom", "third", reply_to="a").parent == 1


def test_a_datetime_is_a_time():
    start = datetime(2024, 3, 14, 10)

    def confidences(time):
        live = Live()
        return [live.add(f"p{n % 2}", "is it on", time(start + timedelta(hours=n))).confidence for n in range(4)]

    assert confidences(lambda time: time) == confidences(str) != confidences(lambda time: None)


def test_threads_of_a_program_may_share_it():
    live = Live()
    with ThreadPoolExecutor(4) as pool:
        placed = pool.map(lambda unit: live.add(unit.speaker, unit.text), busy_channel(100).units)
    assert sorted(p.index for p in placed) == list(range(100))


@pytest.mark.parametrize("wrong", [{"speaker": 7}, {"text": None}, {"time": [1]}, {"id": 1.5}, {"reply_to": True}])
def test_a_bad_message_is_refused_and_leaves_no_trace(wrong):
    live = Live()
    with pytest.raises(InputError, match=f"{next(iter(wrong))} is of type"):
        live.add(**{"speaker": "mara", "text": "hi"} | wrong)
    assert live.add("mara", "hi").index == 0


def test_a_pause_is_right_where_a_later_date_settles_day_and_month():
    def confidences(*times):
        live = Live()
        return [live.add(f"p{n % 2}", "is it on", time).confidence for n, time in enumerate(times)]

    written = confidences("1/12/24, 23:58", "1/12/24, 23:59", "1/13/24, 00:01")
    assert written == confidences("2024-01-12 23:58", "2024-01-12 23:59", "2024-01-13 00:01")


def test_bad_settings_are_refused():
    with pytest.raises(InputError, match="no parser"):
        Live(3)
    with pytest.raises(InputError, match="max_ids"):
        Live(max_ids=-1)


@pytest.mark.parametrize("version", [1, 2])
def test_a_file_of_each_version_still_loads(version):
    live = Live.load(VERSION_1.with_name(f"live_version_{version}.json"))
    reply = live.add("lea", "which one?", reply_to="m1")
    assert (reply.index, reply.parent, reply.thread) == (4, 1, 1)
    assert live.add("mara", "ines: thanks, it mounts now", "10:02").parent == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 3}, "Upgrade"),
        ({"format": "other"}, "not a saved Live"),
        ({"messages": 2}, "damaged"),
        ({"threads": "3"}, "damaged"),
        ({"max_ids": None}, "damaged"),
        ({"recent": [[0, 0, "mara", None, None]]}, "damaged"),
        ({"version": 2, "recent": [[0, 0, "mara", "hi", None, 3]]}, "damaged"),
        ({"ids": [[0]]}, "damaged"),
    ],
)
def test_a_changed_file_is_refused(change, message, tmp_path):
    (tmp_path / "live.json").write_text(json.dumps(json.loads(VERSION_1.read_text()) | change))
    with pytest.raises(InputError, match=message):
        Live.load(tmp_path / "live.json")


def test_a_missing_or_cut_file_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot be read"):
        Live.load(tmp_path / "live.json")
    (tmp_path / "live.json").write_bytes(VERSION_1.read_bytes()[:90])
    with pytest.raises(InputError, match="not a saved Live"):
        Live.load(tmp_path / "live.json")
