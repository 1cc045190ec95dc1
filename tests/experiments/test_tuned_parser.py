"""The comparison of learned parsers before and after sentence ordering."""

import numpy as np
import pytest

import jaxdisc
from experiments.studies import tuned_parser
from tests.support.builders import random_dialogues, write_store


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:On these labels")  # the attention is noise
def test_single_draws_compare_as_in_evaluate(tmp_path):
    test = random_dialogues(1, 60)
    store = write_store(tmp_path / "store", random_dialogues(0, 30, "train") + test)
    counts = tuned_parser.drawn_counts(store, "train", size=6, draws=2)

    parsers = [jaxdisc.fit(store, "train", size=6, seed=seed, progress=False) for seed in (0, 1)]
    first, second = (jaxdisc.parse(store, "test", parser=parser) for parser in parsers)
    scores = jaxdisc.evaluate(second, test, against=first)
    expected = scores.against["f1"]
    found = tuned_parser.compared(counts[:1], counts[1:])
    assert found["after"] == pytest.approx([scores.f1], abs=1e-3)
    assert found["difference"] == pytest.approx(expected["difference"]) != 0
    assert found["interval"] == pytest.approx(expected["interval"], abs=1)


def test_the_gain_is_of_the_second_over_the_first():
    # Two draws, each of three dialogues with ten links. The second draw gains two links a dialogue, the first none.
    before = np.tile([5, 10, 10], (2, 3, 1))
    after = before.copy()
    after[1, :, 0] = 7
    point = {"split": "dev", "size": 10, **tuned_parser.compared(before, after)}
    row = "|10 of dev|50.0±0.0|60.0±10.0|+10.00 [+10.00, +10.00]|1 of 2|"
    assert row in tuned_parser.table([point], last=40).markdown()
