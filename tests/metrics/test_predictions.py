"""Predictions as other programs write them score as the same links in whole dialogues do."""

import json
from dataclasses import replace

import numpy as np
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxdisc import InputError, InputWarning, Link, analyse, evaluate, parse, read_corpus, render, to_frame
from tests.support.builders import dialogue, write_corpus

GOLD = [
    dialogue("a", 5, [(0, 1, "QAP"), (0, 2, "Comment"), (2, 3, "Comment"), (3, 4, "Result")]),
    dialogue("007", 3, [(0, 1, "QAP"), (1, 2, "Result")]),
    dialogue("c", 1, []),
]
PARENTS = {"a": [-1, 0, 1, 2, -1], "007": [-1, 0, 0], "c": [-1]}
PAIRS = {id: [(parent, unit) for unit, parent in enumerate(own) if parent >= 0] for id, own in PARENTS.items()}
GUESSES = [dialogue(own.id, len(own.units), PAIRS[own.id]) for own in GOLD]
EDGES = [(id, *pair) for id, pairs in PAIRS.items() for pair in pairs]
UNITS = [(id, unit, parent) for id, own in PARENTS.items() for unit, parent in enumerate(own)]
EXPECTED = evaluate(GUESSES, GOLD)


def figures(scores):
    return scores.to_dict() | {"only_predicted": None}


def records(field, by_id):
    return [{"id": id, field: value} for id, value in by_id.items()]


def each(form, pairs=PAIRS):
    return {id: [form(*pair) for pair in own] for id, own in pairs.items()}


def table(header, rows, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in [*([header.split()] * bool(header)), *rows])


def with_roots(record):
    relations = [{"x": parent, "y": unit} for unit, parent in enumerate(PARENTS[record["id"]])]
    return record | {"relations": relations}


AS_JSON = {
    "pairs by id": PAIRS,
    "parents by id": PARENTS,
    "links": records("links", PAIRS),
    "relations": records("relations", each(lambda x, y: {"x": x, "y": y})),
    "named ends": records("Edges", each(lambda x, y: {"dep": str(y), "head": float(x)})),
    "heads with nulls": records("heads", {id: [None if p < 0 else p for p in own] for id, own in PARENTS.items()}),
    "lists of parents": records("parents", {id: [[p] * (p >= 0) for p in own] for id, own in PARENTS.items()}),
    "padded": records("parents", {id: own + [-100] * (6 - len(own)) for id, own in PARENTS.items()}),
    "by dependent": {id: dict(enumerate(own)) for id, own in PARENTS.items()},
    "records by id": {id: {"links": own, "loss": 0.3} for id, own in PAIRS.items()},
    "a numeric id": [{"dialogue_id": 7 if id == "007" else id, "pred": own} for id, own in PARENTS.items()],
    "keys": {f"test/{id}": own for id, own in PAIRS.items()},
    "by split": {"test": PARENTS},
    "wrapped": {"model": "mine", "predictions": records("links", PAIRS)},
    "wrapped under any name": {"model": "mine", "results": records("output", PAIRS)},
    "columns": {"id": list(PAIRS), "parents": list(PARENTS.values())},
    "from pandas": json.loads(pandas.DataFrame(EDGES, columns=["id", "x", "y"]).to_json()),
    "items": list(PAIRS.items()),
    "triples": EDGES,
    "edges": [{"doc_id": id, "source": x, "target": y} for id, x, y in EDGES],
    "two lists": [{"id": id, "x": [x for x, _ in own], "y": [y for _, y in own]} for id, own in PAIRS.items()],
    "beside the gold": [own.to_record() | {"pred_relations": PAIRS[own.id]} for own in GOLD],
    "texts and roots": [with_roots(own.to_record()) for own in GOLD],
    "bare texts": [{"id": own.id, "edus": [u.text for u in own.units], "parents": PARENTS[own.id]} for own in GOLD],
}
AS_TEXT = {
    "edges": table("dialogue parent dependent", EDGES),
    "tabs": table("id x y", EDGES, "\t"),
    "from and to": table("dialogue from to", EDGES),
    "arrays in cells": table("id parents", [(id, np.array(own)) for id, own in PARENTS.items()]),
    "no header": table("", EDGES),
    "spaces": table("", EDGES, " "),
    "a row a unit": table("dialogue_id id head", UNITS, ";"),
    "from pandas": "A title\n\n"
    + table(",doc,dep,head", [(9, id, f"{u}.0", "" if p < 0 else f"{p}.0") for id, u, p in UNITS]),
    "beside the gold": table("dialogue unit parent type pred_parent", [(id, u, u - 1, "QAP", p) for id, u, p in UNITS]),
    "lists in cells": table("id links", [(id, f'"{own}"') for id, own in PAIRS.items()]),
    "with texts": table("dialogue unit speaker text parent", [(id, u, "A", f"{id} says {u}", p) for id, u, p in UNITS]),
    "a column added to ours": to_frame(parse(GOLD, strategy="last"))
    .assign(pred_parent=[p for *_, p in UNITS], confidence=None)
    .to_csv(),
}


def test_the_expected_figures_by_hand():
    assert (EXPECTED.correct_links, EXPECTED.predicted_links, EXPECTED.gold_links) == (3, 5, 6)
    assert EXPECTED.f1_with_root == pytest.approx(200 * 6 / 18)


@pytest.mark.parametrize("form", AS_JSON)
def test_json_and_python(form, tmp_path):
    value = AS_JSON[form]
    texts = [json.dumps(value), json.dumps(value, indent=1)]
    if isinstance(value, list):
        texts.append("\n".join(map(json.dumps, value)))
    assert evaluate(value, GOLD) == EXPECTED
    for text in texts:
        (tmp_path / "out").write_text(text)
        assert evaluate(tmp_path / "out", GOLD) == EXPECTED


@pytest.mark.parametrize("form", AS_TEXT)
def test_tables(form, tmp_path):
    (tmp_path / "out.csv").write_text(AS_TEXT[form])
    assert evaluate(tmp_path / "out.csv", GOLD) == EXPECTED


def test_frames_workbooks_arrays_and_graphs(tmp_path):
    frame = pandas.DataFrame(EDGES, columns=["dialogue", "parent", "dependent"])
    frame.to_excel(tmp_path / "out.xlsx", index=False)
    frame.to_parquet(tmp_path / "out.parquet")
    forms = [
        frame,
        frame.set_index("dialogue"),
        tmp_path / "out.xlsx",
        tmp_path / "out.parquet",
        pandas.DataFrame(records("parents", PARENTS)),
        {id: np.array(own) for id, own in PARENTS.items()},
        pandas.Series(dict(reversed(PARENTS.items()))),
        {id: dict.fromkeys(own) for id, own in PAIRS.items()},
        {id: set(own) for id, own in PAIRS.items()},
        {own.id: own.to_networkx() for own in GUESSES},
        {own.id: own.links for own in GUESSES},
        zip(PARENTS, PARENTS.values(), strict=True),
        [replace(own, links=(Link(-1, 0), *own.links)) for own in GUESSES],
    ]
    assert [number for number, form in enumerate(forms) if evaluate(form, GOLD) != EXPECTED] == []


@pytest.mark.parametrize("links", [PARENTS["a"], PAIRS["a"], [PARENTS["a"]], [PAIRS["a"]], np.array(PAIRS["a"])])
def test_one_dialogue_needs_no_id(links):
    assert evaluate(links, GOLD[0]) == evaluate(GUESSES[0], GOLD[0])


@pytest.mark.parametrize(
    ("form", "note"),
    [
        (list(PARENTS.values()), "no ids, so .* in the order of"),
        (list(PAIRS.values()), "no ids, so .* in the order of"),
        ({id: [parent + 1 for parent in own] for id, own in PARENTS.items()}, "counts units from 1"),
        ({id: [-1 if p < 0 else p + 1 for p in own] for id, own in PARENTS.items()}, "counts units from 1"),
        ([own | {"mine": [0]} for own in records("links", PAIRS)], "from 'links', and not from 'mine'"),
        ([*records("links", PAIRS), {"id": "z", "links": []}, {"id": "z", "links": [(0, 1)]}], "Leaving out 2"),
        (each(lambda x, y: (x + 1, y + 1)), "counts units from 1"),
        ({id: own[1:] for id, own in PARENTS.items()}, "starting at the second unit"),
        ({id: [u if p < 0 else p for u, p in enumerate(own)] for id, own in PARENTS.items()}, "1 unit .* to itself"),
        (PARENTS | {"a": PARENTS["a"][:4]}, "1 unit that the lists of parents .* stop short"),
        (PAIRS | {"a": PAIRS["a"] * 2}, "Counted once: 3 links"),
        (records("links", PAIRS) * 2, "Counted once: 3 dialogues"),
        (PAIRS | {"z": [(0, 1)]}, "Leaving out 1 dialogue .*z'"),
        ([*GUESSES, dialogue("z", 2, [(0, 1)])], "Leaving out 1 dialogue .*z'"),
        ({"test": PAIRS, "dev": {"a": [(0, 1), (0, 2)]}}, "Leaving out 1 dialogue .*'dev/a'"),
    ],
)
def test_each_liberty_is_said(form, note):
    with pytest.warns(InputWarning, match=note):
        assert figures(evaluate(form, GOLD)) == figures(EXPECTED)


def test_pairs_from_1_with_a_root_of_0_might_be_strays_so_the_note_names_the_option():
    rows = [(id, parent + 1, unit + 1) for id, unit, parent in UNITS]
    with pytest.warns(InputWarning, match="out of range.*--count-from 1"):
        assert evaluate(rows, GOLD).links_out_of_range == 3
    assert evaluate(rows, GOLD, count_from=1) == EXPECTED
    with pytest.warns(InputWarning, match="starting with an entry for the root"):
        dummy = {id: [-1] + [parent + 1 for parent in own] for id, own in PARENTS.items()}
        assert evaluate(dummy, GOLD, count_from=1) == EXPECTED


def test_conlls_numbers_are_known_where_no_slip_would_give_them_and_ids_may_be_numbers():
    gold = [dialogue(str(n), n, [(unit // 2, unit) for unit in range(1, n)]) for n in range(2, 9)]
    rows = [(n, (unit and unit // 2 + 1), unit + 1) for n in range(2, 9) for unit in range(n)]
    with pytest.warns(InputWarning, match="counts units from 1"):
        assert evaluate(rows, gold).f1_with_root == 100
    with pytest.warns(InputWarning, match=r"7 links .* out of range"):
        evaluate({own.id: [(u, u + 1) for u in range(len(own.units))] for own in gold}, gold)


def test_a_failed_prediction_is_missed_and_candidates_are_pointed_out():
    with pytest.warns(InputWarning, match=r"skipped 1 record without a prediction|Counted as missed"):
        assert evaluate(records("links", PAIRS | {"007": None}), GOLD).missed_dialogues == 1
    with pytest.warns(InputWarning, match="over three links a unit"):
        evaluate([(x, y) for y in range(9) for x in range(y)], dialogue("a", 9, [(0, 1)]))


def test_an_id_may_be_a_fields_name():
    assert evaluate({"x": [-1, 0], "y": [-1, 0]}, [dialogue(id, 2, [(0, 1)]) for id in "xy"]).f1 == 100


def test_links_the_wrong_way_round_are_pointed_out():
    with pytest.warns(InputWarning, match="point back in time"):
        assert evaluate([(unit, unit - 1) for unit in range(1, 9)], dialogue("a", 9, [(0, 1)])).f1 == 0


@pytest.mark.filterwarnings("ignore::jaxdisc_storage.InputWarning")
@given(st.dictionaries(st.sampled_from(["a", "007"]), st.lists(st.tuples(*[st.integers(-3, 6)] * 2)), min_size=1))
def test_any_pairs_score_as_sets_do(pairs):
    pairs = {id: [(x, y) for x, y in own if x != y] for id, own in pairs.items()}
    predicted = {(id, x, y) for id, own in pairs.items() for x, y in own if x != -1}
    gold = {(own.id, link.parent, link.dependent) for own in GOLD for link in own.links}
    scores = evaluate(pairs, GOLD, count_from=0)
    assert scores.f1 == pytest.approx(200 * len(predicted & gold) / (len(predicted) + len(gold)))

    sizes = {own.id: len(own.units) for own in GOLD}
    assert scores.links_out_of_range == sum(not (0 <= x < sizes[id] and 0 <= y < sizes[id]) for id, x, y in predicted)
    for links, ids in ((predicted, pairs), (gold, sizes)):
        attached = {(id, y) for id, _, y in links}
        links |= {(id, -1, y) for id in ids for y in range(sizes[id]) if (id, y) not in attached}
    assert scores.f1_with_root == pytest.approx(200 * len(predicted & gold) / (len(predicted) + len(gold)))


@pytest.mark.parametrize("format", ["jsonl", "csv", "conllu", "dialogues"])
def test_a_link_out_of_range_is_wrong_in_our_own_formats_too(format, tmp_path):
    predicted = [replace(GUESSES[0], links=(Link(40, 1), *GUESSES[0].links[1:])), *GUESSES[1:]]
    if format != "dialogues":
        edits = {
            "jsonl": ('"x":0', '"x":40'),
            "csv": ("says 1,0", "says 1,40"),
            "conllu": ("1\tdep\t1:", "41\tdep\t41:"),
        }
        (predicted := tmp_path / "out").write_text(render(GUESSES, format).replace(*edits[format], 1), newline="")
    with pytest.warns(InputWarning, match="Counted as wrong: 1 link .* out of range, in 'test/a'"):
        scores = evaluate(predicted, GOLD)
        assert analyse(predicted, GOLD).overall["f1"] == pytest.approx(scores.f1)
    assert (scores.correct_links, scores.predicted_links) == (2, 5) and "1 link out of range" in str(scores)


def test_a_pair_under_every_type_is_not_right():
    typed = {own.id: [(k.parent, k.dependent, k.type, 0.5) for k in own.links] for own in GOLD}
    assert evaluate(typed, GOLD).f1_with_type == 100
    hedged = {
        id: [(x, y, type) for x, y, *_ in own for type in ("QAP", "Comment", "Result")] for id, own in typed.items()
    }
    assert evaluate(hedged, GOLD).f1_with_type == 200 * 6 / (18 + 6)


def test_what_is_not_predicted_is_missed_but_for_a_corpuss_other_splits(cli, tmp_path):
    train = dialogue("t", 2, [(0, 1)], split="train")
    scores = evaluate(PAIRS, [train, *GOLD])
    assert (scores.f1, scores.other_splits) == (EXPECTED.f1, ["train"]) and "not scored: 'train'" in str(scores)
    with pytest.warns(InputWarning, match="missed: 1 gold dialogue.*'monday/t'"):
        assert (
            evaluate({"a": PAIRS["a"]}, [replace(train, split="monday"), replace(GOLD[0], split="sunday")]).recall == 40
        )

    (predicted := tmp_path / "out.csv").write_text(table("id x y", EDGES[:3]))
    gold = write_corpus(tmp_path / "gold.jsonl", GOLD)
    out, err = cli("evaluate", predicted, gold, "--json")
    assert (json.loads(out)["f1"], json.loads(out)["missed_dialogues"]) == (200 * 2 / 9, 1) and "'test/007'" in err
    assert json.loads(cli("evaluate", predicted, gold, "--json", "--partial")[0])["f1"] == 200 * 2 / 7


def test_ids_that_several_splits_have_need_the_split(tmp_path):
    both = [*GOLD, *(replace(own, split="dev") for own in GUESSES)]
    with pytest.raises(InputError, match=r"may be 'test/a', 'dev/a'. Give --split"):
        evaluate(PAIRS, both)
    (named := tmp_path / "dev_predictions.json").write_text(json.dumps(PAIRS))
    assert (evaluate(PAIRS, both, split="test").f1, evaluate(named, both).f1) == (EXPECTED.f1, 100)
    assert evaluate(f"test={named}", both).f1 == EXPECTED.f1
    assert evaluate(PAIRS, [*both, dialogue("d", 2, [(0, 1)])]).f1 == 100  # dev has just these ids
    assert evaluate(records("links", PAIRS) * 2, both).correct_links == 3 + 5  # as the gold has them, in order


@pytest.mark.filterwarnings("ignore:Ids repeat")
def test_the_repeated_ids_of_the_supervised_parsers_file_go_in_order(shared):
    path = shared / "data/stac_list_form/test.json"
    chains = [{"id": own["id"], "parents": range(-1, len(own["edus"]) - 1)} for own in json.loads(path.read_text())]
    gold = read_corpus(path)
    assert (scores := evaluate(chains, gold)).f1 == scores.last_f1 and scores.dialogues == 111
    with pytest.raises(InputError, match="which goes with which is unknown"):
        evaluate(chains[1:], gold)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": [[0, 1]], "a": [[0, 2]]}', "the key 'a' twice"),
        ('{"id": "a", "links": [[0, 1]]}\n{"id": "a", "links": []}', "2 different predictions for the dialogue 'a'"),
        ('{"id": "a", "links": [[0, 1.5]]}', "link 0: 1.5 is not a unit's number"),
        ('{"id": "a", "links": [[0, 1], [1, 2, 3, 4, 5]]}', "link 1 is a list, and no link"),
        ('{"id": "a", "result": [[0, 1]]}', "its fields are 'id', 'result'"),
        ('{"id": "a", "relations": [], "links": []}', "any of 'relations', 'links' may be the prediction"),
        ('{"id": "a", "relations": [[0, 1]], "heads": [-1]}', "any of 'heads', 'relations' may be the prediction"),
        ('{"id": "a", "parents": [-1, 0], "types": ["QAP"]}', "not all of 2 items"),
        ('{"0": [], "1": [], "2": []}', "3 dialogues of 3 that .* lacks.* which are 'a', '007', 'c'"),
        ("[[-1, 0], [-1, 0]]", "2 dialogues without ids, .* 3 in test"),
        ("id,unit,parent,pred\na,1,0,0\n", "'pred', 'parent' may be the prediction"),
        ("id,x,y\na,0,1\na,0,two\n", 'line 3: "two" is not a unit\'s number'),
        ("one,two,three\na,0,1\n", "line 1, 'one,two,three', starts no links.*dialogue, parent, dependent"),
        ("", "is empty"),
        ("[]", "is empty"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused(text, message, tmp_path):
    (tmp_path / "out").write_text(text)
    with pytest.raises(InputError, match=message):
        evaluate(tmp_path / "out", GOLD)
