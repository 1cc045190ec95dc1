"""A program that follows the last release's docs keeps working, and what any release stored opens whole."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import jaxdisc
from tests.release import record

RELEASE = Path(__file__).with_name("0.2.0")
FIRST = Path(record.FIRST)
MODEL = FIRST / "model"
POSITIONAL = "POSITIONAL_OR_KEYWORD"

pytestmark = pytest.mark.filterwarnings("ignore::jaxdisc_storage.InputWarning")
NEW_DEFAULTS = {("jaxdisc.fit", "hidden"): "None"}  # changed on purpose since the release


def recorded(name):
    return json.loads((RELEASE / f"{name}.json").read_text())


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASE.parent, tmp_path / "releases") / RELEASE.name)


def assert_holds(new, old, place):
    """`new` may have more keys. Confidences are rounded to four digits, so another processor may move the last."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert key in new, f"{place} lacks {key}"
            assert_holds(new[key], value, f"{place}, {key}")
    elif isinstance(old, list):
        assert len(new) == len(old), place
        for index, value in enumerate(old):
            assert_holds(new[index], value, f"{place}, {index}")
    else:
        assert new == (pytest.approx(old, abs=3e-4) if isinstance(old, float) else old), place


def test_every_call_in_python_still_binds():
    surface = record.python_surface()
    for name, old in recorded("python").items():
        assert name in surface
        new = surface[name]
        if old is None:
            continue
        by_position = [parameter for parameter in old if parameter[1] == POSITIONAL]
        assert new[: len(by_position)] == by_position, name
        expected = [[key, kind, NEW_DEFAULTS.get((name, key), default)] for key, kind, default in old]
        assert [parameter for parameter in expected if parameter not in new] == [], name
        assert [parameter for parameter in new if parameter not in old and parameter[2] is None] == [], name


@pytest.mark.parametrize(("name", "key"), NEW_DEFAULTS)
def test_the_changelog_says_how_to_keep_an_old_default(name, key):
    [old] = [default for own, _, default in recorded("python")[name] if own == key]
    assert f"`{key}={old}`" in (RELEASE.parents[2] / "CHANGELOG.md").read_text()


def test_every_command_line_still_parses():
    surface, released = record.command_surface(), recorded("commands")
    for flag, (required, count, choices) in released.items():
        now_required, now_count, now_choices = surface[flag]
        assert now_required <= required and set(choices) <= set(now_choices), flag
        assert now_count == count or (flag.endswith(" 0") and (count, now_count) == (None, "+")), flag
    commands = {flag.split()[0] for flag in released}
    added = [flag for flag in surface.keys() - released.keys() if flag.split()[0] in commands]
    assert [flag for flag in added if surface[flag][0]] == []


@pytest.mark.parametrize(("command", "output"), recorded("printed").items(), ids=list(recorded("printed")))
def test_commands_print_the_same_of_released_files(command, output):
    printed = record.printed(command)
    if "--open-questions" in command:  # as the changelog says, one whose asker answered a question back is open too
        assert printed.pop(0)["text"] == "my wifi drops every hour, any idea why?"
    assert_holds(printed, output, command)


@pytest.mark.slow
def test_a_fit_prints_the_same_keys_and_baselines():
    new, old = record.printed(record.FITTING), recorded("fit")
    assert old.keys() <= new.keys() and new["scores"].keys() >= old["scores"].keys()
    for key in ("last_f1", "reach", "identity", "types", "dialogues", "links"):
        assert_holds(new[key], old[key], key)


@pytest.mark.parametrize(
    ("store", "layers"),
    [(FIRST / "whole.zarr", None), (FIRST / "layers.zarr", [1, 2]), ("layers.zip", [1, 2])],
    ids=str,
)
def test_a_released_store_joins_what_is_built_now(store, layers):
    if store == "layers.zip":
        store = jaxdisc.pack(store, "layers.zarr").path
    old = jaxdisc.open_store(store)
    more = [replace(dialogue, split="more") for dialogue in old.dialogues("test")]
    new = jaxdisc.build(more, out="new.zarr", model=MODEL, layers=layers, progress=False)
    for dialogue in more:
        np.testing.assert_allclose(new[dialogue.key], old[f"test/{dialogue.id}"], atol=1e-6)
    assert jaxdisc.merge([old, new], "one.zarr").ids == old.ids + new.ids
    assert jaxdisc.merge([new, old], "other.zarr").ids == new.ids + old.ids
    assert jaxdisc.build(more, out=store, model=MODEL, layers=layers, progress=False).ids == old.ids + new.ids


def links(dialogues):
    return [[(link.parent, link.dependent, link.type) for link in dialogue.links] for dialogue in dialogues]


@pytest.mark.slow
def test_parsers_and_stores_of_some_layers_match_across_releases():
    new = jaxdisc.build(FIRST / "chat.jsonl", out="new.zarr", model=MODEL, layers=[1, 2], progress=False)
    for parser in (FIRST / "layers.parser", jaxdisc.fit(new, "dev", progress=False)):
        assert links(jaxdisc.parse(new, parser=parser)) == links(jaxdisc.parse(FIRST / "layers.zarr", parser=parser))
    other = jaxdisc.build(FIRST / "chat.jsonl", out="other.zarr", model=MODEL, layers=[1, 2], random_weights=0)
    with pytest.raises(jaxdisc.InputError, match="does not fit"):
        jaxdisc.parse(other, parser=FIRST / "layers.parser")


def test_the_page_finds_the_labels_that_a_browser_kept():
    assert record.label_keys("layers.zip", "page.html") == recorded("label_keys")
    assert "`jaxdisc-labels-1:${dialogue.digest}`" in Path("page.html").read_text("utf-8")
