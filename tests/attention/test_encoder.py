import json
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import huggingface_hub
import jax
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import jaxdisc
from jaxdisc import InputError

RELEASE = Path(__file__).parents[1] / "release/0.1.0"
MODEL = RELEASE / "model"
CHAT = jaxdisc.read_corpus(RELEASE / "chat.jsonl")

pytestmark = pytest.mark.filterwarnings("ignore:These trees are just LAST's")


@pytest.fixture(scope="module")
def encoder():
    return jaxdisc.Encoder(MODEL)


@pytest.fixture(scope="module")
def store():
    return jaxdisc.open_store(RELEASE / "whole.zip")


def links(dialogues):
    return [[(link.parent, link.dependent, link.type) for link in dialogue.links] for dialogue in dialogues]


def test_it_gives_what_a_store_holds(encoder, store):
    (matrices,) = encoder(RELEASE / "chat.jsonl")
    assert encoder.identity == store.identity and list(matrices.dialogues) == store.dialogues()
    for index, dialogue in enumerate(matrices.dialogues):
        np.testing.assert_allclose(matrices.dense(index), store[dialogue.key], atol=1e-6)
    np.testing.assert_allclose(matrices.vectors, next(store.matrices(store.ids, vectors=True)).vectors, atol=2e-3)


def test_build_takes_an_encoder(encoder, store, tmp_path):
    built = jaxdisc.build(CHAT, out=tmp_path, model=encoder, progress=False)
    assert built.identity == store.identity and max(abs(built[id] - store[id]).max() for id in store) < 1e-6


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"dialogue": CHAT[-2].id, "triangle": "lower"},
        {"strategy": "local", "score": "mass"},
        {"head": (4, 1)},
        {"head": (1, 0), "transform": lambda attention: attention.mean(1)},
        {"parser": RELEASE / "packed.parser"},
    ],
)
def test_parse_gives_a_stores_links_and_writes_nothing(encoder, store, options, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    monkeypatch.setattr("jaxdisc.parser.run._LINKS_AT_ONCE", 100)
    assert links(jaxdisc.parse(CHAT, model=encoder, progress=False, **options)) == links(
        jaxdisc.parse(store, **options)
    )


def test_a_second_parse_compiles_nothing_and_threads_may_share_an_encoder(encoder, monkeypatch):
    def parse(_):
        return jaxdisc.parse(CHAT[-4:], parser=RELEASE / "layers.parser", model=encoder, progress=False)

    first = parse(0)
    monkeypatch.delattr(jax.stages.Lowered, "compile")
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(parse, range(8))) == [first] * 8


@pytest.mark.parametrize(("parser", "source"), [("packed.parser", "packed.h5"), ("layers.parser", "layers.zarr")])
@pytest.mark.parametrize("loaded", [False, True])
def test_a_parser_of_some_layers_takes_a_corpus(parser, source, loaded, encoder):
    found = jaxdisc.parse(CHAT, parser=RELEASE / parser, model=encoder if loaded else MODEL, progress=False)
    assert links(found) == links(jaxdisc.parse(RELEASE / source, parser=RELEASE / parser))


def test_a_models_weights_have_one_digest_whichever_layers_are_loaded(encoder, tmp_path):
    assert jaxdisc.Encoder(MODEL, layers=[0]).identity.weights == encoder.identity.weights
    assert jaxdisc.Encoder(other_weights(tmp_path), layers=[0]).identity.weights != encoder.identity.weights


def test_what_an_encoder_cannot_do_is_refused(encoder, tmp_path):
    with pytest.raises(InputError, match="its template cannot change"):
        jaxdisc.parse(CHAT, model=encoder, template="{text}")
    with pytest.raises(InputError, match="its layers cannot change"):
        jaxdisc.build(CHAT, out=tmp_path, model=encoder, layers=[1])
    with pytest.raises(InputError, match="runs in this process"):
        jaxdisc.build(CHAT, out=tmp_path, model=encoder, scheduler="tcp://127.0.0.1:1")
    with pytest.raises(InputError, match="has no head 6:0"):
        jaxdisc.parse(CHAT, model=encoder, head=(6, 0))
    with pytest.raises(InputError, match="fitted with model facebook/bart-base"):
        jaxdisc.parse(CHAT, model=encoder, parser="stac")
    with pytest.raises(InputError, match="fitted with layers 1-2, not 0-1"):
        jaxdisc.parse(CHAT, model=jaxdisc.Encoder(MODEL, layers=[0, 1]), parser=RELEASE / "layers.parser")
    with pytest.raises(InputError, match="is a folder, which has no revisions"):
        jaxdisc.Encoder(MODEL, revision="main")


def other_weights(folder):
    """Only the last layer differs."""
    model = shutil.copytree(MODEL, folder / "other")
    tensors = load_file(model / "model.safetensors")
    tensors["encoder.layers.5.fc1.bias"] += 1
    save_file(tensors, model / "model.safetensors")
    return model


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The Hub's cache, offline, with a model whose main branch has moved on from the commit that is tagged v1."""
    home = tmp_path / "hub/models--ours--model"
    shutil.copytree(MODEL, home / "snapshots" / ("a" * 40))
    shutil.copytree(other_weights(tmp_path), home / "snapshots" / ("b" * 40))
    (home / "refs").mkdir()
    (home / "refs/v1").write_text("a" * 40)
    (home / "refs/main").write_text("b" * 40)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(home.parent))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    return home


def test_a_parser_runs_the_revision_that_it_was_fitted_with(hub, cli, tmp_path, store):
    cli("build", RELEASE / "chat.jsonl", "--model", "ours/model", "--revision", "v1", "--out", tmp_path / "s")
    assert json.loads(cli("info", tmp_path / "s", "--json")[0])["revision"] == "a" * 40
    parser = jaxdisc.load_parser(RELEASE / "packed.parser")
    named = replace(parser.identity, model="ours/model", revision="a" * 40)
    parser = replace(parser, own_stages=tuple(replace(stage, needs=(named,)) for stage in parser.own_stages))
    expected = links(jaxdisc.parse(store, parser=parser))
    assert links(jaxdisc.parse(CHAT, parser=parser, progress=False)) == expected
    with pytest.raises(InputError, match="does not fit"):
        jaxdisc.parse(CHAT, parser=parser, revision="main")

    # The same weights serve under another commit, and other weights never do.
    (hub / "snapshots" / ("a" * 40)).rename(hub / "snapshots" / ("c" * 40))
    with pytest.raises(InputError, match="does not fit"):
        jaxdisc.parse(CHAT, parser=parser)
    (hub / "refs/main").write_text("c" * 40)
    assert links(jaxdisc.parse(CHAT, parser=parser, progress=False)) == expected
