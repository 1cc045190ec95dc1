"""The whole command, on a made-up corpus with made-up attention."""

import csv
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import jaxdisc
from experiments import stores
from experiments.paper import __main__ as command
from experiments.paper import tables
from experiments.paper.findings import Findings, Gold
from experiments.paper.models import Checkpoint, Recipe, ShortRun, findings_or_none
from experiments.paper.table import Table
from experiments.studies import ordering
from tests.support.builders import random_dialogues, write_corpus, write_store

SPLITS = {
    split: [replace(d, id=f"{'ab'[number % 2]}_{number}") for number, d in enumerate(random_dialogues(7, count, split))]
    for split, count in (("dev", 70), ("test", 30))
}
SAVED = ShortRun("BART + CNN + short SO-STAC", "saved")


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """Its folder, and two stores: one in the cache, and one that is left only as a run's saved arrays."""
    folder = tmp_path_factory.mktemp("paper")
    for name in ("data/stac", "runs", "empty", "docs/figures"):
        (folder / name).mkdir(parents=True)
    for split, dialogues in SPLITS.items():
        write_corpus(folder / "data/stac" / f"{split}.json", dialogues)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stores, "CACHE", folder)
        patch.setattr(ordering, "RESULTS", folder / "runs")
        paths = [stores.store_path("stac", "built"), folder / "saved"]
        made = [write_store(p, SPLITS["dev"] + SPLITS["test"], seed, part=100) for seed, p in enumerate(paths)]
        ordering._score(made[1], SAVED.key)
        models = [Checkpoint("BART", str(folder / "empty")), Checkpoint("BART + CNN", "built"), SAVED]
        models.append(Recipe("BART + SO-STAC", "so-stac", "built", "stac"))
        patch.setattr(command, "MODELS", models)
        patch.setattr(tables, "MODELS", models)
        patch.setattr(command, "PAGE", folder / "docs/results.md")
        patch.setattr(command, "KEPT", folder / "tables.json")
        command.PAGE.write_text("Before\n<!-- games -->\nstale\n<!-- end -->\n![](figures/das.svg)\n")
        command.main([str(folder / "data"), "--out", str(folder / "out"), "--docs"])
        yield folder, made


def rows(folder, name):
    with (folder / "out" / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("table", "options", "ending"),
    [
        ("selectors", {}, ""),
        ("selectors_projective", {"subset": "projective"}, ""),
        ("layers", {"by": "layer"}, ""),
        ("layers", {"by": "layer", "subset": "projective"}, ", proj."),
    ],
)
@pytest.mark.slow
def test_tables_hold_what_select_gives(world, table, options, ending):
    folder, made = world
    for row, store in zip([row for row in rows(folder, table) if row["source"] == "ours"], made, strict=True):
        selection = jaxdisc.select(store, **options)
        for name in [
            "LAST",
            "semi 10",
            "semi 50",
            *([] if table == "layers" else ["global", "local", "silver", "oracle"]),
        ]:
            assert row[name + ending] == f"{selection[name.lower().replace(' ', '_')].f1:.2f}"
        assert table == "layers" or row["semi 30 std"] == f"{selection['semi_30'].std:.2f}"


@pytest.mark.slow
def test_a_saved_run_is_analysed_as_its_store_is(world, caplog):
    folder, made = world
    gold = Gold.read(folder / "data")
    saved, stored = SAVED.findings(gold, finetune=False), Findings.of_store(made[1], gold)
    assert saved.analyses == stored.analyses and saved.trees == stored.trees
    projective = jaxdisc.select(made[1], subset="projective")["oracle"].f1
    assert saved.analyses["projective"].overall["f1"] == pytest.approx(projective)
    other = replace(gold, splits=gold.splits | {"test": gold.splits["test"][::-1]})
    assert findings_or_none(SAVED, other, finetune=False) is None
    assert "saved.npz is of other dialogues" in caplog.text


@pytest.mark.slow
def test_a_run_that_was_saved_without_silver_has_none(world, tmp_path):
    with np.load(ordering.RESULTS / "saved.npz") as file:
        np.savez(tmp_path / "older.npz", **{name: file[name] for name in file if "silver" not in name})
    gold = Gold.read(world[0] / "data")
    table = tables.model_tables({SAVED.name: Findings.of_saved_run(tmp_path / "older.npz", gold)}, gold)["selectors"]
    (row,) = (dict(zip(table.columns, row, strict=True)) for row in table.rows if row[1] == "ours")
    assert [name for name in row if row[name] == "n/a"] == ["silver"]


@pytest.mark.slow
def test_what_cannot_be_run_has_a_warning_and_only_the_published_row(world, caplog):
    found = {(row["model"], row["source"]): row for row in rows(world[0], "selectors")}
    assert [key for key in found if key[0] in ("BART", "BART + SO-STAC")] == [
        ("BART", "paper"),
        ("BART + SO-STAC", "paper"),
    ]
    assert found["BART + SO-STAC", "paper"]["oracle"] == "59.5"

    gold = Gold.read(world[0] / "data")
    for model in (command.MODELS[0], command.MODELS[-1]):
        assert findings_or_none(model, gold, finetune=False) is None
    assert "has no config.json" in caplog.text and "It needs --finetune so-stac." in caplog.text


@pytest.mark.slow
def test_every_table_and_figure_is_written_and_the_page_refreshed(world):
    out, page = world[0] / "out", command.PAGE.read_text()
    stems = [{path.stem for path in out.glob(f"*.{ending}")} for ending in ("md", "csv", "tex")]
    marked = set(re.findall(r"<!-- (\w+) -->", (command.ROOT / "docs/results.md").read_text("utf-8"))) - {"end"}
    assert stems[0] == stems[1] == stems[2] >= marked | {"distance", "length"}
    for name in ("das", "heads", "distance", "length", "direct"):
        assert "BART + CNN" in ElementTree.parse(out / f"{name}.svg").getroot().itertext()
        assert (out / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    assert 'class="missed"' in (out / "arcs-bart-cnn.svg").read_text()
    assert "game a|game b" in page and "stale" not in page and (world[0] / "docs/figures/das.svg").exists()


@pytest.mark.slow
def test_a_missing_store_is_built(world, tiny):
    found = findings_or_none(Checkpoint("tiny", str(tiny)), Gold.read(world[0] / "data"), finetune=False)
    assert found.heads.das.shape == (30, 6, 12) and stores.store_path("stac", str(tiny)).exists()


def test_missing_data_is_named(tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        command.main([str(tmp_path), "--out", str(tmp_path / "out")])
    assert "dev.json: no such file" in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_text_stays_text():
    table = Table("A caption", ["name", "unused"], [[r"a|b_c & 5% \input"]])
    assert r"|a\|b_c & 5% \input|" in table.markdown() and "unused" not in table.markdown()
    assert r"a|b\_c \& 5\% \textbackslash{}input" in table.latex()
