"""Results as pandas, xarray and networkx take them."""

import inspect
import pickle
import sys
from dataclasses import replace
from typing import get_type_hints

import networkx
import numpy as np
import pytest
import xarray
from hypothesis import given
from hypothesis import strategies as st

import jaxdisc
from jaxdisc import InputError, Link
from jaxdisc.conversations.result import Threads
from jaxdisc_storage import datasets
from jaxdisc_storage.arrays import Array
from tests.support.builders import SAMPLE, dialogue, random_dialogues, write_store

# What returns a text, a path, an array, or another library's object
NO_RESULTS = {"draw", "eisner", "render", "report", "to_frame", "to_networkx"}
VIEWS = ("index", "open_questions", "answers", "people", "totals", "topics")
FUNCTIONS = [name for name in jaxdisc.__all__ if name[0].islower() and name not in NO_RESULTS]
DIALOGUES = random_dialogues(0, 9) + random_dialogues(1, 4, "dev", most=12)
DIMENSIONS = ("dialogue", "layer", "head", "query", "key")


@pytest.mark.parametrize("name", FUNCTIONS)
def test_what_a_public_function_returns_has_to_frame(name):
    function = inspect.unwrap(getattr(jaxdisc, name))
    if isinstance(returned := function.__annotations__["return"], str):
        returned = function.__globals__.get(returned) or getattr(jaxdisc, returned)
    assert callable(getattr(returned, "to_frame", None)), returned


def test_so_has_every_public_result_and_view():
    results = [kind for name in jaxdisc.__all__ if hasattr(kind := getattr(jaxdisc, name), "to_dict")]
    views = [get_type_hints(getattr(Threads, name))["return"] for name in VIEWS]
    assert len(results) > 5 and [kind for kind in results + views if not hasattr(kind, "to_frame")] == []


def test_frames_hold_the_results_figures():
    trees, last = (jaxdisc.parse(SAMPLE, "test", strategy=strategy) for strategy in ("rule", "last"))
    assert trees.to_frame().equals(jaxdisc.to_frame(list(trees)))
    assert list(trees[0].to_frame()["text"]) == [unit.text for unit in trees[0].units]
    assert jaxdisc.read_corpus().to_frame()["dialogue"].nunique() == len(SAMPLE)

    scores = jaxdisc.evaluate(trees, SAMPLE, against=last)
    table = scores.to_frame().set_index("measure")
    assert table.loc["f1", ["predicted", "last", "other"]].tolist() == [scores.f1, scores.last_f1, scores.last_f1]
    assert table.loc["f1", ["low", "high"]].tolist() == scores.against["f1"]["interval"]
    assert table.loc["vi", "rule"] == scores.threads["vi"] and (table.dtypes == "float64").all()
    assert scores.to_frame("types").empty
    assert jaxdisc.evaluate(SAMPLE, SAMPLE).to_frame("types")["f1"].unique().tolist() == [100]

    analysis = jaxdisc.analyse(trees, SAMPLE).to_frame()
    assert analysis.groupby("by")["correct"].sum().to_dict() == {
        "links": 2 * scores.correct_links,
        "distance": scores.correct_links,
        "units": scores.correct_links,
    }
    assert jaxdisc.audit(SAMPLE).to_frame().set_index("split")["links"]["test"] == scores.gold_links
    assert list(jaxdisc.verify("sample").to_frame().columns) == ["file", "damage"]


def test_a_parsers_frame_has_the_rows_that_it_prints():
    scores = {"last": {"f1": 50.0, "recall": 1.0}, "cues": {"f1": 60.0}}
    parser = replace(jaxdisc.load_parser("light"), scores=scores, start_scores={"f1": 55.0})
    assert parser.to_frame().set_index("parser")["f1"].to_dict() == {"last": 50, "start": 55, "cues": 60}


def test_a_graph_has_each_unit_and_each_linked_pair(tmp_path):
    own = dialogue("a", 4, [(0, 1, "QAP"), (0, 1, "QAP"), (0, 1, "Comment"), (2, 1)])
    own = replace(own, links=(*own.links, Link(0, 2, None, 0.5)))
    graph = own.to_networkx()
    assert dict(graph.nodes(data="text")) == {number: unit.text for number, unit in enumerate(own.units)}
    assert dict(graph.edges) == {
        (0, 1): {"type": "QAP|Comment", "origin": "label"},
        (0, 2): {"confidence": 0.5, "origin": "guess"},
        (2, 1): {"origin": "label"},
    }
    networkx.write_graphml(graph, tmp_path / "a.graphml")
    assert networkx.utils.graphs_equal(jaxdisc.to_networkx(own), graph)
    both = jaxdisc.to_networkx([own, dialogue("b", 2)])
    assert (len(both), list(both.predecessors(("test/a", 2)))) == (6, [("test/a", 0)])


def test_the_graph_of_threads_has_a_part_for_each():
    found = jaxdisc.threads(SAMPLE[:3], person=SAMPLE[0].units[0].speaker)
    graph = found.to_networkx()
    expected = [{(thread.dialogue, index) for index in thread.to_frame()["index"]} for thread in found]
    assert expected and list(networkx.weakly_connected_components(graph)) == expected
    assert [graph.nodes[min(part)]["thread"] for part in expected] == [thread.number for thread in found]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return write_store(tmp_path_factory.mktemp("stores") / "a.zarr", DIALOGUES, band=3, part=4, layers=(2, 3, 4))


@pytest.fixture(scope="module")
def padded(store):
    most = max(len(own.units) for own in DIALOGUES)
    dense = (store[id] for id in store)
    values = [np.pad(a, [(0, 0)] * 2 + [(0, most - a.shape[-1])] * 2, constant_values=np.nan) for a in dense]
    return xarray.DataArray(np.stack(values), dims=DIMENSIONS)


@given(st.data())
def test_any_selection_of_the_dataset_is_that_of_the_dense_matrices(store, padded, data):
    def index(size):
        place = st.integers(-size, size - 1)
        rising = st.builds(slice, st.none() | place, st.none() | place, st.none() | st.integers(1, 3))
        return place | rising | st.just(slice(None, None, -1)) | st.lists(place, min_size=1, max_size=4)

    chosen = {name: data.draw(index(size)) for name, size in padded.sizes.items()}
    np.testing.assert_array_equal(store.to_xarray()["attention"].isel(chosen), padded.isel(chosen), strict=True)


def test_the_dataset_reads_no_attention_but_what_is_selected(store, monkeypatch):
    read, asked = Array.read, []

    def spy(array, dtype, *wanted):
        asked.extend([wanted] if array._name == "attention" else [])
        return read(array, dtype, *wanted)

    monkeypatch.setattr(Array, "read", spy)
    dataset = store.to_xarray()
    head = dataset["attention"].sel(dialogue="test/d5", layer=3, head=2)
    assert "attention" in repr(dataset) and dataset._repr_html_() and repr(head) and dataset["tokens"].sum()
    assert asked == []
    values = head.to_numpy()
    units = int(head["units"])
    assert [(layers, heads) for layers, heads, _ in asked] == [(range(1, 2), range(2, 3))]
    np.testing.assert_array_equal(values[:units, :units], store["test/d5", 3, 2])


def test_the_dataset_has_the_dialogues_too(store, padded):
    dataset = store.to_xarray("dev")
    own = store.dialogues("dev")
    assert dataset["dialogue"].to_numpy().tolist() == [item.key for item in own]
    for item, linked, texts in zip(own, dataset["linked"].to_numpy(), dataset["text"].to_numpy(), strict=True):
        assert set(zip(*linked.nonzero(), strict=True)) == {(link.parent, link.dependent) for link in item.links}
        assert list(filter(None, texts)) == [unit.text for unit in item.units]
    table = store.to_frame().query("split == 'dev'")
    assert dataset["tokens"].sum("unit").to_numpy().tolist() == table["tokens"].tolist()
    assert table["tokens"].sum() == sum(matrices.tokens.sum() for matrices in store.matrices(table["dialogue"]))
    assert dataset["linked"].sum() == table["links"].sum()
    copy = pickle.loads(pickle.dumps(store.to_xarray()))
    np.testing.assert_allclose(copy["attention"].chunk(dialogue=5).mean("dialogue"), padded.mean("dialogue"), 1e-5)


def test_too_much_at_once_is_refused_with_the_cure(store, monkeypatch):
    monkeypatch.setattr(datasets, "MAX_DENSE_BYTES", 1_000)
    with pytest.raises(InputError, match="Select fewer dialogues"):
        store.to_xarray()["attention"].mean()


@pytest.mark.parametrize("library", ["pandas", "xarray", "networkx"])
def test_a_missing_library_is_named_with_its_extra(library, store, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    calls = {"pandas": store.to_frame, "xarray": store.to_xarray, "networkx": SAMPLE[0].to_networkx}
    with pytest.raises(ImportError, match=f"install jaxdisc's `{library}` extra"):
        calls[library]()
