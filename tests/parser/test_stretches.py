from pathlib import Path

import numpy as np
import pytest

import jaxdisc
from jaxdisc import InputError, Link
from jaxdisc.parser import stretches
from jaxdisc.parser.batch import Batch
from jaxdisc.parser.chart import Chart
from jaxdisc.parser.features.attention import link_attention
from tests.parser.conftest import batch_of
from tests.support.builders import dialogue, write_store
from tests.support.channels import busy_channel

CUES_PARSER = Path(__file__).parents[1] / "release/0.1.0/cues.parser"


@pytest.fixture
def short_stretches(monkeypatch):
    for name, size in {"MAX_UNITS": 30, "BEFORE": 12, "AFTER": 8, "_CORE": 10}.items():
        monkeypatch.setattr(stretches, name, size)


@pytest.mark.parametrize("size", [1, 30, 31, 40, 95])
def test_each_unit_of_a_log_gets_its_link_from_one_stretch(size, short_stretches):
    logs = [dialogue("before", 3), dialogue("log", size), dialogue("after", 33)]
    sizes = []

    class TwoBack:
        needs, looks_ahead, candidates = (), 1, 2

        def prepare(self, batch):
            pass

        def __call__(self, batch, before, attention):
            sizes.extend(len(stretch.units) for stretch in batch.stretches)
            chart = Chart.blank(before.known, 2)._replace(steps=batch.band(2))
            chart.log_chances[:, 1] = 0
            return chart

    parsed = jaxdisc.parse(logs, parser=jaxdisc.Parser(own_stages=(TwoBack(),)))
    assert max(sizes) <= 30
    for log, own in zip(logs, parsed, strict=True):
        assert own.links == tuple(Link(j - 2, j, None, 1) for j in range(2, len(log.units)))


def test_a_fit_reads_only_around_the_labels_and_keeps_each_label_once(short_stretches):
    labelled = (*range(40, 45), *range(500, 525))
    log = dialogue("log", 900, [(j - 3, j) for j in labelled] + [(0, 510)], labelled=labelled)
    pieces = stretches.for_fitting(log)
    assert sum(len(piece.units) for piece in pieces) == 30 + 4 * 20
    assert [piece.start + unit for piece in pieces for unit in piece.labelled] == list(labelled)
    links = [(p.start + link.parent, p.start + link.dependent) for p in pieces for link in p.links]
    assert sorted(links) == sorted([(j - 3, j) for j in labelled] + [(498, 510)])  # the far one stays out of reach
    assert all(piece.units == log.units[piece.start :][: len(piece.units)] for piece in pieces)


def test_a_stretch_has_the_attention_of_its_units_in_the_stored_log(short_stretches, tmp_path):
    log = dialogue("log", 120, [(59, 60), (99, 100)], labelled=(60, 100))
    store = write_store(tmp_path, [dialogue("other", 4), log], band=3)
    batch, pieces = batch_of(log), Batch(stretches.for_fitting(log))
    whole, found = (link_attention(b, b.band(5), store, store.identity).log_mass for b in (batch, pieces))
    rows = np.concatenate([piece.start + np.arange(len(piece.units)) for piece in pieces.stretches])
    valid = pieces.band(5) > 0
    assert len(pieces.stretches) == 2 and np.array_equal(found[valid], whole[rows][valid])


def test_a_fitted_parser_takes_a_log_past_a_stores_limit():
    log = busy_channel(5_200)
    with pytest.warns(jaxdisc.InputWarning, match="one or two threads"):
        (parsed,) = jaxdisc.parse([log], parser=CUES_PARSER, structure="tree")
    assert parsed.units == log.units and [link.dependent for link in parsed.links] == list(range(1, 5_200))
    with pytest.raises(InputError, match="limit of 5,000"):
        jaxdisc.parse([log], parser=CUES_PARSER, structure="projective")
