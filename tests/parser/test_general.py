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
from jaxdisc.parser import general_cues
from jaxdisc.parser.container import READY
from jaxdisc.parser.general import TYPES, LinkAttention, load_general
from jaxdisc.parser.light import load_light
from jaxdisc.parser.light_cues import CUE_STEPS
from tests.parser.test_light import TWO_TOPICS
from tests.support.builders import random_matrices, write_matrices
from tests.support.channels import busy_channel

VERSION_1 = Path(__file__).with_name("general_version_1.parser")


@pytest.fixture(scope="module")
def encoder():
    return jaxdisc.Encoder(load_general().identity.model)


def made_up(dialogue, parser=None, band=None):
    matrices = random_matrices([dialogue], identity=(parser or load_general()).identity, band=band)
    return replace(matrices, cells=matrices.cells / 100)


def test_the_first_passes_cues_against_sums_over_a_dense_matrix():
    first = load_light().rank(busy_channel(70))
    size = len(first.facts)
    dense = np.zeros((size, size))  # [parent, dependent]
    for unit, column in zip(*np.nonzero(first.inputs.valid), strict=True):
        dense[first.inputs.parents[unit, column], unit] = np.exp(first.log_chances[unit, column])
    speakers = first.facts["speaker"]
    cues = general_cues.inputs_of(first).link_cues[..., -len(general_cues.LINK_CUES) :] / CUE_STEPS

    for unit, column in zip(*np.nonzero(first.inputs.valid), strict=True):
        parent = first.inputs.parents[unit, column]
        later = np.arange(size) > unit
        by_parent = speakers == speakers[parent]
        expected = {
            "earlier siblings": dense[parent, :unit].sum(),
            "later replies by others": dense[parent, later & ~by_parent].sum(),
            "own later siblings": dense[parent, later & (speakers == speakers[unit])].sum(),
            "crossings": dense[parent + 1 : unit, later].sum(),
            "its speaker replies to the dependent": (dense[unit] * by_parent)[: unit + general_cues.AHEAD + 1].sum(),
        }
        found = dict(zip(general_cues.LINK_CUES, cues[unit, column], strict=True))
        for name, amount in expected.items():
            assert found[name] == pytest.approx(2 * np.log1p(amount), abs=0.6 / CUE_STEPS), name


def test_a_links_attention_is_the_cells_of_the_linked_units_past_the_notices():
    log = busy_channel(40)
    first = load_light().rank(log)
    matrices = made_up(log, band=5)
    figures = LinkAttention.of(first, matrices)
    mass = matrices.dense(0) * matrices.tokens
    assert figures.stored.any() and (first.inputs.valid & ~figures.stored).any()
    for row, column in zip(*np.nonzero(first.inputs.valid), strict=True):
        unit, parent = first.messages[[row, first.inputs.parents[row, column]]]
        both = np.array([mass[..., unit, parent], mass[..., parent, unit]])
        assert figures.stored[row, column] == np.isfinite(both).all()
        np.testing.assert_allclose(figures.log_mass[row, column], np.log(np.fmax(both, 1e-4)).ravel(), atol=1e-5)


def test_a_unit_has_one_typed_parent_or_none_and_a_notice_has_no_link():
    log = busy_channel(120)
    links = load_general().parse(log, made_up(log)).links
    assert len({link.dependent for link in links}) == len(links) > 50
    for link in links:
        assert link.parent < link.dependent and link.type in TYPES and 0 < link.confidence <= 1
        assert not is_notice(log.units[link.parent]) and not is_notice(log.units[link.dependent])
    for units in [(Unit("a", "has joined #help"),), (Unit("a", ""),)]:
        lone = Dialogue("lone", "test", units)
        assert load_general().parse(lone, made_up(lone)).links == ()


def test_it_is_small_names_its_sources_and_holds_the_light_that_ships():
    parser = jaxdisc.load_parser("general")
    assert (READY / "general.parser").stat().st_size < 3e6
    assert all(source["licence"] in parser.notes[0] for source in parser.first.sources)
    assert parser.first.parse(busy_channel(60)) == load_light().parse(busy_channel(60))


def test_a_saved_parser_parses_alike(tmp_path):
    load_general().save(tmp_path / "copy")
    log = busy_channel(60)
    assert jaxdisc.load_parser(tmp_path / "copy").parse(log, made_up(log)) == load_general().parse(log, made_up(log))


def test_a_file_of_version_1_still_parses_as_it_did():
    parser = jaxdisc.load_parser(VERSION_1)
    links = parser.parse(TWO_TOPICS, made_up(TWO_TOPICS, parser)).links
    expected = json.loads(VERSION_1.with_suffix(".json").read_text())
    assert [[link.parent, link.dependent, link.type] for link in links] == [link[:3] for link in expected]
    assert [link.confidence for link in links] == pytest.approx([link[3] for link in expected], abs=2e-3)


def test_another_models_store_is_refused_with_the_command_that_builds_its_own():
    with pytest.raises(InputError, match=r"jaxdisc build .* --model sentence-transformers/all-MiniLM-L6-v2"):
        jaxdisc.parse("sample", parser="general")


def test_a_model_that_cannot_be_had_leads_to_light(tmp_path):
    with pytest.raises(InputError, match="--parser light"):
        jaxdisc.threads([TWO_TOPICS], model=tmp_path)


@pytest.mark.slow
def test_its_store_is_parsed_without_jax(tmp_path):
    log = busy_channel(30)
    store = write_matrices(tmp_path, made_up(log), load_general().identity)
    script = "import sys, jaxdisc; print(jaxdisc.threads(sys.argv[1]).dialogues[0].links[0].type, 'jax' in sys.modules)"
    type, imported = subprocess.check_output([sys.executable, "-c", script, store.path], text=True).split()
    assert type in TYPES and imported == "False"


@pytest.mark.slow
def test_it_is_the_default_of_threads_and_gives_the_same_from_a_store(encoder, tmp_path):
    (found,) = jaxdisc.threads([TWO_TOPICS], model=encoder, progress=False).dialogues
    assert {link.dependent: link.parent for link in found.links} == {2: 0, 3: 1, 4: 2, 5: 3}
    assert [link.type for link in found.links][::3] == ["Question_answer_pair"] * 2
    store = jaxdisc.build([TWO_TOPICS], out=tmp_path / "store", model=encoder, progress=False)
    assert jaxdisc.parse(store, parser="general") == [found]


@pytest.mark.slow
@pytest.mark.parametrize("corpus", ["rust", "stac_dev"])
def test_the_ready_parser_keeps_its_published_scores(corpus, encoder, shared):
    def parse(_, dialogues):
        bare = [replace(dialogue, links=None, labelled=None) for dialogue in dialogues]
        return jaxdisc.threads(bare, model=encoder, progress=False).dialogues

    published = json.loads((RESULTS / "general.json").read_text())["corpora"][corpus]
    found = scores.figures(parse, corpus, shared / "data")
    assert found["f1"] > published["f1"] - 0.5 > found["last_f1"]
