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
from jaxdisc import Dialogue, InputError, Unit
from jaxdisc.corpus.notices import is_notice
from jaxdisc.parser import container, light
from jaxdisc.parser.history import NOBODY, History
from jaxdisc.parser.light import Cursor, load_light
from tests.support.channels import busy_channel

READY = container.READY / "light.parser"
VERSION_1 = Path(__file__).with_name("light_version_1.parser")


def chat(*lines):
    return Dialogue("chat", "test", tuple(Unit(*line) for line in lines))


def parents(dialogue, **options):
    return {link.dependent: link.parent for link in load_light().parse(dialogue, **options).links}


def rows(*lines):
    return History(load_light().vocabulary).extend(chat(*lines).units).rows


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
    whole = load_light().parse(log).links
    for length, block in ((1, 256), (40, 1), (150, 7), (300, 101)):
        monkeypatch.setattr(light, "_BLOCK", block)
        start = load_light().parse(replace(log, units=log.units[:length]))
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
    links = load_light().parse(chat(*lines)).links
    assert links and all(0 <= k.parent < k.dependent and 0 < k.confidence <= 1 and k.type is None for k in links)
    assert load_light().parse(chat()).links == load_light().parse(chat(("a", "has joined #x"))).links == ()


def test_scores_are_exact_so_float64_gives_the_same():
    parser = load_light()
    inputs = light.inputs_of(History(parser.vocabulary).extend(busy_channel(150).units))
    wide = parser.weights._replace(**{k: v.astype(float) for k, v in parser.weights._asdict().items() if k[0] != "e"})
    expected = light.score(np, wide, inputs, lambda x: np.rint(x * 64) / 64).logits
    assert np.array_equal(light.score(np, parser.weights, inputs, light.exact).logits, expected)


def test_the_ready_parser_is_small_and_names_its_sources():
    parser = load_light()
    assert READY.stat().st_size < 3e6 and len(parser.sources) == 4
    assert all(source["licence"] in parser.notes[0] and "NC" not in source["licence"] for source in parser.sources)


def test_a_saved_parser_parses_alike(tmp_path):
    load_light().save(tmp_path / "copy.parser")
    copy = load_light(tmp_path / "copy.parser")
    assert copy.notes == load_light().notes
    assert copy.parse(busy_channel(60)) == load_light().parse(busy_channel(60))


def test_a_file_of_version_1_still_parses_as_it_did():
    expected = [(None, 1.0), (0, 0.5137), (0, 0.3467), (2, 0.2585), (0, 0.2176), (4, 0.1869)]
    assert Cursor(load_light(VERSION_1)).advance(TWO_TOPICS.units) == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[:-2] + b"\x01\x02", "checksum"),
        (lambda data: data.replace(b'version\\": 1', b'version\\": 2'), "Upgrade"),
        (lambda data: data[:500], "not a light parser"),
        (lambda data: READY.with_name("molweni.parser").read_bytes(), "not a light parser"),
    ],
)
def test_a_bad_file_is_refused(change, message, tmp_path):
    (tmp_path / "bad.parser").write_bytes(change(VERSION_1.read_bytes()))
    with pytest.raises(InputError, match=message):
        load_light(tmp_path / "bad.parser")


def test_a_missing_file_and_one_of_other_cues_are_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no such parser"):
        load_light(tmp_path / "none.parser")
    monkeypatch.setitem(light.CUE_NAMES, "link", light.CUE_NAMES["link"][::-1])
    with pytest.raises(InputError, match="other cues"):
        load_light(VERSION_1)


@pytest.mark.slow
def test_it_runs_without_jax():
    code = "import sys, jaxdisc; jaxdisc.Live().add('a', 'hi', '10:00'); print({'jax', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.slow
@pytest.mark.parametrize("corpus", ["ubuntu_test", "molweni_test", "msdc_dev", "ami_test", "rust", "stac_dev"])
def test_the_ready_parser_keeps_its_published_scores(corpus, shared):
    published = json.loads((RESULTS / "light.json").read_text())["corpora"][corpus]
    found = scores.figures(lambda _, dialogues: list(map(load_light().parse, dialogues)), corpus, shared / "data")
    for name in published.keys() & {"f1", "one_to_one", "exact_f1", "going_on", "open_precision", "open_recall"}:
        assert found[name] > published[name] - 0.5, name
    assert found["f1"] > found["last_f1"]
    assert found["calibration_error"] < published["calibration_error"] + 0.005


@pytest.mark.slow
def test_an_irc_log_is_parsed_alike_from_its_text_and_from_its_records(shared):
    [log] = jaxdisc.read_corpus(shared / "data/irc/2004-11-15_03.ascii.txt")
    [record] = [d for d in jaxdisc.read_corpus(shared / "data/irc_ubuntu/dev.jsonl") if d.id == log.id]
    from_text = parents(log)
    from_records = {unit + 900: parent + 900 for unit, parent in parents(record).items()}
    assert sum(from_text.get(unit) == from_records.get(unit) for unit in range(1000, 1250)) > 235
