"""A causal model reads its start token, and what was made without one keeps its meaning."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

import jaxdisc
from jaxdisc import InputError
from jaxdisc.attention import encoder as encoders
from jaxdisc.attention.tokens import Tokeniser
from jaxdisc.models.checkpoint.find import find_checkpoint
from tests.support.builders import SAMPLE, write_in_pytorch

SIZE = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 2, "intermediate_size": 16}
FIRST, SECOND = SAMPLE[0], replace(SAMPLE[0], id="again")


def llama_in(folder, tiny, template):
    """The same weights each time, and a tokenizer that frames a text by `template`."""
    write_in_pytorch(folder, tiny, "llama", max_position_embeddings=256, **SIZE)
    from tokenizers import Tokenizer, processors

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.post_processor = processors.TemplateProcessing(template, special_tokens=[("<s>", 0), ("</s>", 2)])
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": "PreTrainedTokenizerFast"}))
    return folder


@pytest.mark.parametrize(("template", "start"), [("<s> $A", [0]), ("<s> $A </s>", [0]), ("$A </s>", []), ("$A", [])])
def test_it_is_added_where_the_tokenizer_adds_it(tiny, tmp_path, template, start):
    tokenizer = find_checkpoint(llama_in(tmp_path, tiny, template)).read_tokenizer()
    tokeniser = Tokeniser("m", tokenizer, causal=True)
    assert tokeniser.frame() == (start + tokenizer.encode("A group chat:\n", add_special_tokens=False), [])
    assert tokeniser.gives_start_token() == bool(start)
    assert not Tokeniser("m", tokenizer, causal=False).gives_start_token()


@pytest.fixture(scope="module")
def llama(tiny, tmp_path_factory):
    return jaxdisc.Encoder(llama_in(tmp_path_factory.mktemp("llama"), tiny, "<s> $A"))


@pytest.fixture(scope="module")
def old(tiny, tmp_path_factory):
    """A store of the same weights that was built without a start token."""
    model = llama_in(tmp_path_factory.mktemp("llama"), tiny, "$A")
    return jaxdisc.build(FIRST, out=model / "store", model=model, progress=False)


@pytest.fixture(scope="module")
def new(llama, tmp_path_factory):
    return jaxdisc.build(SECOND, out=tmp_path_factory.mktemp("new"), model=llama, progress=False)


@pytest.mark.slow
def test_stores_with_and_without_it_do_not_mix(old, new, tmp_path, cli):
    assert np.nanmax(abs(old[FIRST.key] - new[SECOND.key])) > 1e-4
    assert "start token read" in " ".join(cli("info", new.path)[0].split())
    with pytest.raises(InputError, match="start_token"):
        jaxdisc.merge([old, new], tmp_path / "both")


@pytest.mark.slow
def test_an_old_store_is_added_to_as_it_was_begun(old, llama, tmp_path):
    store = jaxdisc.build(SECOND, out=shutil.copytree(old.path, tmp_path / "s"), model=llama, progress=False)
    np.testing.assert_array_equal(store[SECOND.key], old[FIRST.key])
    assert not store.identity.start_token and llama.identity.start_token

    part = llama._starting_like(old.identity)._tokenise([FIRST])
    np.testing.assert_array_equal(encoders._run_on_worker(llama, (old.identity, part)).dense(0), old[FIRST.key])


@pytest.mark.slow
def test_an_old_parser_gets_the_attention_that_it_was_fitted_on(old, new, llama):
    (matrices,) = llama._like(old.identity)(FIRST)
    np.testing.assert_array_equal(matrices.dense(0), old[FIRST.key])
    stage = replace(jaxdisc.load_parser("stac").stages[0], needs=(old.identity,))
    with pytest.raises(InputError, match=r"start_token False, not True\. Give `parse` the corpus itself"):
        jaxdisc.parse(new, parser=jaxdisc.Parser(own_stages=(stage,)))
