"""What every parser does, whatever its stages."""

from collections import Counter
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import jaxdisc
from jaxdisc import Dialogue, InputError, Link, Unit
from jaxdisc.parser import run
from jaxdisc.parser.chart import UNKNOWN
from jaxdisc.parser.features import band_cues
from jaxdisc.parser.run import find_links
from jaxdisc.parser.stages import ranker
from tests.parser.conftest import links_of
from tests.support.builders import SAMPLE, random_matrices, write_matrices
from tests.support.channels import busy_channel

HERE = Path(__file__).parent
FILES = ["light_version_1", "general_version_1", "version_1", "version_2_warm", "version_3_nested", "version_4"]
PARSERS = {name: name for name in jaxdisc.defaults.PARSERS} | {name: HERE / f"{name}.parser" for name in FILES}
PARSERS["cues"] = HERE.parent / "release/0.1.0/cues.parser"

NOTICES = Dialogue("notices", "test", (Unit("a", "has joined #help"), Unit("b", "has joined #help")))
LOGS = [busy_channel(45), Dialogue("lone", "test", (Unit("a", ""),)), NOTICES, replace(SAMPLE[0], split="test")]


@pytest.fixture(scope="module", params=PARSERS)
def case(request, tmp_path_factory):
    """A parser, and a function that parses with made-up attention where it reads any."""
    parser = jaxdisc.load_parser(PARSERS[request.param])
    store = None
    if parser.identity:
        matrices = random_matrices(LOGS, identity=parser.identity)
        width = len(parser.stages[-1].means.components) if parser.identity.vector_layer is not None else 0
        vectors = np.random.default_rng(0).random((len(matrices.tokens), width), np.float32) if width else None
        matrices = replace(matrices, cells=matrices.cells / 100, vectors=vectors)
        store = write_matrices(tmp_path_factory.mktemp("store"), matrices, parser.identity)

    def parse(structure="graph", logs=LOGS, parser=parser, **options):
        return find_links(parser, logs, structure, store=store, **options)

    return parser, parse


def test_links_are_guesses_from_earlier_units(case):
    parser, parse = case
    parsed = parse()
    assert [(log.key, log.units) for log in parsed] == [(log.key, log.units) for log in LOGS]
    assert parsed[0].links and not any(log.labelled_units for log in parsed)
    for link in (link for log in parsed for link in log.links):
        assert 0 <= link.parent < link.dependent and 0 < link.confidence <= 1 and link.origin == "guess"
        assert link.type in (parser.types or [None])


@pytest.mark.parametrize("structure", ["tree", "projective"])
def test_a_tree_gives_every_unit_but_the_first_one_parent(case, structure):
    for log in case[1](structure):
        assert [link.dependent for link in log.links] == list(range(1, len(log.units)))
        crossing = [a for a, b in combinations(log.links, 2) if a.parent < b.parent < a.dependent < b.dependent]
        assert structure == "tree" or not crossing


def test_the_likeliest_candidate_is_the_trees_and_the_graph_has_only_candidates(case):
    _, parse = case
    for every, tree, graph in zip(parse("candidates"), parse("tree"), parse(), strict=True):
        chances = {(link.parent, link.dependent): link.confidence for link in every.links}
        assert {(link.parent, link.dependent) for link in graph.links} <= chances.keys()
        totals = Counter()
        for (_, dependent), chance in chances.items():
            totals[dependent] += chance
        assert all(total < 1.001 for total in totals.values())
        for link in tree.links:
            rivals = [chance for (_, dependent), chance in chances.items() if dependent == link.dependent]
            assert chances.get((link.parent, link.dependent)) == max(rivals, default=None)


def test_a_dialogue_is_parsed_alike_alone_and_among_others(case):
    _, parse = case
    assert links_of(parse()) == links_of([parse(logs=[log])[0] for log in LOGS])


def test_known_links_reach_the_first_stage_only_where_asked(case):
    parser, parse = case
    seen = []

    class Watched:
        def __getattr__(self, name):
            return getattr(parser.stages[0], name)

        def __call__(self, batch, before, attention):
            seen.append(before.known[:5].tolist())
            return parser.stages[0](batch, before, attention)

    watched = replace(parser, start=None, own_stages=(Watched(), *parser.stages[1:]))
    links = (Link(0, 2, origin="file"), Link(7, 3), Link(1, 4, confidence=0.9))
    log = replace(LOGS[0], links=links, labelled=(1, 2, 3))
    assert links_of(parse(logs=[log], parser=watched)) == links_of(parse()[:1])
    parse(logs=[log], parser=watched, use_known=True)
    assert seen == [[UNKNOWN] * 5, [UNKNOWN, 0, 2, -4, UNKNOWN]]


def test_it_is_the_same_after_saving_and_after_a_new_cue(case, tmp_path, monkeypatch):
    parser, parse = case
    parser.save(tmp_path / "copy")
    before = parse()

    def with_new(table):
        return {"new": lambda _: 1} | dict(reversed(table.items()))

    monkeypatch.setattr(band_cues, "CUES", with_new(band_cues.CUES))
    for groups in (ranker.CUES, ranker.LATER_CUES):
        for group, table in groups.items():
            monkeypatch.setitem(groups, group, with_new(table))
    copy = jaxdisc.load_parser(tmp_path / "copy")
    assert parse(parser=copy) == before and copy.to_dict() == parser.to_dict() and repr(copy) == repr(parser)


def test_live_takes_it_just_if_it_looks_only_backward(case, monkeypatch):
    parser, parse = case
    if parser.looks_ahead:
        with pytest.raises(InputError, match="reads later messages"):
            jaxdisc.Live(parser)
        return
    live = jaxdisc.Live(parser)
    placed = [live.add(unit.speaker, unit.text, unit.time) for unit in LOGS[0].units]
    monkeypatch.setattr(run, "_BLOCK", 7)
    expected = [(link.parent, link.dependent, link.confidence) for link in parse()[0].links]
    assert [(one.parent, one.index, one.confidence) for one in placed if one.parent is not None] == expected
