import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import jaxdisc
from experiments.measuring import RESULTS
from experiments.ready import scores
from jaxdisc import Dialogue, Unit
from jaxdisc.corpus.notices import is_notice
from jaxdisc.parser import run
from jaxdisc.parser.chart import Chart
from jaxdisc.parser.features.history import NOBODY
from jaxdisc.parser.parser import READY
from jaxdisc.parser.run import find_links
from jaxdisc.parser.stages import ranker
from tests.parser.conftest import batch_of
from tests.support.channels import busy_channel

LIGHT = jaxdisc.load_parser("light")
(RANKER,) = LIGHT.stages
PUBLISHED = ["ubuntu_test", "molweni_test", "msdc_dev", "ami_test", "rust", "stac_dev", "ubuntu_dev_with_button"]
PUBLISHED += ["telegram_ru_test", "discord_meshcore_test", "telegram_busy_test"]
VERSION_1 = Path(__file__).with_name("light_version_1.parser")


def chat(*lines):
    return Dialogue("chat", "test", tuple(Unit(*line) for line in lines))


def parse(dialogue):
    return find_links(LIGHT, [dialogue])[0]


def parents(dialogue):
    return {link.dependent: link.parent for link in parse(dialogue).links}


def rows(*lines):
    return RANKER.shortlist(batch_of(chat(*lines))).window.rows


TWO_TOPICS = chat(
    ("mara", "does anyone know how to mount an ntfs partition?", "10:00"),
    ("tom", "hi all, my wireless card is not detected after the upgrade, any ideas?", "10:00"),
    ("ines", "mara: install ntfs-3g first", "10:01"),
    ("raj", "which wireless card is it?", "10:01"),
    ("mara", "thanks, the partition mounts now", "10:02"),
    ("tom", "raj: a broadcom", "10:02"),
)


def test_two_topics_are_parted():
    assert parents(TWO_TOPICS) == {2: 0, 3: 1, 4: 2, 5: 3}


def test_a_reply_reaches_far_back_to_the_person_it_names():
    chatter = [(f"p{n % 2}x", f"p{1 - n % 2}x: and then step {n} of the recipe") for n in range(80)]
    dialogue = chat(("mara", "how do I resize a partition?"), *chatter, ("ines", "mara: resize it with gparted"))
    assert parents(dialogue)[81] == 0


def test_later_units_and_the_size_of_a_block_change_nothing(monkeypatch):
    log = busy_channel(300)
    whole = parse(log).links
    for length, block in ((1, 256), (40, 1), (150, 7), (300, 101)):
        monkeypatch.setattr(run, "_BLOCK", block)
        start = parse(replace(log, units=log.units[:length]))
        assert start.links == tuple(link for link in whole if link.dependent < length)


def test_notices_have_no_links_and_change_none():
    log = busy_channel(200)
    messages = [index for index, unit in enumerate(log.units) if not is_notice(unit)]
    bare = parents(replace(log, units=tuple(log.units[index] for index in messages)))
    assert len(messages) < 200
    assert parents(log) == {messages[unit]: messages[parent] for unit, parent in bare.items()}


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("=== mara has joined #ubuntu", True),
        ("[~mara@example.org]  has joined #ubuntu", True),
        ("(mara@example.org) has quit (Ping timeout)", True),
        ("is now known as mara_", True),
        ("<@U024> has joined the channel", True),
        ("mara left the group.", True),
        ("=== mara waves", False),
        ("I joined the call", False),
        ("he has left", False),
        ("has quit working since Monday", False),
    ],
)
def test_notices_are_told_from_talk(text, notice):
    assert is_notice(Unit("mara", text)) == notice


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("Mara Lind, is it up?", "Mara Lind"),
        ("@mara is it up?", "Mara Lind"),
        ("thanks Mara!", "Mara Lind"),
        ("trey:try again", "|trey|"),
        ("tre: try again", "|trey|"),
        ("will: try again", "will"),
        ("it will work", None),
        ("zoltan: are you there?", None),  # who speaks only later
    ],
)
def test_names_are_found_among_those_who_spoke_before(text, named):
    found = rows(("Mara Lind", "a"), ("|trey|", "b"), ("will", "c"), ("tom", text), ("zoltan", "d"))["named"][3]
    assert found == (NOBODY if named is None else hash(named))


@pytest.mark.parametrize(
    ("before", "after", "seconds"),
    [
        ("23:59", "00:01", 120),
        ("12:59", "01:00", 60),
        ("59:10", "59:15", 5),
        (2.25, 4, 1.75),
        ("1710000000.000200", 1710000030000, 30),
        ("2024-03-14T10:00:00+01:00", "2024-03-14T09:00:05Z", 5),
        ("01/02/24, 23:59", "02/02/24, 00:01", 120),
        ("2/1/24, 11:59 PM", "2/2/24, 12:01 AM", 120),
        ("12.3.2024 klo 21.15", "13.3.2024 klo 21.16", 86_460),
        ("March 3, 2024 10:00", "March 3, 2024 10:02", 120),
    ],
)
def test_pauses_are_read_from_any_kind_of_time(before, after, seconds):
    found = rows(("a", "x", before), ("b", "y", "no time"), ("a", "z", after))
    assert found["timed"].tolist() == [True, False, True]
    assert found["pause"][2] == 1000 * seconds


def test_odd_units_get_links_with_confidences():
    texts = ["", " ", "?", "\x00", "\ud800", "x" * 100_000, "是吗\uff1f", "@", ":", "===", "a " * 5_000]
    times = [None, "", float("nan"), float("inf"), -1e300, 10**400, "99/99/99", "9" * 500, "0001-01-01", "1/2/3 " * 900]
    lines = [(texts[n % 7][:50], texts[n % len(texts)], times[n % len(times)]) for n in range(120)]
    links = parse(chat(*lines)).links
    assert links and all(0 <= k.parent < k.dependent and 0 < k.confidence <= 1 and k.type is None for k in links)
    assert parse(chat(("a", "has joined #x"))).links == ()


def test_scores_are_exact_so_float64_gives_the_same():
    batch = batch_of(busy_channel(150))
    inputs, weights = RANKER.inputs(batch, Chart.blank(batch.known)), RANKER.weights
    wide = weights._replace(**{k: v.astype(float) for k, v in weights._asdict().items() if k[0] != "e"})
    expected = ranker.score(np, wide, inputs, lambda x: np.rint(x * 64) / 64).logits
    assert np.array_equal(ranker.score(np, weights, inputs, ranker.exact).logits, expected)


def test_the_ready_parser_is_small_and_names_its_sources():
    assert (READY / "light.parser").stat().st_size < 3e6
    assert all(name in repr(LIGHT) for name in ("Ubuntu IRC", "Molweni", "MSDC", "AMI", "CC BY 4.0"))


def test_a_file_of_version_1_still_parses_as_it_did():
    expected = [(None, 1.0), (0, 0.5137), (0, 0.3467), (2, 0.2585), (0, 0.2176), (4, 0.1869)]
    live = jaxdisc.Live(VERSION_1)
    placed = [live.add(unit.speaker, unit.text, unit.time) for unit in TWO_TOPICS.units]
    assert [(one.parent, one.confidence) for one in placed] == expected


@pytest.mark.slow
def test_it_runs_without_jax():
    code = "import sys, jaxdisc; jaxdisc.Live().add('a', 'hi', '10:00'); jaxdisc.threads(jaxdisc.read_corpus()); "
    code += "print({'jax', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.slow
@pytest.mark.parametrize("corpus", PUBLISHED)
@pytest.mark.parametrize("name", ["light", "general"])
def test_a_ready_parser_keeps_its_published_scores(name, corpus, shared):
    published = json.loads((RESULTS / f"{name}.json").read_text())["corpora"][corpus]
    parser = jaxdisc.load_parser(name)
    found = scores.figures(lambda _, dialogues: find_links(parser, dialogues, use_known=True), corpus, shared / "data")
    for key in published.keys() & {"f1", "one_to_one", "exact_f1", "going_on", "replies_found", "f1_with_given_links"}:
        assert found[key] > published[key] - 0.5, key
    assert found.get("replies_found", 1) > found.get("last_other_replies_found", 0)
    assert found["f1"] > found["last_f1"]
    assert found["calibration_error"] < published["calibration_error"] + 0.005


@pytest.mark.slow
def test_an_irc_log_is_parsed_alike_from_its_text_and_from_its_records(shared):
    [log] = jaxdisc.read_corpus(shared / "data/irc/2004-11-15_03.ascii.txt")
    [record] = [d for d in jaxdisc.read_corpus(shared / "data/irc_ubuntu/dev.jsonl") if d.id == log.id]
    from_text = parents(log)
    from_records = {unit + 900: parent + 900 for unit, parent in parents(record).items()}
    assert sum(from_text.get(unit) == from_records.get(unit) for unit in range(1000, 1250)) > 235
