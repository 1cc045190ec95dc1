import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import pytest
from safetensors.numpy import load_file

import jaxdisc
from experiments.random_bart import write_checkpoint
from jaxdisc import InputError
from jaxdisc.training.ordering.step import Trainer
from tests.support.builders import dialogue, files_of, write_corpus
from tests.training.conftest import SMALL

SAMPLE = [replace(d, split="train" if d.split == "test" else "dev") for d in jaxdisc.read_corpus()[9:]]
FLAGS = ["--epochs", "4", "--shuffles", "2", "--batch-size", "3", "--learning-rate", "1e-3"]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return write_corpus(tmp_path_factory.mktemp("corpus") / "chat.jsonl", SAMPLE)


@pytest.fixture(scope="module")
def start(corpus, small, tmp_path_factory):
    cache = str(tmp_path_factory.mktemp("cache"))

    def run(out, *flags, **environment):
        command = [sys.executable, "-m", "jaxdisc", "finetune", corpus, "--model", small, "--out", out, *FLAGS, *flags]
        environment = os.environ | {"XDG_CACHE_HOME": cache, "JAX_PLATFORMS": "cpu"} | environment
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=environment)

    return run


def finish(process):
    out, err = process.communicate(timeout=600)
    assert process.returncode == 0, err
    return out, err


@pytest.fixture(scope="module")
def clean(start, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "clean"
    return out, *finish(start(out))


def metrics(folder):
    records = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return [{name: value for name, value in record.items() if name not in ("seconds", "time")} for record in records]


@pytest.mark.slow
def test_what_a_run_shows_and_leaves(clean, small):
    folder, out, err = clean
    assert "32/32" in err and "loss=" in err and "F1 (LAST)" in out and "accuracy (chance)" in out
    steps = [record for record in metrics(folder) if "loss" in record]
    assert [step["learning_rate"] for step in steps] == pytest.approx(np.linspace(1e-3, 0, 33)[:-1])
    assert [record["step"] for record in metrics(folder) if "epoch" in record] == [8, 16, 24, 32]
    card = (folder / "README.md").read_text()
    assert "12 dialogues of train" in card and "chat.jsonl" in card and "0.001" in card
    assert not (folder / "checkpoints").exists()
    assert not any(str(small.parents[1]).encode() in data for data in files_of(folder).values())


@pytest.mark.slow
def test_the_output_is_a_model_for_jaxdisc_and_for_transformers(clean, tmp_path):
    folder = clean[0]
    oracle = jaxdisc.select(jaxdisc.build(SAMPLE[:3], out=tmp_path, model=folder, progress=False))["oracle"]
    assert [metrics(folder)[-1][name] for name in ("layer", "head", "f1")] == [oracle.layer, oracle.head, oracle.f1]
    pytest.importorskip("torch")
    from transformers import AutoTokenizer, BartForConditionalGeneration

    tokenizer, model = AutoTokenizer.from_pretrained(folder), BartForConditionalGeneration.from_pretrained(folder)
    inputs = tokenizer("[shuffled]<S0> spk1: yes<S1> spk2: ok?[orig]", return_tensors="pt")
    assert tokenizer.convert_ids_to_tokens(inputs.input_ids[0, :3]) == ["<s>", "[shuffled]", "<S0>"]
    assert model.generate(**inputs).shape[1] > 1
    assert len(tokenizer("<S0>", split_special_tokens=True, add_special_tokens=False).input_ids) > 1


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_weights(clean, start, tmp_path):
    out, rng = tmp_path / "run", np.random.default_rng(0)
    for lines in (3, 9, 20):  # the ninth is the first epoch's scores
        with start(out, "--checkpoint-minutes", "0") as process:
            while not (out / "metrics.jsonl").exists() or (out / "metrics.jsonl").read_text().count("\n") < lines:
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.002)
            time.sleep(rng.uniform(0, 0.1))
            process.kill()
        assert process.returncode == -signal.SIGKILL and not (out / "config.json").exists()
    assert json.loads((out / "finetune.json").read_text())["step"] >= 17
    finish(start(out))
    assert (out / "model.safetensors").read_bytes() == (clean[0] / "model.safetensors").read_bytes()
    assert metrics(out) == metrics(clean[0])


@pytest.mark.slow
def test_a_paused_run_gives_its_model_so_far_and_goes_on_to_the_same_weights(cli, clean, corpus, small, tmp_path):
    out = tmp_path / "run"
    command = ["finetune", corpus, "--model", small, "--out", out, *FLAGS]
    assert "paused at step 5 of 32" in cli(*command, "--pause-at", 5)[0]
    assert not (out / "config.json").exists()
    assert json.loads((out / "finetune.json").read_text())["step"] == 5

    paused = json.loads(cli(*command, "--pause-at", 11, "--watch-every", 8, "--json")[0])
    assert (paused["out"], paused["paused_at"]) == (str(out / "step-11"), 11)
    assert [point["step"] for point in paused["curve"]] == [8, 11]
    assert "steps taken" in (out / "step-11/README.md").read_text()
    store = jaxdisc.build(SAMPLE[:3], out=tmp_path / "store", model=paused["out"], progress=False)
    assert jaxdisc.select(store)["oracle"].f1 == paused["epochs"][-1]["f1"]

    # As if it had been killed before the model was whole: the checkpoint gives the same one again.
    model = files_of(out / "step-11")
    (out / "step-11/config.json").unlink()
    cli(*command, "--pause-at", 11)
    assert files_of(out / "step-11") == model

    assert json.loads(cli(*command, "--pause-at", 99, "--json")[0])["paused_at"] is None
    assert (out / "model.safetensors").read_bytes() == (clean[0] / "model.safetensors").read_bytes()
    assert [x for x in metrics(out) if "loss" in x] == [x for x in metrics(clean[0]) if "loss" in x]

    before = files_of(out)
    assert json.loads(cli(*command, "--pause-at", 11, "--json")[0]) == paused
    assert "kept no model of step 7" in cli(*command, "--pause-at", 7, code=2)[1]
    assert "too small for pause" in cli(*command, "--pause-at", 0, code=2)[1]
    assert files_of(out) == before


@pytest.mark.slow
def test_several_devices_give_one_devices_result(clean, start, tmp_path):
    finish(start(tmp_path, JAX_NUM_CPU_DEVICES="2"))
    for ours, theirs in zip(metrics(tmp_path), metrics(clean[0]), strict=True):
        assert all(shape[0] == 2 for shape in ours.pop("micro_batches", []))
        assert ours.pop("dialogues", None) == theirs.get("dialogues")
        assert ours == pytest.approx({name: theirs[name] for name in ours}, rel=1e-3)
    expected = load_file(clean[0] / "model.safetensors")
    errors = [abs(value - expected[name]).mean() for name, value in load_file(tmp_path / "model.safetensors").items()]
    assert 0 < np.median(errors) < 1e-6  # not 0: the sums were taken in another order


@pytest.mark.slow
def test_a_finished_run_is_left_alone_and_another_is_refused(cli, clean, corpus, small):
    folder, before = clean[0], files_of(clean[0])
    command = ["finetune", corpus, "--model", small, "--out", folder, *FLAGS]
    assert len(json.loads(cli(*command, "--json")[0])["epochs"]) == 4
    assert "seed 0, not 1" in cli(*command, "--seed", 1, code=2)[1]
    assert "is not a fine-tuning run" in cli(*command, "--out", small, code=2)[1]
    assert "too small for epochs" in cli(*command, "--epochs", 0, code=2)[1]
    assert "positive number" in cli(*command, "--learning-rate", "nan", code=2)[1]
    assert files_of(folder) == before


@pytest.mark.slow
def test_a_loss_that_is_not_finite_keeps_the_last_good_checkpoint(small, tmp_path, monkeypatch):
    step, rates = Trainer.step, iter([1e-3, 1e-3, 1e30, 1e-3, 1e-3])
    monkeypatch.setattr(Trainer, "step", lambda self, examples, _: step(self, examples, next(rates)))
    with pytest.raises(InputError, match=r"not finite at step 4.*checkpoint of step 2 is kept.*--learning-rate"):
        jaxdisc.finetune(SAMPLE, out=tmp_path, model=small, batch_size=3, checkpoint_minutes=0, progress=False)
    assert [path.name for path in (tmp_path / "checkpoints").iterdir()] == ["2"]


@pytest.mark.slow
def test_a_checkpoint_of_version_1_resumes(tmp_path):
    """The folder holds a toy model, and a run on it that was stopped after the first of two steps."""
    folder = shutil.copytree(Path(__file__).with_name("version_1"), tmp_path / "copy")
    options = {"model": folder / "model", "max_steps": 2, "learning_rate": 1e-2, "progress": False}
    for name in ("run", "anew"):
        jaxdisc.finetune(folder / "chat.jsonl", out=folder / name, **options)
    expected = load_file(folder / "anew/model.safetensors")
    for name, value in load_file(folder / "run/model.safetensors").items():
        assert "k_proj.bias" in name or abs(value - expected[name]).mean() < 1e-4, name


@pytest.mark.slow
def test_running_out_of_memory_on_resuming_is_no_damage(tmp_path, monkeypatch):
    def run_out(*_, **__):
        jax.numpy.zeros(2**47).block_until_ready()

    folder = shutil.copytree(Path(__file__).with_name("version_1"), tmp_path / "copy")
    checkpoint = files_of(folder / "run/checkpoints")
    options = {"out": folder / "run", "model": folder / "model", "max_steps": 2, "learning_rate": 1e-2}
    monkeypatch.setattr("orbax.checkpoint.StandardCheckpointer.restore", run_out)
    with pytest.raises(InputError, match=r"^Too little memory for fine-tuning.* resumes from its last checkpoint"):
        jaxdisc.finetune(folder / "chat.jsonl", **options)
    assert files_of(folder / "run/checkpoints") == checkpoint

    monkeypatch.undo()
    (folder / "run/checkpoints/1/_METADATA").write_text("{")
    with pytest.raises(InputError, match="checkpoints/1 is damaged"):
        jaxdisc.finetune(folder / "chat.jsonl", **options)


@pytest.mark.slow
def test_a_checkpoint_that_does_not_fit_on_the_disk_is_the_disks_error(tmp_path):
    """In a process of its own, since the limit is the whole process's."""
    script = f"""
import resource, numpy
from jaxdisc.training.ordering.run_folder import RunFolder
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
try:
    RunFolder({str(tmp_path)!r}).save(1, dict(weights=numpy.random.rand(20_000)))
except OSError as error:
    print(error.filename)
"""
    process = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=200)
    assert process.stdout.strip() == str(tmp_path / "checkpoints/1"), process.stderr


@pytest.mark.slow
def test_a_tiny_model_learns_to_order_dialogues_that_it_has_not_seen(tmp_path):
    """Units open with words of a fixed order, and end in noise. No dialogue stands twice."""
    rng, words = np.random.default_rng(0), ["a", "the", "is", "it", "I", "to"]

    def made(number):
        texts = [f"{words[rank]} {rng.integers(10**2)}" for rank in sorted(rng.choice(6, 3, replace=False))]
        return dialogue(str(number), texts, split="train" if number >= 100 else "dev")

    model = write_checkpoint(tmp_path / "model", spread=0.05, dropout=0.0, **SMALL)
    corpus = [made(number) for number in range(1100)]
    summary = jaxdisc.finetune(
        corpus,
        out=tmp_path / "run",
        model=model,
        epochs=1,
        shuffles=16,
        batch_size=16,
        learning_rate=3e-3,
        progress=False,
    )
    scores = summary.epochs[-1]
    assert scores["perfect_match"] > 80 > 20 > scores["chance_perfect_match"] and scores["kendall_tau"] > 0.8, scores


def test_bad_input_is_refused_before_jax_is_imported(corpus, tmp_path):
    program = """
import sys, jaxdisc
corpus, out = sys.argv[1:]
for bad in ({"epochs": 0}, {"corpus": out}, {"out": corpus + "/run"}):
    try:
        jaxdisc.finetune(**{"corpus": corpus, "out": out} | bad)
    except (jaxdisc.InputError, FileNotFoundError):
        print("refused", "jax" in sys.modules)
"""
    command = [sys.executable, "-c", program, corpus, tmp_path / "absent"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "refused False\n" * 3
