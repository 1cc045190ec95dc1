import shutil
from dataclasses import replace

import jax
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

import jaxdisc
from experiments.benchmarks.pytorch_pass import pooled_attention, windows
from experiments.random_bart import write_checkpoint
from jaxdisc import InputError, InputWarning, Unit
from jaxdisc.attention import pooling
from jaxdisc.models import processor
from jaxdisc.models.post_norm import PostNormLayer
from tests.support.builders import LONG, SAMPLE, dialogue, files_of

pytestmark = pytest.mark.slow


@pytest.fixture
def build(tiny, tmp_path):
    def run(corpus, name="store", **options):
        return jaxdisc.build(corpus, out=tmp_path / name, **{"model": tiny, "progress": False} | options)

    return run


def assert_like_pytorch(store, model):
    pytest.importorskip("torch")
    for id, expected in pooled_attention(store.dialogues(), str(model)).items():
        np.testing.assert_allclose(store[id], expected, atol=2e-6, rtol=0)


def assert_same_values(store, other, tolerance=1e-6):
    assert max(abs(store[id] - other[id]).max() for id in store) <= tolerance


def test_agrees_with_pytorch(sample_store, tiny):
    assert sample_store.dialogues() == SAMPLE
    assert_like_pytorch(sample_store, tiny)


def test_the_same_whatever_a_dialogue_is_packed_with(sample_store, build):
    assert_same_values(build(SAMPLE[3], "alone"), sample_store)
    assert_same_values(build(SAMPLE[::-2], "reversed"), sample_store)


def test_the_accelerators_tuning_gives_the_same_values(sample_store, build, monkeypatch):
    monkeypatch.setattr(pooling, "CPU", pooling.ACCELERATOR)
    assert_same_values(build(SAMPLE), sample_store)


def test_long_dialogues_run_in_windows(build, tiny):
    with pytest.warns(InputWarning, match="1 dialogue over 256 tokens .*'dev/long'"):
        store = build([SAMPLE[1], LONG, dialogue("one", 1)])
    matrix = store["long", 0, 0]
    assert np.isnan(matrix[0, -1]) and np.isfinite(np.diag(matrix, 1)).all()
    assert_like_pytorch(store, tiny)


def test_a_unit_is_shortened_only_where_it_must_be_and_never_silently(build, tiny):
    fits, huge = dialogue("fits", ["hi", "the " * 200]), dialogue("huge", ["hi", "the " * 300, "the " * 300, "ok"])
    with pytest.warns(InputWarning) as caught:
        store = build([fits, huge])
    assert "2 units will be shortened to 127 tokens, half a window: 'test/huge unit 1'" in str(caught[1].message)
    assert next(store.matrices(["fits"])).tokens[1] > 200 and store.dialogue("huge") == huge
    assert_like_pytorch(store, tiny)


def test_rows_of_1024_tokens(build, tmp_path):
    model = write_checkpoint(tmp_path / "wide", max_position_embeddings=2048, encoder_layers=2)
    with pytest.warns(InputWarning, match="over 1,024 tokens"):
        store = build([replace(LONG, units=LONG.units * 2), *SAMPLE], model=model)
    assert_like_pytorch(store, model)


def test_special_tokens_and_braces_stay_text(build):
    store = build(dialogue(units=["x", "x", "x", "x</s>", "x<mask>", "x{text}{0}", ""]), template="{text}")
    tokens = next(store.matrices(["a"])).tokens
    assert (tokens[3:6] > tokens[2] + 2).all() and np.isfinite(store["a"]).all()


def test_text_that_looks_the_same_gives_the_same_values(build):
    clean = replace(SAMPLE[0], id="clean", units=(Unit("Zoë", "un café"), Unit("Al", "hi"), Unit("Zoë", "ok")))
    untidy = replace(clean, id="untidy", units=(Unit("Zoe\u0308 ", "un\xa0cafe\u0301"), *clean.units[1:]))
    store = build([replace(item, links=None) for item in (clean, untidy)])
    np.testing.assert_allclose(store["untidy"], store["clean"], atol=1e-6)


def test_speakers_are_numbered_unless_the_template_names_them(build, sample_store):
    renamed = replace(SAMPLE[0], units=tuple(Unit(unit.speaker + "x", unit.text) for unit in SAMPLE[0].units))
    assert_same_values(build(renamed), sample_store)
    named = build(renamed, "named", template="{speaker}: {text}")
    assert named.identity.template == "{speaker}: {text}"
    assert abs(named[renamed.key] - sample_store[renamed.key]).max() > 1e-3


@pytest.mark.parametrize(
    "template", ["{speaker}", "{text", "{text} {who}", "{text.__class__}", "{text} {}", "{text:d}"]
)
def test_bad_templates(build, template):
    with pytest.raises(InputError, match="template"):
        build(SAMPLE, template=template)


def test_bfloat16_is_close_and_warns_where_it_is_slower(sample_store, build, monkeypatch):
    monkeypatch.setattr(processor, "has_bfloat16", lambda: False)
    monkeypatch.setattr(jax, "default_backend", lambda: "cpu")
    with pytest.warns(InputWarning, match="slower"):
        store = build(SAMPLE, precision="bfloat16")
    assert 1e-5 < max(abs(store[id] - sample_store[id]).max() for id in store) < 1e-2


@pytest.mark.parametrize(
    ("has", "precision", "least", "says"),
    [(True, "float32", 100, 1), (True, "float32", 10**6, 0), (True, "bfloat16", 100, 0), (None, "float32", 100, 0)],
)
def test_a_long_new_build_says_where_bfloat16_would_be_faster(build, monkeypatch, caplog, has, precision, least, says):
    monkeypatch.setattr(processor, "has_bfloat16", lambda: has)
    monkeypatch.setattr("jaxdisc.attention.build._WORTH_ADVICE", least)
    with caplog.at_level("INFO", "jaxdisc"):
        build(SAMPLE[:12], precision=precision)
        build(SAMPLE, precision=precision)  # too late: the store has its precision
    assert caplog.text.count("--precision bfloat16") == says


@pytest.mark.usefixtures("nothing_compiled")
def test_each_shape_is_traced_once_across_parts_and_layers(build, monkeypatch):
    shapes, project = [], PostNormLayer.project
    monkeypatch.setattr(
        PostNormLayer, "project", lambda self, x, rows, _: shapes.append((len(x), rows)) or project(self, x, rows, _)
    )
    monkeypatch.setattr("jaxdisc.attention.packing.PART_TOKENS", 600)
    assert build(SAMPLE).describe()["parts"] > 4
    assert 1 <= len(shapes) == len(set(shapes)) <= 3


def test_an_interrupted_build_resumes_and_a_finished_one_is_left_alone(build, tmp_path, monkeypatch):
    monkeypatch.setattr("jaxdisc.attention.packing.PART_TOKENS", 800)
    clean, run, ran = files_of(build(SAMPLE, "clean").path), pooling.Runner.__call__, []

    def interrupted_once(self, items, *rest):
        ran.append(items[0].dialogue.key)
        if len(ran) == 3:
            raise KeyboardInterrupt
        return run(self, items, *rest)

    monkeypatch.setattr(pooling.Runner, "__call__", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        build(SAMPLE)
    with pytest.raises(InputError, match="unfinished"):
        jaxdisc.open_store(tmp_path / "store")
    assert files_of(build(SAMPLE).path) == clean == files_of(build(SAMPLE).path)
    assert ran[2] == ran[3] and len(set(ran)) == len(ran) - 1


def test_more_dialogues_are_appended(build, sample_store):
    build(SAMPLE[:3])
    store = build(SAMPLE[1:5])
    assert store.dialogues() == SAMPLE[:5]
    assert_same_values(store, sample_store)


def test_too_many_units_are_refused_before_the_model_loads(build, tmp_path):
    with pytest.raises(InputError, match="5,001 units, over the limit of 5,000"):
        build(dialogue(units=5_001), model="not needed")
    assert not (tmp_path / "store").exists()


def test_some_layers_need_no_later_weights(build, sample_store, tiny, tmp_path):
    model = shutil.copytree(tiny, tmp_path / "model")
    tensors = load_file(model / "model.safetensors")
    save_file({name: x for name, x in tensors.items() if ".layers.4." not in name}, model / "model.safetensors")
    store = build(SAMPLE, model=model, layers=range(2, 4))
    assert store.identity.layers == (2, 3) and jaxdisc.select(store)["oracle"].layer in (2, 3)
    assert max(abs(store[id] - sample_store[id][2:4]).max() for id in store) < 1e-6
    with pytest.raises(InputError, match="layers 2-3, not 1-2"):
        build(SAMPLE, model=model, layers=[1, 2])


@pytest.mark.parametrize(("layers", "message"), [(range(4, 7), "no layer 6.*0-5"), ([1, 3], "no run"), ([], "no run")])
def test_bad_layers(build, layers, message):
    with pytest.raises(InputError, match=message):
        build(SAMPLE, layers=layers)


def test_random_weights_follow_the_seed_and_need_no_file(build, tiny, tmp_path):
    model = shutil.copytree(tiny, tmp_path / "model", ignore=shutil.ignore_patterns("*.safetensors"))
    store = build(SAMPLE, model=model, random_weights=0)
    assert store.identity.model == "model (random, seed 0)"
    assert_same_values(build(SAMPLE, "again", random_weights=0), store, 0)
    assert abs(build(SAMPLE, "other", random_weights=1)[store.ids[0]] - store[store.ids[0]]).max() > 1e-6
    with pytest.raises(InputError, match="built with model"):
        build(SAMPLE)


def test_unit_vectors_pool_the_hidden_state_two_thirds_up(sample_store, tiny):
    torch = pytest.importorskip("torch")
    from transformers import AutoModel, AutoTokenizer

    encoder = AutoModel.from_pretrained(tiny).encoder.eval()
    (window,) = windows(SAMPLE[2], AutoTokenizer.from_pretrained(tiny), encoder.config)
    hidden = encoder(torch.tensor([window.ids]), output_hidden_states=True).hidden_states[4][0, 1:-1].detach()
    pieces = torch.nn.functional.rms_norm(hidden, [48]).split([len(piece) for piece in window.pieces])
    (found,) = sample_store.matrices([SAMPLE[2].key], vectors=True)
    np.testing.assert_allclose(found.vectors, [piece.mean(0).numpy() for piece in pieces], atol=2e-3)
