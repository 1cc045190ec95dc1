"""Allocations that really fail: no machine has the petabytes that they ask for."""

import json
import shutil

import jax.numpy as jnp
import numpy as np
import pytest

import jaxdisc
from jaxdisc import InputError
from jaxdisc.attention import pooling
from jaxdisc.models.checkpoint import tensors
from jaxdisc.models.memory import memory_explained


def in_numpy(*_, **__):
    np.empty(2**55)


def in_xla(*_, **__):
    jnp.zeros(2**47).block_until_ready()


def test_a_model_that_is_too_large(tiny, tmp_path, cli):
    config = shutil.copytree(tiny, tmp_path / "model") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"vocab_size": 10**14}))
    command = ["build", "--out", tmp_path / "s", "--model", config.parent, "--random-weights", 0]
    err = cli(*command, code=2)[1]
    assert f"Too little memory for the model {config.parent}" in err and "--precision bfloat16" in err
    assert "--precision" not in cli(*command, "--precision", "bfloat16", code=2)[1]


def test_weights_that_cannot_be_mapped_are_not_called_unreadable(tiny, monkeypatch):
    def safe_open(*_):
        raise OSError("Cannot allocate memory (os error 12)")

    monkeypatch.setattr(tensors, "safe_open", safe_open)
    with pytest.raises(InputError, match="Too little memory for the model"):
        jaxdisc.Encoder(tiny)


@pytest.mark.parametrize("fail", [in_numpy, in_xla])
def test_a_pass_that_runs_out(tiny, tmp_path, monkeypatch, fail):
    monkeypatch.setattr(pooling, "_attend", fail)
    encoder = jaxdisc.Encoder(tiny)
    with pytest.raises(InputError, match=r"Too little memory .* a build resumes"):
        jaxdisc.build(out=tmp_path, model=encoder, progress=False)
    with pytest.raises(MemoryError, match="Too little memory"):
        list(encoder("sample"))


@pytest.mark.parametrize("given", [None, "XLA_CLIENT_MEM_FRACTION", "XLA_PYTHON_CLIENT_MEM_FRACTION"])
def test_on_a_gpu_the_advice_names_the_cap(given, cli, monkeypatch):
    def on_a_card(*_):
        raise RuntimeError("RESOURCE_EXHAUSTED: Out of memory while trying to allocate 9.00GiB.")

    if given:
        monkeypatch.setenv(given, "0.5")
    expected = f"that {given} gives: 0.5" if given else "at most 75% of a GPU's memory"
    with pytest.raises(InputError, match=expected), memory_explained("for it", "Free some."):
        on_a_card()
    monkeypatch.setattr(jaxdisc.Store, "describe", on_a_card)
    assert expected in cli("info", "sample", code=2)[1]
    monkeypatch.setattr(jaxdisc.Store, "describe", in_xla)
    assert "GPU" not in cli("info", "sample", code=2)[1]


def test_any_other_command_that_runs_out(cli, monkeypatch):
    monkeypatch.setattr(jaxdisc.Store, "describe", in_numpy)
    assert "Too little memory" in cli("info", "sample", code=2)[1]


@pytest.mark.parametrize(
    "error",
    [InputError("unit 3 is 'my GPU is out of memory'"), ValueError("RESOURCE_EXHAUSTED: No space left on device")],
)
def test_other_errors_pass(error):
    with pytest.raises(ValueError) as raised, memory_explained("for it", "Free some."):
        raise error
    assert raised.value is error
