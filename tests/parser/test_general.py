import json
import subprocess
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import jaxdisc
from jaxdisc import InputError
from jaxdisc.corpus.notices import is_notice
from jaxdisc.parser.features import later_cues
from jaxdisc.parser.features.attention import link_attention
from jaxdisc.parser.features.tables import CUE_STEPS
from jaxdisc.parser.parser import READY
from jaxdisc.parser.run import find_links
from jaxdisc.parser.training.ranker import TYPES
from tests.parser.conftest import batch_of, links_of
from tests.parser.test_light import LIGHT, TWO_TOPICS
from tests.support.builders import random_matrices, write_matrices
from tests.support.channels import busy_channel

GENERAL, DEEP = map(jaxdisc.load_parser, ["general", "deep"])
VERSION_1 = Path(__file__).with_name("general_version_1.parser")


def made_up(dialogue, parser=None, band=None):
    matrices = random_matrices([dialogue], identity=(parser or DEEP).identity, band=band)
    return replace(matrices, cells=matrices.cells / 100)


def test_the_first_passes_cues_against_sums_over_a_dense_matrix():
    log = busy_channel(70)
    batch = batch_of(replace(log, units=tuple(unit for unit in log.units if not is_notice(unit))))
    first = LIGHT.chart(batch)
    size = len(first.steps)
    dense = np.zeros((size, size))  # [parent, dependent]
    for unit, column in zip(*np.nonzero(first.steps), strict=True):
        dense[unit - first.steps[unit, column], unit] = np.exp(first.prior()[unit, column])
    speakers = np.array([unit.speaker for unit in batch.units])
    cues = GENERAL.stages[1].inputs(batch, first).link_cues[..., -len(later_cues.LINK_CUES) :] / CUE_STEPS

    for unit, column in zip(*np.nonzero(first.steps), strict=True):
        parent = unit - first.steps[unit, column]
        later = np.arange(size) > unit
        by_parent = speakers == speakers[parent]
        expected = {
            "earlier siblings": dense[parent, :unit].sum(),
            "later replies by others": dense[parent, later & ~by_parent].sum(),
            "own later siblings": dense[parent, later & (speakers == speakers[unit])].sum(),
            "crossings": dense[parent + 1 : unit, later].sum(),
            "its speaker replies to the dependent": (dense[unit] * by_parent)[: unit + later_cues.AHEAD + 1].sum(),
        }
        found = dict(zip(later_cues.LINK_CUES, cues[unit, column], strict=True))
        for name, amount in expected.items():
            assert found[name] == pytest.approx(2 * np.log1p(amount), abs=0.6 / CUE_STEPS), name


def test_a_links_attention_is_the_cells_of_the_linked_units_past_the_notices():
    log = busy_channel(40)
    batch = batch_of(log)
    steps = LIGHT.chart(batch).steps
    parser = jaxdisc.load_parser(VERSION_1)
    matrices = made_up(log, parser, band=5)
    figures = link_attention(batch, steps, [matrices], parser.identity)
    mass = matrices.dense(0) * matrices.tokens
    assert figures.stored.any() and ((steps > 0) & ~figures.stored).any()
    for row, column in zip(*np.nonzero(steps), strict=True):
        unit, parent = row, row - steps[row, column]
        both = np.array([mass[..., unit, parent], mass[..., parent, unit]])
        assert figures.stored[row, column] == np.isfinite(both).all()
        np.testing.assert_allclose(figures.log_mass[row, column], np.log(np.fmax(both, 1e-4)).ravel(), atol=1e-5)


def parse(log, parser, folder):
    return jaxdisc.parse(write_matrices(folder, made_up(log, parser), parser.identity), parser=parser)[0].links


def test_a_unit_has_one_typed_parent_or_none_and_a_notice_has_no_link(tmp_path):
    log = busy_channel(90)
    links = parse(log, DEEP, tmp_path)
    assert len({link.dependent for link in links}) == len(links) > 40
    for link in links:
        assert link.type in TYPES and not is_notice(log.units[link.parent]) and not is_notice(log.units[link.dependent])


def test_it_is_small_names_its_sources_and_holds_the_light_that_ships():
    assert (READY / "general.parser").stat().st_size < 3e6 and LIGHT.notes[0] in GENERAL.notes
    assert jaxdisc.parse(busy_channel(60), parser=GENERAL.start) == jaxdisc.parse(busy_channel(60), parser=LIGHT)


def test_a_file_of_version_1_still_parses_as_it_did(tmp_path):
    links = parse(TWO_TOPICS, jaxdisc.load_parser(VERSION_1), tmp_path)
    expected = json.loads(VERSION_1.with_suffix(".json").read_text())
    assert [[link.parent, link.dependent, link.type] for link in links] == [link[:3] for link in expected]
    assert [link.confidence for link in links] == pytest.approx([link[3] for link in expected], abs=2e-3)


def test_another_models_store_is_refused_with_the_command_that_builds_its_own():
    with pytest.raises(InputError, match=r"jaxdisc build .* --model HuggingFaceTB/SmolLM2-360M-Instruct"):
        find_links(DEEP, [], store=jaxdisc.open_store("sample"))


def test_a_model_that_cannot_be_had_leads_to_general(tmp_path):
    with pytest.raises(InputError, match="--parser general"):
        jaxdisc.threads([TWO_TOPICS], parser="deep", model=tmp_path)


@pytest.mark.slow
def test_its_store_is_parsed_without_jax(tmp_path):
    log = busy_channel(30)
    store = write_matrices(tmp_path, made_up(log), DEEP.identity)
    script = "import sys, jaxdisc; (log,) = jaxdisc.parse(sys.argv[1], parser='deep'); "
    script += "print(log.links[0].type, 'jax' in sys.modules)"
    type, imported = subprocess.check_output([sys.executable, "-c", script, store.path], text=True).split()
    assert type in TYPES and imported == "False"


def test_it_is_the_default_of_threads():
    (found,) = jaxdisc.threads([TWO_TOPICS]).dialogues
    assert {link.dependent: link.parent for link in found.links} == {2: 0, 3: 1, 4: 2, 5: 3}
    assert [link.type for link in found.links][::3] == ["Question_answer_pair"] * 2


@pytest.mark.slow
def test_deep_reads_a_store_of_all_layers_and_serves_as_a_base(shared, tmp_path):
    some = jaxdisc.read_corpus(shared / "data/stac/dev.json")[:20]
    encoder = jaxdisc.Encoder(DEEP.identity.model)
    store = jaxdisc.build(some, out=tmp_path / "store", model=encoder, progress=False)
    parsed = jaxdisc.parse(store, parser="deep")
    scores = jaxdisc.evaluate(parsed, some)
    assert scores.f1 > scores.last_f1 and links_of(parsed) != links_of(jaxdisc.parse(some))
    assert links_of(jaxdisc.parse(some[:2], parser="deep", model=encoder, progress=False)) == links_of(parsed[:2])
    with warnings.catch_warnings(action="ignore", category=jaxdisc.InputWarning):  # the base may score higher
        fitted = jaxdisc.fit(store, start="deep", progress=False)
    assert fitted.to_dict()["start"] == "deep" and fitted.f1 > fitted.scores["last"]["f1"]
    assert jaxdisc.parse(some[:1], parser=fitted, model=encoder, progress=False)[0].links
