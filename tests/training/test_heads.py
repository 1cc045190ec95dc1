"""The heads' curve, in a run with frozen words and a softmax over the markers that is stopped and resumed."""

import json
import shutil
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import jaxdisc
from experiments.random_bart import write_checkpoint
from experiments.stores import READINGS
from experiments.studies import ordering
from jaxdisc import InputError
from jaxdisc.training.ordering import data, validation
from jaxdisc.training.ordering.examples import OrderingTask, batches
from jaxdisc.training.ordering.model import OrderingModel
from jaxdisc.training.ordering.recipe import Recipe
from jaxdisc.training.ordering.step import Trainer
from tests.support.builders import dialogue, random_dialogues, write_corpus
from tests.support.ordering import in_pytorch
from tests.training.conftest import SMALL

VERSION_1 = Path(__file__).with_name("version_1")
CORPUS = [
    replace(item, units=dialogue(item.key, len(item.units)).units)  # so that no text is in both splits
    for seed, split in enumerate(["train", "dev"])
    for item in random_dialogues(seed, 8, split, most=5)
    if item.links
]
OPTIONS = {"max_steps": 3, "batch_size": 1, "learning_rate": 0.01, "freeze_embeddings": True, "markers_only": True}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return write_checkpoint(tmp_path_factory.mktemp("models") / "model", dropout=0.0, **SMALL)


@pytest.fixture(scope="module")
def resumed(model, tmp_path_factory):
    """Its checkpoint is of step 1, and it has logged the point of step 2."""
    out = tmp_path_factory.mktemp("runs") / "run"
    options = OPTIONS | {"out": out, "model": model, "watch_every": 2, "checkpoint_minutes": 0, "progress": False}
    step = Trainer.step
    steps = iter([step, step])
    with pytest.MonkeyPatch.context() as patch:
        # Ordering dev takes seconds to compile, and is not what is tested here.
        patch.setattr(validation, "predict", lambda _, examples, *__: [(item, item.answer) for item in examples])
        patch.setattr(Trainer, "step", lambda *arguments: next(steps)(*arguments))
        with pytest.raises(StopIteration):
            jaxdisc.finetune(CORPUS, **options)
        assert json.loads((out / "finetune.json").read_text())["step"] == 1
        patch.setattr(Trainer, "step", step)
        return jaxdisc.finetune(CORPUS, **options)


@pytest.mark.slow
def test_the_curve_goes_on_and_ends_as_the_oracle_heads_of_both_models(resumed, model, tmp_path):
    assert [point["step"] for point in resumed.curve] == [0, 2, 3]
    assert resumed.curve[0]["heads"] != resumed.curve[-1]["heads"]
    for point, folder in ((resumed.curve[0], model), (resumed.curve[-1], resumed.out)):
        store = jaxdisc.build(CORPUS, out=tmp_path / str(point["step"]), model=folder, progress=False)
        for split in ("dev", "train"):
            for reading, how in READINGS.items():
                selection = jaxdisc.select(store, split, sizes=(), **how)
                found = point["heads"][split]
                assert found[reading] == json.loads(json.dumps(selection["oracle"].to_dict()))
                assert (found["links"], found["last_f1"]) == (selection.gold_links, selection["last"].f1)
    assert "train by mass" in str(resumed) and "train LAST" in str(resumed)


@pytest.mark.slow
def test_the_run_is_that_of_pytorch_though_it_was_watched_and_stopped(resumed, model, tmp_path):
    recipe = Recipe(epochs=7, shuffles=8, seed=0, precision="float32", **OPTIONS)
    start = OrderingModel(model)
    task = OrderingTask(start.tokenizer, start.config, start.max_tokens)
    words = len(start.tokenizer)
    task.add_markers(max(len(item.units) for item in CORPUS))
    theirs = in_pytorch(start, start.load("float32", False, recipe.rng("new tokens"))[0], tmp_path)
    import torch

    train = [item for item in CORPUS if item.split == "train"]
    answers = start.tokenizer.convert_tokens_to_ids(["<s>", "</s>", "<eos>"]) + task.markers
    records = map(json.loads, Path(resumed.out, "metrics.jsonl").read_text().splitlines())
    steps = [record for record in records if "loss" in record]
    optimiser = torch.optim.AdamW(theirs.parameters(), eps=1e-8, weight_decay=0)
    for (example,), ours in zip(batches(task, train, recipe, 0), steps, strict=True):
        optimiser.zero_grad()
        logits = theirs(torch.tensor([example.source]), labels=torch.tensor([example.labels])).logits[0]
        loss = (logits[:, answers].logsumexp(1) - logits[range(len(logits)), example.labels]).mean()
        loss.backward()
        theirs.model.shared.weight.grad[:words] = 0
        norm = torch.nn.utils.clip_grad_norm_(theirs.parameters(), 1.0)
        optimiser.param_groups[0]["lr"] = ours["learning_rate"]
        optimiser.step()
        assert (ours["loss"], ours["gradient_norm"]) == pytest.approx((loss.item(), norm.item()), rel=1e-3)

    found = load_file(Path(resumed.out, "model.safetensors"))["model.shared.weight"]
    expected = theirs.model.shared.weight.detach().numpy()
    np.testing.assert_array_equal(found[:words], expected[:words])
    assert abs(found - expected)[words:].mean() < 1e-5


@pytest.mark.slow
def test_the_study_keeps_a_curve_whose_run_is_lost_or_starts_again(resumed, tmp_path, monkeypatch):
    monkeypatch.setattr(ordering, "CACHE", tmp_path)
    monkeypatch.setattr(ordering, "RESULTS", tmp_path / "results")
    metrics = shutil.copytree(resumed.out, tmp_path / "run") / "metrics.jsonl"
    assert ordering.kept_curve("run") == resumed.curve
    metrics.write_text(json.dumps(resumed.curve[0]) + '\n{"step": 1, "lo')
    assert ordering.kept_curve("run") == resumed.curve
    (tmp_path / "run/finetune.json").write_text('{"settings": {"seed": 1}}')
    assert ordering.kept_curve("run") == resumed.curve[:1]
    shutil.rmtree(tmp_path / "run")
    assert ordering.kept_curve("run") == resumed.curve[:1]
    dev = resumed.curve[0]["heads"]["dev"]
    assert f"|0|{dev['mean']['f1']:.2f}|{dev['mass']['f1']:.2f}|" in ordering.curve_table(resumed.curve).markdown()


def test_only_dialogues_with_links_are_watched_and_of_train_a_fixed_sample():
    linked = [dialogue(str(number), 2, [(0, 1)]) for number in range(500)]
    bare = [dialogue(f"bare {number}") for number in range(500)]
    found = data.watched(bare + linked, bare[:9])
    assert list(found) == ["train"] and len(found["train"]) == 400
    assert found["train"] == data.watched(linked, [])["train"] != linked[:400]
    with pytest.raises(InputError, match=r"no links.*--watch-every"):
        data.watched(bare, bare)


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["--freeze-embeddings", "--markers-only"])
def test_a_run_of_the_first_release_is_not_resumed_with_a_new_option(flag, cli, tmp_path):
    folder = shutil.copytree(VERSION_1, tmp_path / "copy")
    command = ["finetune", folder / "chat.jsonl", "--model", folder / "model", "--out", folder / "run"]
    _, error = cli(*command, "--max-steps", 2, "--learning-rate", 0.01, flag, code=2)
    assert f"holds a run with {flag[2:].replace('-', '_')} False, not True." in error


@pytest.mark.slow
@pytest.mark.parametrize("given", [{}, {"learning_rate": 5e-6}])
def test_the_short_preset_is_the_run_that_was_measured_unless_a_flag_differs(given, model, cli, tmp_path):
    corpus = write_corpus(tmp_path / "chat.jsonl", CORPUS)
    flags = ["--preset", "short", "--pause-at", 1, *(["--learning-rate", 5e-6] if given else [])]
    out, _ = cli("finetune", corpus, "--model", model, "--out", tmp_path / "run", "--json", *flags)

    measured = json.loads((ordering.RESULTS / f"{ordering.DEFAULT_RUN}.json").read_text())["settings"]
    expected = {field.name: measured[field.name] for field in fields(Recipe)} | given
    assert expected.items() <= json.loads(out)["settings"].items()
