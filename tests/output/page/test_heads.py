"""The view of the heads, in real browsers."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import jaxdisc
from jaxdisc import Link
from tests.support.builders import dialogue, random_dialogues, write_store
from tests.support.oracles import link_set
from tests.support.page import arcs, click, click_units, each, press

pytestmark = pytest.mark.slow

# Points at the middle of each cell, and reads what the page says of it and how strongly it is filled.
CELLS = """side => {
  const matrix = document.getElementById("matrix");
  return Array.from({ length: side * side }, (_, index) => {
    const at = (number) => 24 + ((number + 0.5) * 300) / side;
    const point = new DOMPoint(at(index % side), at(Math.floor(index / side)));
    const { x, y } = point.matrixTransform(matrix.getScreenCTM());
    matrix.dispatchEvent(new PointerEvent("pointermove", { clientX: x, clientY: y }));
    const path = [...matrix.querySelectorAll("path")].find((path) => path.isPointInFill(point));
    return [document.getElementById("cell").textContent, Number(path?.getAttribute("fill-opacity"))];
  }).filter(([text]) => text);
}"""


def matrix(page, units):
    """The values and the shades."""
    found = np.full((2, units, units), np.nan)
    for text, shade in page.evaluate(CELLS, min(units, 40)):
        row, _, _, column, value = text.replace(":", "").split()
        found[:, int(row), int(column)] = float(value), shade
    return found


def legend(page):
    return {kind: int(count) for count, kind in re.findall(r"(\d+) (\w+)", page.inner_text("#legend"))}


def drawn(page):
    return Counter(each(page, "#arcs g", "arc => arc.classList[0]"))


@pytest.mark.parametrize("reading", [{}, {"triangle": "lower", "score": "mass"}])
def test_a_clicked_head_shows_its_tree_matrix_and_scores(visit, store, tmp_path, reading):
    page = visit(jaxdisc.report(store, out=tmp_path / "page.html", **reading))
    selection = jaxdisc.select(store, **reading)
    for name, mark in {"global": "G", "labelled": "L", "oracle": "O"}.items():
        assert mark in page.inner_text(f"[data-head='{selection[name].layer}:{selection[name].head}']")
        assert f"{selection[name].f1:.2f}" in page.inner_text(f".selection tr:has(button:text-is('{name}'))")
    click(page, "[data-head='5:1']")
    press(page, "ArrowRight")
    assert f"F1 {selection.table.f1[1, 2]:.2f} (LAST {selection['last'].f1:.2f})" in page.inner_text(".readout")
    trees = jaxdisc.parse(store, head=(5, 2), **reading)
    for index in (0, 8, 15):  # of each of the store's parts
        page.select_option("#list", index=index)
        gold, found = store.dialogue(trees[index].key), link_set(trees[index])
        assert arcs(page, "correct") == found & link_set(gold) and arcs(page, "false") == found - link_set(gold)
        assert arcs(page, "missed") == link_set(gold) - found
        assert legend(page) == drawn(page)
        if gold.links:
            scores = jaxdisc.evaluate(trees[index], gold)
            assert page.inner_text("#score").startswith(f"F1 {scores.f1:.1f} (LAST {scores.last_f1:.1f})")

        values, shades = matrix(page, len(gold.units))
        weights = next(store.matrices([gold.key])).tokens if reading else 1
        np.testing.assert_allclose(values, store[gold.key, 5, 2] * weights, rtol=0.08)
        read = np.tril_indices_from(values, -1) if reading else np.triu_indices_from(values, 1)
        np.testing.assert_allclose(shades[read], values[read] / values[read].max(initial=0), atol=0.15)
    page.click("button:text-is('local')")
    assert arcs(page, "correct", "false") == link_set(jaxdisc.parse(store, strategy="local", **reading)[15])


def test_counts_are_of_the_links_that_are_drawn(visit, tmp_path):
    gold = dialogue("a", 8, [(0, 1), (0, 1), (1, 2), (0, 3), (4, 3), (2, 7)], labelled=(1, 2, 3, 4))
    store = write_store(tmp_path / "s", [gold])
    page = visit(jaxdisc.report(store, out=tmp_path / "page.html", parser="light"), "view=label")
    click_units(page, 5, 0)
    click(page, "#show-heads")
    known = dialogue("a", 8, [*link_set(gold), (0, 5)], labelled=(1, 2, 3, 4, 5))
    for source, way in [("parser", {"parser": "light"}), ("head", {"head": (0, 0)})]:
        if source == "head":
            click(page, "[data-head='0:0']")
        (tree,) = jaxdisc.parse(store, **way)
        scores = jaxdisc.evaluate(tree, known)
        counts = Counter(legend(page))
        assert counts == drawn(page) and arcs(page, "correct", "false", "predicted") == link_set(tree)
        assert (counts["correct"], counts["correct"] + counts["missed"]) == (scores.correct_links, scores.gold_links)
        assert page.inner_text("#score").startswith(f"F1 {scores.f1:.1f} ")
    scores = jaxdisc.evaluate(jaxdisc.parse(store, parser="light"), gold)
    assert f"Parser light · F1 {scores.f1:.2f} (LAST {scores.last_f1:.2f})" in page.inner_text("#sources")


def test_a_head_that_copies_last_is_named_and_the_terms_are_explained(visit, tmp_path):
    page = visit(jaxdisc.report("sample", out=tmp_path / "page.html", parser="stac"))
    assert "not for commercial use" in page.text_content("#about")
    assert re.search(r"from \d+ Question_answer_pair · \d+%", page.inner_text("#units"))
    page.click("button:text-is('global')")
    assert "only copies LAST" in page.inner_text(".readout") and "only copies LAST" in page.inner_text("#score")
    click(page, "[data-head='0:1']")
    assert "copies" not in page.inner_text(".readout") + page.inner_text("#score")
    for explanation in ("LAST is", "DAS is", "Gold links are", "Each head, one of"):
        assert explanation in page.inner_text("body")
    click(page, "#show-conversations")
    assert re.search(r"#\d+ · answer · \d+%", page.inner_text("#units")) and "_pair" not in page.inner_text("body")
    assert "LAST is" in page.text_content("#about")


def test_stores_stand_side_by_side_on_one_scale(visit, store, tmp_path):
    other = write_store(tmp_path / "second.zarr", store.dialogues(), seed=1, heads=2)
    page = visit(jaxdisc.report([store, other], out=tmp_path / "page.html"))
    left, right = (panel.bounding_box() for panel in page.locator(".store").all())
    assert left["y"] == right["y"] and left["x"] + left["width"] < right["x"]
    difference = jaxdisc.compare([store, other]).differences[1]["oracle"]["difference"]
    cell = page.locator(".selection tr:has-text('oracle') td:nth-last-child(2)").nth(1)
    assert f"{difference:+.2f}" in cell.inner_text()
    click(page, "[data-head='2:1']")
    page.wait_for_function("() => location.hash.includes('store=1')")
    page.reload()
    assert arcs(page, "correct", "false") == link_set(jaxdisc.parse(other, head=(2, 1))[0])
    page.click("#measures label:has-text('DAS')")
    tables = [jaxdisc.sweep(item) for item in (store, other)]
    das = np.concatenate([table.das[table.units > 1].mean(0).ravel() for table in tables])
    assert [float(end) for end in page.inner_text("#scale").split()] == pytest.approx([das.min(), das.max()], abs=1e-3)
    assert str(tmp_path) not in page.content()


def test_a_large_store_gives_a_stated_sample(visit, tmp_path):
    store = write_store(tmp_path / "s", random_dialogues(6, 151, most=14), part=200, heads=40)
    labels = [replace(own, links=(Link(0, 1, "mine"),), labelled=(1,)) for own in store.dialogues() if own.units[1:]][
        :20
    ]
    with pytest.warns(jaxdisc.InputWarning, match="random sample of .* of the 151 dialogues") as caught:
        path = jaxdisc.report(store, out=tmp_path / "page.html", megabytes=1, labels=labels)
    assert 0.85e6 < path.stat().st_size <= 1e6
    page = visit(path)
    assert "in 20 dialogues" in page.inner_text("#progress")
    assert f"sample of {page.locator('#list option').count()} of the 151" in page.inner_text("#sample")
    assert page.inner_text("#sample") in str(caught[-1].message) and "151 dialogues" in page.inner_text("#heading")
    assert "on this page's sample" in page.inner_text("#sources")


def test_a_parser_that_was_asked_for_is_scored_on_all(visit, tmp_path):
    store = write_store(tmp_path / "s", random_dialogues(6, 151, most=14), part=8, heads=40)
    with pytest.warns(jaxdisc.InputWarning, match="random sample"):
        page = visit(jaxdisc.report(store, out=tmp_path / "page.html", megabytes=1, parser="light"))
    f1 = jaxdisc.evaluate(jaxdisc.parse(store, parser="light"), store).f1
    assert f"F1 {f1:.2f}" in page.inner_text("#sources") and "sample" not in page.inner_text("#sources")


def test_a_long_dialogue_keeps_all_trees_and_the_chosen_matrices(visit, tmp_path):
    store = write_store(tmp_path / "s", [dialogue(links=[(0, 1)]), dialogue("long", 300, [(0, 1)])], band=12, heads=40)
    with pytest.warns(jaxdisc.InputWarning, match="^In 1 long dialogue.*--megabytes 2"):
        page = visit(jaxdisc.report(store, out=tmp_path / "page.html", megabytes=1))
    page.fill("#search", "long says 250")
    assert page.inner_text("#title") == "long"
    oracle = jaxdisc.select(store)["oracle"]
    shown, stored = matrix(page, 300)[0], store["long", oracle.layer, oracle.head]
    np.testing.assert_allclose(shown[220:260, 220:260], stored[220:260, 220:260], rtol=0.08)
    click(page, "[data-head='0:0']")
    assert "only the matrices of" in page.inner_text("#caption")
    tree = link_set(jaxdisc.parse(store, head=(0, 0), dialogue="long")[0])
    assert {link for link in tree if 245 <= link[1] <= 255} <= arcs(page, "correct", "false") <= tree
