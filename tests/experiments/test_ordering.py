"""The sentence-ordering study, from training to its tables, on a toy model and made-up dialogues."""

import pytest

import jaxdisc
from experiments import stores
from experiments.random_bart import write_checkpoint
from experiments.studies import ordering
from tests.support.builders import random_dialogues, write_corpus
from tests.training.conftest import SMALL


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::jaxdisc.InputWarning")  # the links are noise
def test_the_tables_compare_the_paused_model_with_the_untuned_one(tmp_path, monkeypatch):
    data = tmp_path / "data"
    (data / "stac").mkdir(parents=True)
    for seed, (split, count) in enumerate({"train": 20, "dev": 80, "test": 30}.items()):
        write_corpus(data / "stac" / f"{split}.json", random_dialogues(seed, count, split))
    untuned = str(write_checkpoint(tmp_path / "untuned", **SMALL))
    recipe = {"max_steps": 4, "pause_at": 2, "learning_rate": 0.1, "watch_every": 2, "progress": False}
    monkeypatch.setattr(stores, "CACHE", tmp_path)
    monkeypatch.setattr(ordering, "CACHE", tmp_path)
    monkeypatch.setattr(ordering, "RESULTS", tmp_path / "results")
    monkeypatch.setattr(ordering, "LARGE", untuned)
    monkeypatch.setattr(ordering, "RUNS", {"toy": recipe})

    tables = {"test": ordering.before_and_after("toy", data), "train": ordering.on_train("toy", data)}
    models = {"before": untuned, "after": tmp_path / "toy/step-2"}
    built = [jaxdisc.build(data / "stac", out=tmp_path / name, model=model) for name, model in models.items()]
    for split, table in tables.items():
        before, after = (jaxdisc.select(store, split, labelled_split="dev")["semi_10"].f1 for store in built)
        assert before != after
        assert f"|mean|semi 10|{before:.2f}|{after:.2f}|{after - before:+.2f} [" in table.markdown()
    assert [point["step"] for point in ordering.kept_curve("toy")] == [0, 2]

    recipe["learning_rate"] = 0.2
    with pytest.raises(jaxdisc.InputError, match="learning_rate"):  # and not the kept result of 0.1
        ordering.result("toy", data)
