from dataclasses import replace

import pytest

import jaxdisc


def test_a_ready_parser_warns_of_dialogues_that_it_learnt_from(shared):
    seen = jaxdisc.read_corpus(shared / "data/molweni/dev.json")[-1]
    shouted = replace(seen, id="other", units=tuple(replace(unit, text=unit.text.upper()) for unit in seen.units))
    unseen = replace(jaxdisc.read_corpus(shared / "data/molweni/test.json")[0], split=seen.split)
    with pytest.warns(jaxdisc.InputWarning, match=r"`light` was fitted on 1 dialogue of these.*other'\."):
        jaxdisc.parse([unseen, shouted], parser=jaxdisc.load_parser("light"))


@pytest.mark.parametrize(("corpus", "learnt"), [("stac", "train"), ("stac", "dev"), ("molweni", "dev")])
def test_the_hashes_hold_what_was_learnt_and_no_test_dialogue(shared, corpus, learnt):
    parser = jaxdisc.load_parser(corpus)
    seen, test = (jaxdisc.read_corpus(shared / f"data/{corpus}/{split}.json") for split in (learnt, "test"))
    long = [dialogue for dialogue in seen if len("".join("".join(u.text.split()) for u in dialogue.units[:20])) >= 40]
    assert parser.learnt_from(seen) == long and parser.learnt_from(test) == []


def test_general_has_learnt_what_its_base_has(shared):
    dev = jaxdisc.read_corpus(shared / "data/molweni/dev.json")
    light, general = (jaxdisc.load_parser(name).learnt_from(dev) for name in ("light", "general"))
    assert light == general and len(light) == 398
