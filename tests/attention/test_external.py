import re
from pathlib import Path

import numpy as np
import pytest

import jaxdisc
from jaxdisc import InputError, InputWarning
from tests.support.builders import LONG, SAMPLE, dialogue, write_in_pytorch

pytestmark = pytest.mark.slow


def even(ids):
    return np.full((2, 3, len(ids), len(ids)), 1 / len(ids))


def by_letter(text):
    return list(text.encode())


@pytest.mark.parametrize("causal", [False, True])
def test_a_pytorch_model_gives_the_store_that_its_port_gives(causal, tiny, tmp_path):
    options = {"hidden_size": 32, "num_attention_heads": 4, "num_hidden_layers": 2, "max_position_embeddings": 256}
    folder = write_in_pytorch(tmp_path / "model", tiny, "gpt2" if causal else "bert", **options)
    from transformers import AutoModel, AutoTokenizer

    model = AutoModel.from_pretrained(folder, attn_implementation="eager").requires_grad_(False)

    def attention(ids):
        return model(model.dummy_inputs["input_ids"].new_tensor([ids]), output_attentions=True).attentions

    corpus, tokenizer = [SAMPLE[1], LONG], AutoTokenizer.from_pretrained(folder)
    with pytest.warns(InputWarning, match="windows"):
        ported = jaxdisc.build(corpus, out=tmp_path / "ported", model=folder, progress=False)
        store = jaxdisc.build_from_attention(attention, tokenizer, corpus, out=tmp_path / "s", name="m", window=256)
    assert store.identity.causal == causal and store.dialogues() == corpus
    for id in store:
        np.testing.assert_allclose(store[id], ported[id], atol=1e-5)


def test_plain_functions_serve_and_the_name_guards_the_store(tmp_path):
    store = jaxdisc.build_from_attention(even, by_letter, dialogue(units=["a", "bc"]), out=tmp_path, name="even")
    np.testing.assert_allclose(store["a"], np.full((2, 3, 2, 2), 1 / len("spk1: a spk2: bc")))
    assert len(jaxdisc.build_from_attention(even, by_letter, dialogue("b"), out=tmp_path, name="even")) == 2
    with pytest.raises(InputError, match="built with model even"):
        jaxdisc.build_from_attention(even, by_letter, dialogue("c"), out=tmp_path, name="odd")


@pytest.mark.parametrize(
    ("attention", "message"),
    [
        (lambda ids: (), "gave no attention.*eager"),
        (lambda ids: even(ids)[0], "a layer of shape"),
        (lambda ids: even(ids[1:]), "a layer of shape"),
        (lambda ids: ["text"], "NumPy cannot read"),
        (lambda ids: even(ids)[: 1 + (len(ids) > 20)], "'test/a' does not have 1 layers"),
        (lambda ids: even(ids) * np.nan, "not finite"),
    ],
)
def test_bad_attention(attention, message, tmp_path):
    with pytest.raises(InputError, match=message):
        jaxdisc.build_from_attention(attention, by_letter, dialogue(), out=tmp_path, name="m")


def test_the_example_in_the_docs(tmp_path, monkeypatch, capsys):
    pytest.importorskip("torch")
    page = (Path(__file__).parents[2] / "docs/attention.md").read_text(encoding="utf-8")
    (example,) = re.findall(r"```py\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    assert "oracle" in capsys.readouterr().out and len(example.splitlines()) < 20
