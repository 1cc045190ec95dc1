"""Two people edit, download and exchange in any order. The page and `--labels` are held to what each has seen."""

import json
import warnings
from importlib.resources import files
from random import Random
from typing import NamedTuple

import pytest

import jaxdisc
from jaxdisc.corpus.inputs import read_inputs
from jaxdisc.corpus.labels import known_by_unit
from jaxdisc.output.page.dialogues import shared_contents
from jaxdisc.output.page.labels import PageLabels
from tests.support.builders import dialogue
from tests.support.page import threads_page

pytestmark = pytest.mark.slow

LOG = dialogue("a", 5, split="chat")
UNITS = (2, 3, 4)
VALUES = [None, None, (), ((0, None),), ((1, None),), ((1, "QAP"),), ((1, "Result"),), ((0, None), (1, None))]

# The page's own scripts of labels, started afresh for each visit, on a storage and contents that the test gives.
STATIC = files("jaxdisc.output.page") / "static"
SCRIPTS = ("dom", "data", "merge", "edits", "former", "labels", "download", "choices")
VISIT = """() => { window.visit = ([written, items, actions]) => {
  const document = { getElementById: () => ({ textContent: written }) };
  const addEventListener = () => {};
  const methods = { getItem: (key) => items[key], setItem: (key, text) => void (items[key] = text) };
  const localStorage = Object.setPrototypeOf(items, methods);
  SCRIPTS
  restoreLabels();
  const [log] = dialogues;
  const state = (file) => ({ own: [...log.labels.own], choices: [...log.labels.choices], file });
  const states = [state()];
  for (const [action, ...edit] of actions) {
    if (action === "label") recordStep([[log, [edit]]]);
    if (action === "undo") undoStep();
    states.push(state(action === "download" ? passOn().join("") : null));
  }
  return JSON.stringify([states, items]);
} }""".replace("SCRIPTS", "\n".join((STATIC / f"{name}.js").read_text("utf-8") for name in SCRIPTS))


class Edit(NamedTuple):
    """With the numbers of all edits of its unit that its maker had seen."""

    number: int
    unit: int
    value: tuple | None
    seen: frozenset


def latest(edits, unit):
    own = [edit for edit in edits if edit.unit == unit]
    return [edit for edit in own if not any(edit.number in other.seen for other in own)]


def expected(edits, unit):
    """The label, and whether it is a conflict: two people changed the same thing, each unaware of the other."""
    values = {edit.value for edit in latest(edits, unit)} - {None}
    pairs = [(one, other) for one in latest(edits, unit) for other in latest(edits, unit)]
    if any(one.value is None and other.value is not None and one.seen & other.seen for one, other in pairs):
        return None, True
    if len({tuple(parent for parent, _ in value) for value in values}) > 1:
        return None, True
    typed = [value for value in values if any(type for _, type in value)]
    return (((1, None),), True) if len(typed) > 1 else (next(iter(typed or values), None), False)


def value_of(links):
    return None if links is None else tuple(sorted((link["x"], link.get("type")) for link in links))


def check_page(state, edits):
    own, choices = dict(state["own"]), dict(state["choices"])
    for unit in UNITS:
        is_conflict = choices.get(unit, {}).get("kind") in ("conflict", "dispute")
        assert (value_of(own.get(unit)), is_conflict) == expected(edits, unit)
        if is_conflict:
            assert {value_of(o["links"]) for o in choices[unit]["options"]} == {e.value for e in latest(edits, unit)}


def checked_contents(paths, edits):
    """What a page holds of some downloads, of which `--labels` must make the same as the page."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", jaxdisc.InputWarning)
        inputs = read_inputs(LOG, None, paths or None, None)
    known = known_by_unit(inputs.labels_of(LOG))
    values = {unit: tuple(sorted((link.parent, link.type) for link in links)) for unit, links in known.items()}
    assert [values.get(unit) for unit in UNITS] == [expected(edits, unit)[0] for unit in UNITS]
    conflicts = ", ".join(str(unit) for unit in UNITS if expected(edits, unit)[1])
    assert [f"unit {conflicts})" in str(warning.message) for warning in caught] == [True] * bool(conflicts)
    return json.dumps(
        {"dialogues": [PageLabels(inputs).contents(LOG)], "others": [], "stores": [], **shared_contents([])}
    )


def plan_visit(random, remembered, visible, numbers):
    """Some actions, each with the edits that count after it; and those that the browser then remembers."""
    plan = []

    def make(unit, values, replaced):
        seen = frozenset(number for edit in replaced for number in (edit.number, *edit.seen))
        return {Edit(next(numbers), unit, value, seen) for value in values}

    def download():
        nonlocal remembered
        remembered = visible
        plan.append((["download"], visible))

    for _ in range(random.randint(0, 3)):
        unit, value = random.choice(UNITS), random.choice(VALUES)
        if expected(visible, unit) == (value, False):
            continue
        before = latest(visible, unit)
        made = make(unit, [value], before)
        links = None if value is None else [{"x": x, "y": unit} | ({"type": t} if t else {}) for x, t in value]
        plan.append((["label", unit, links], visible | made))
        if (chance := random.random()) < 0.1:
            plan.append((["undo"], visible))
            continue
        visible, remembered = visible | made, remembered | made
        if chance < 0.2:
            download()
            made = make(unit, [edit.value for edit in before] or [None], made)
            visible, remembered = visible | made, remembered | made
            plan.append((["undo"], visible))
    if random.random() < 0.7:
        download()
    return plan, remembered


def test_no_label_is_lost_invented_or_brought_back_unless_a_conflict_is_shown(visit, tmp_path):
    page = visit(threads_page(tmp_path, LOG))
    page.evaluate(VISIT)
    kinds = set()
    for seed in range(40):
        random = Random(seed)
        numbers = iter(range(1000))
        people = [({}, frozenset()), ({}, frozenset())]
        downloads = []
        for _ in range(10):
            who = random.randrange(2)
            items, remembered = people[who]
            given = random.sample(downloads[-4:], min(len(downloads), random.choice([0, 1, 1, 2])))
            in_files = frozenset().union(*(edits for _, edits in given))
            plan, later = plan_visit(random, remembered, remembered | in_files, numbers)
            contents = checked_contents([path for path, _ in given], in_files)
            arguments = json.dumps([contents, items, [action for action, _ in plan]])
            (opening, *states), items = json.loads(page.evaluate("text => visit(JSON.parse(text))", arguments))
            people[who] = items, later

            check_page(opening, remembered | in_files)
            choices = dict(opening["choices"])
            kinds |= {choice["kind"] for choice in choices.values()}
            for unit in UNITS:  # a label of the reader's never changes in silence
                before, after = expected(remembered, unit), expected(remembered | in_files, unit)
                gains_a_type = before[0] == ((1, None),) and after[0] in (((1, "QAP"),), ((1, "Result"),))
                assert unit in choices or before[0] in (None, after[0]) or before[1] or gains_a_type
                if not before[1] and after == before:
                    assert choices.get(unit, {}).get("kind") in (None, "replaced")
            for state, (_, edits) in zip(states, plan, strict=True):
                check_page(state, edits)
                if state["file"]:
                    downloads.append((tmp_path / f"{seed}-{len(downloads)}.jsonl", edits))
                    downloads[-1][0].write_text(state["file"])
    assert kinds == {"conflict", "corrected", "replaced"}
