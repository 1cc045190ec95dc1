"""What is remembered of a checkpoint: the same as what is read, and only while its files stay as they are."""

import json
import os
import pickle
import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file

from jaxdisc.attention.tokens import Tokeniser
from jaxdisc.models.checkpoint import find
from jaxdisc.models.checkpoint.find import find_checkpoint
from jaxdisc.models.checkpoint.load import load_model
from jaxdisc.models.checkpoint.memo import Memo
from jaxdisc.models.checkpoint.tokenizer import BareTokenizer, bare_arguments
from jaxdisc.models.families import COMMON_OPTIONS, FAMILIES

TEXTS = [" spk1: lunch at noon?", "", " ", "<s> </s><mask> <unk>", " mañana 你好 🙂\n", " a" * 2_000]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def folder(tiny, tmp_path):
    return shutil.copytree(tiny, tmp_path / "model")


def test_a_change_is_noticed_though_size_and_time_stay(tmp_path):
    path = tmp_path / "file"
    path.write_text("one")
    before = path.stat()
    Memo("test", [path], "1.0").keep([1])
    assert Memo("test", [path], "1.0").recall() == [1]
    assert Memo("test", [path], "1.1").recall() is None
    path.write_text("two")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert Memo("test", [path], "1.0").recall() is None


def test_a_damaged_or_unwritable_cache_is_passed_over(cache):
    Memo("test", []).keep(1)
    (path,) = cache.rglob("*.json")
    for content in (b"", b"7", b"[1]", b"\xff"):
        path.write_bytes(content)
        assert Memo("test", []).recall() is None
    shutil.rmtree(cache)
    cache.touch()
    Memo("test", []).keep(1)
    assert Memo("test", []).recall() is None


def test_the_second_time_needs_no_transformers_and_gives_the_same_ids(folder, monkeypatch):
    theirs = Tokeniser("m", find_checkpoint(folder).read_tokenizer(), causal=False)
    find_checkpoint(folder).bare_tokenizer()
    monkeypatch.delattr(find, "_read_config")
    monkeypatch.delattr(find.Checkpoint, "_read_tokenizer")
    tokenizer = find_checkpoint(folder).bare_tokenizer()
    assert isinstance(tokenizer, BareTokenizer)
    for copy in (tokenizer, pickle.loads(pickle.dumps(tokenizer))):
        ours = Tokeniser("m", copy, causal=False)
        assert (ours.ids(TEXTS), ours.frame()) == (theirs.ids(TEXTS), theirs.frame())


def test_digests_are_remembered_until_a_weight_changes(folder, monkeypatch):
    first = load_model(folder, "float32", range(2))
    with monkeypatch.context() as patch:
        patch.delattr("jaxdisc.models.checkpoint.load.digests_of")
        again = load_model(folder, "float32")
    assert again.digests == first.digests and len(first.digests) == 6
    tensors = load_file(folder / "model.safetensors")
    np.testing.assert_array_equal(again.tokens, tensors["shared.weight"])

    with (folder / "model.safetensors").open("r+b") as file:
        file.seek(-4, os.SEEK_END)  # in the tokens' table
        file.write(np.float32(7).tobytes())
    assert load_model(folder, "float32").digests[-1] != first.digests[-1]


def test_a_changed_tokenizer_is_read_again(folder):
    before = find_checkpoint(folder).bare_tokenizer()(["the"])["input_ids"]
    (folder / "tokenizer_config.json").write_text('{"add_prefix_space": true}')
    checkpoint = find_checkpoint(folder)
    assert checkpoint.bare_tokenizer()(["the"])["input_ids"] == checkpoint.read_tokenizer()(["the"]).input_ids != before


def test_a_tokenizer_with_steps_of_its_own_has_no_bare_form(folder):
    from transformers import RobertaTokenizer

    class Shouting(RobertaTokenizer):
        def _encode_plus(self, text, **options):
            return super()._encode_plus(text.upper(), **options)

    assert bare_arguments(RobertaTokenizer.from_pretrained(folder))
    assert bare_arguments(Shouting.from_pretrained(folder)) is None


@pytest.mark.parametrize("kind", FAMILIES)
def test_a_config_has_the_values_of_transformers(kind, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": kind}))
    theirs = find_checkpoint(tmp_path).read_config()
    ours = find_checkpoint(tmp_path).config
    read = "model_type hidden_size num_hidden_layers num_attention_heads max_position_embeddings head_dim layer_types"
    read += " rope_parameters sliding_window tie_word_embeddings attention_bias mlp_bias init_std initializer_range"
    for name in [*read.split(), *COMMON_OPTIONS, *FAMILIES[kind].OPTIONS]:
        assert getattr(ours, name, "unset") == getattr(theirs, name, "unset"), name
