"""The stages of `light` and `general` are learnt by the trainer of `fit`."""

from dataclasses import replace

import numpy as np
import pytest

import jaxdisc
from jaxdisc import Dialogue, Link, Parser, Unit
from jaxdisc.parser.stages.ranker import CUES, LATER_CUES, Ranker
from jaxdisc.parser.stretches import Stretch
from jaxdisc.parser.training.heads import fit_heads
from jaxdisc.parser.training.ranker import TYPES, Examples, Recipe, calibrated, fit_ranker
from tests.parser.conftest import TELLING

RECIPE = Recipe(steps=60, learning_rate=0.03, word_width=2, unit_width=4, link_width=8, second_width=8)
LIGHT = jaxdisc.load_parser("light")


def monologues(seed):
    """Each message follows its own speaker's last."""
    latest, links = {}, []
    speakers = np.random.default_rng(seed).choice(list("abcd"), 200).tolist()
    for index, speaker in enumerate(speakers):
        if speaker in latest:
            links.append(Link(latest[speaker], index))
        latest[speaker] = index
    return Dialogue(str(seed), "chat", tuple(Unit(speaker, "so") for speaker in speakers), tuple(links))


@pytest.mark.slow
@pytest.mark.parametrize("base", [None, LIGHT])
def test_a_ranker_learns_a_rule_that_parsing_then_follows(base):
    groups = CUES | LATER_CUES if base else CUES
    ranker = Ranker(LIGHT.stages[0].words, {group: tuple(cues) for group, cues in groups.items()}, LIGHT.stages[0].rule)
    examples = Examples.of(ranker, base, (Stretch.whole(monologues(seed)) for seed in range(3)))
    ranker = fit_ranker(ranker, [(1, examples)], replace(RECIPE, type_weight=0.3 if base else 0), seed=0)
    (parsed,) = jaxdisc.parse(monologues(9), parser=Parser(own_stages=(ranker,), start=base, types=TYPES))
    scores = jaxdisc.evaluate(parsed, monologues(9))
    assert scores.f1 > 95 > 40 > scores.last_f1
    assert {link.type for link in parsed.links} == {"Continuation" if base else None}


@pytest.mark.slow
def test_the_head_that_knows_the_parent_gets_the_weight(store):
    heads = fit_heads(LIGHT, [(store.dialogues("train"), store)])
    assert np.unravel_index(heads.slopes.argmax(), (2, 3, 4)) == (0, *TELLING)
    with_heads = Parser(own_stages=(heads,), start=LIGHT)
    f1 = [jaxdisc.evaluate(jaxdisc.parse(store, parser=parser), store).f1 for parser in (LIGHT, with_heads)]
    assert f1[0] < 50 and f1[1] > 80


def test_a_parser_that_is_too_sure_gets_a_higher_temperature():
    raw = replace(LIGHT, own_stages=(replace(LIGHT.stages[0], temperature=1, cautions=(0, 0)),))

    def temperature(log):
        return calibrated(raw, [[log]]).stages[0].temperature

    (own,) = jaxdisc.parse(monologues(0), parser=LIGHT)
    agreed = replace(own, links=tuple(Link(link.parent, link.dependent) for link in own.links), labelled=None)
    unrelated = replace(own, links=monologues(1).links, labelled=None)
    assert temperature(agreed) < 1 < temperature(unrelated)
