"""Every family against PyTorch: small random checkpoints for each option, and the real ones that are small."""

import json

import jax
import numpy as np
import pytest

import jaxdisc
from experiments.benchmarks.pytorch_pass import pooled_attention
from jaxdisc import InputError, InputWarning
from jaxdisc.attention.tokens import tokenise
from jaxdisc.models.checkpoint.find import find_checkpoint
from jaxdisc.models.checkpoint.load import load_model
from tests.support.builders import LED, LONG, SAMPLE, build_real, dialogue, write_in_pytorch
from tests.support.compiling import compilations

BERT = {"hidden_size": 32, "num_attention_heads": 4, "num_hidden_layers": 3, "intermediate_size": 48}
BERT |= {"max_position_embeddings": 256}
LLAMA = BERT | {"num_key_value_heads": 2}
FIRST = {"original_max_position_embeddings": 64, "factor": 4.0, "rope_theta": 100.0}
LLAMA_3 = FIRST | {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0}
CASES = {
    "bert": ("bert", "AutoModelForMaskedLM", BERT),
    "roberta": ("roberta", "AutoModel", BERT | {"type_vocab_size": 1, "layer_norm_eps": 0.1}),
    "led": ("led", "AutoModelForSeq2SeqLM", LED),
    "gpt2": ("gpt2", "AutoModelForCausalLM", {"n_embd": 32, "n_head": 4, "n_layer": 3, "n_positions": 256}),
    "llama 3": ("llama", "AutoModelForCausalLM", LLAMA | {"head_dim": 16, "rope_parameters": LLAMA_3}),
    "llama, biases": (
        "llama",
        "AutoModel",
        BERT | {"attention_bias": True, "mlp_bias": True, "rope_scaling": {"type": "linear", "factor": 2.0}},
    ),
    "mistral": (
        "mistral",
        "AutoModel",
        LLAMA | {"sliding_window": 20, "rope_scaling": {"type": "dynamic", "factor": 2.0}},
    ),
    "qwen2": ("qwen2", "AutoModel", LLAMA | {"use_sliding_window": True, "sliding_window": 20, "max_window_layers": 1}),
    "qwen3": ("qwen3", "AutoModel", LLAMA | {"head_dim": 16, "rope_parameters": FIRST | {"rope_type": "yarn"}}),
}


def assert_like_pytorch(store, model, tolerance=1e-5):
    pytest.importorskip("torch")
    for id, expected in pooled_attention(store.dialogues(), str(model)).items():
        np.testing.assert_allclose(store[id], expected, atol=tolerance, rtol=0)


def write(case, tiny, folder, **changes):
    kind, auto, options = CASES[case]
    return write_in_pytorch(folder, tiny, kind, auto, **options | changes)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
def test_random_checkpoints_with_a_dialogue_of_several_windows(case, tiny, tmp_path):
    model = write(case, tiny, tmp_path / "model")
    with pytest.warns(InputWarning, match="overlapping windows"):
        store = jaxdisc.build([*SAMPLE[:2], LONG], out=tmp_path / "store", model=model, progress=False)
    assert_like_pytorch(store, model)


@pytest.mark.parametrize(
    "model", ["google-bert/bert-base-uncased", "FacebookAI/xlm-roberta-base", "openai-community/gpt2"]
)
@pytest.mark.slow
def test_real_checkpoints(model, tmp_path):
    store = build_real([*SAMPLE[:2], dialogue(units=["Où ça ?", "そこです", ""])], tmp_path, model)
    assert_like_pytorch(store, model)
    tokenizer = find_checkpoint(model).read_tokenizer()
    (ids,) = tokenise([" ".join(tokenizer.all_special_tokens)], tokenizer)
    assert set(ids) & set(tokenizer.all_special_ids) <= {tokenizer.unk_token_id}


@pytest.mark.slow
def test_a_causal_store_holds_the_lower_triangle_and_is_read_by_it(tiny, tmp_path):
    store = jaxdisc.build(out=tmp_path / "store", model=write("gpt2", tiny, tmp_path / "model"), progress=False)
    n, (matrices,) = len(SAMPLE[0].units), store.matrices([SAMPLE[0].key])
    assert matrices.cells.shape[-1] == n * (n + 1) // 2 and jaxdisc.select(store).triangle == "lower"
    with pytest.raises(InputError, match="type bart or led"):
        jaxdisc.finetune([dialogue(split="train")], out=tmp_path / "tuned", model=tmp_path / "model")


@pytest.mark.parametrize(
    ("case", "changes", "name"),
    [
        ("bert", {"position_embedding_type": "relative_key"}, "position_embedding_type"),
        ("bert", {"is_decoder": True}, "is_decoder"),
        ("gpt2", {"scale_attn_by_inverse_layer_idx": True}, "scale_attn_by_inverse_layer_idx"),
        ("led", {"attention_window": [8]}, "attention_window"),
        ("llama 3", {"sliding_window": 8}, "sliding_window"),
        ("llama 3", {"partial_rotary_factor": 0.5}, "partial_rotary_factor"),
        ("llama 3", {"rope_parameters": {"rope_type": "proportional"}}, "rope_type"),
        ("qwen3", {"rope_parameters": FIRST | {"rope_type": "yarn", "mscale": 2.0}}, "mscale"),
        ("qwen3", {"layer_types": ["chunked_attention"] * 3}, "layer_types"),
    ],
)
def test_options_that_are_not_implemented_are_refused_by_name(case, changes, name, tmp_path):
    kind, _, options = CASES[case]
    (tmp_path / "config.json").write_text(json.dumps({"model_type": kind} | options | changes))
    with pytest.raises(InputError, match=rf"config\.json sets .*{name} to .* does not implement"):
        find_checkpoint(tmp_path)


@pytest.mark.slow
@pytest.mark.usefixtures("nothing_compiled")
def test_more_layers_compile_nothing_more_and_bfloat16_weights_stay_narrow(tiny, tmp_path):
    model = write("llama 3", tiny, tmp_path, num_hidden_layers=9)
    list(jaxdisc.Encoder(model, layers=range(3))(SAMPLE[:1]))
    deeper = jaxdisc.Encoder(model)
    with compilations() as compiled:
        list(deeper(SAMPLE[:1]))
    assert not compiled

    weights = jax.tree.leaves(load_model(model, "bfloat16").weights)
    assert sum(x.nbytes for x in weights) < 2.05 * sum(x.size for x in weights)
