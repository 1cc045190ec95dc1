import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxdisc import Dialogue, InputError, InputWarning, Link, Unit, read_corpus, render
from jaxdisc.corpus.readers.research import read_record
from tests.support.builders import dialogue, write_corpus

EDUS = [{"speaker": "Zoë", "text": "mañana?", "speechturn": 0}, {"speaker": "Al", "text": "“sí” — ok"}]
RECORDS = [{"id": "a", "edus": EDUS, "relations": [{"x": 0, "y": 1, "type": "QAP"}]}, {"id": "7", "edus": EDUS[:1]}]
UNITS = (Unit("Zoë", "mañana?"), Unit("Al", "“sí” — ok"))
EXPECTED = [Dialogue("a", "chat", UNITS, (Link(0, 1, "QAP"),)), Dialogue("7", "chat", UNITS[:1])]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


def read(tmp_path, data, name="chat.json"):
    (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_corpus(tmp_path / name)


@pytest.mark.parametrize(
    "data",
    [
        LINES,
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        "".join(json.dumps(record, indent=2) for record in RECORDS),
        "\n" + LINES.replace("\n", "\r\n\r\n"),
        LINES.encode("utf-8-sig"),
        LINES.encode("utf-16"),
        LINES.encode("cp1252"),
        b"".join(line.encode("utf-8-sig") for line in LINES.splitlines(keepends=True)),
        LINES.replace('"7"', "7").replace('"x": 0', '"x": "0"').replace('"y": 1', '"y": 1.0'),
        LINES.replace('"speaker"', '"Speaker"').replace('"id"', '"ID"'),
        LINES.replace('"id": "7"', '"id": "7", "relations": null, "split": NaN'),
    ],
    ids=range(12),
)
def test_files_as_people_save_them(tmp_path, data):
    assert read(tmp_path, data) == EXPECTED


@pytest.mark.parametrize("text", ["a\u2028b\x85c", "😀😀😀 ░▒▓█▓▒░ ¯\\_(ツ)_/¯", "你好", "", "  x "])
def test_text_is_kept_as_it_is(tmp_path, text):
    record = {"id": "a", "edus": [{"speaker": "A", "text": text}]}
    assert read(tmp_path, json.dumps(record, ensure_ascii=False))[0].units[0].text == text


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "is empty"),
        (" \n", "is empty"),
        ("[]", "is empty"),
        (LINES + '{"id": "b", "edus": [}', "line 3, column 22: broken JSON"),
        ('{"id": "b"\n' + LINES, "line 2, column 1: broken JSON.*starts on line 1"),
        ("hello\n", "line 1, column 1: broken JSON.*must be JSON or JSON Lines"),
        ("[" * 100_000, "nested too deeply"),
        (b"\x81\x8d\xff\x00\x90", "Save all of it as UTF-8"),
        (LINES.encode("utf-16-le"), "line 1 holds a NUL.*--encoding utf-16-le"),
        ("[1]", "record 1: found 1 where an object belongs"),
        ('\n{"id": "a", "relations": []}', 'line 2: missing "edus"'),
        (LINES.replace('"id": "7", ', ""), 'line 2: missing "id"'),
        ('{"id": "a", "edus": []}', '"edus" is empty'),
        ('{"id": "a", "edus": "hi"}', "Write it as a list"),
        (LINES.replace('"speaker": "Al", ', ""), r"line 1 \(id 'a'\), unit 1: missing \"speaker\""),
        (LINES.replace('"mañana?"', "null"), 'unit 0: missing "text"'),
        (LINES.replace('"mañana?"', '["a"]'), '"text" is a list'),
        (LINES.replace('"y": 1', '"y": 2'), 'relation 0: "y" is 2, which is out of range.*0 to 1'),
        (LINES.replace('"x": 0', '"x": -1'), "out of range"),
        (LINES.replace('"x": 0', '"x": 0.5'), "not a unit's number"),
        (LINES.replace('"y": 1', '"y": true'), "not a unit's number"),
        (LINES.replace('"y": 1', '"y": 1, "confidence": 80'), "from 0 to 1"),
        (LINES.replace('"y": 1', '"y": 0'), "to itself"),
        (LINES.replace('"id": "a"', '"id": "a", "labelled": [5]'), '"labelled" is 5'),
        (LINES.replace('"id": "a"', '"id": "a", "split": "a/b"'), "slash"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_errors_name_the_file_and_the_place(tmp_path, data, message):
    with pytest.raises(InputError, match=rf"chat\.json.*{message}"):
        read(tmp_path, data)


@pytest.mark.parametrize(
    ("name", "split"),
    [
        ("train.json", "train"),
        ("stac_Validation.jsonl", "dev"),
        ("my-val2.json", "dev"),
        ("eng.test.json", "test"),
        ("latest.json", "latest"),
        ("a=b.json", "a=b"),
    ],
)
def test_split_from_the_files_name(tmp_path, name, split):
    assert {item.split for item in read(tmp_path, LINES, name)} == {split}


def test_the_argument_beats_the_record_which_beats_the_name(tmp_path):
    path = write_corpus(tmp_path / "train.json", [dialogue(split="mine")])
    assert [item.key for item in read_corpus([path, f"dev={path}"])] == ["mine/a", "dev/a"]


def test_a_folder_stands_for_its_corpus_files(tmp_path):
    (tmp_path / "LICENSE").write_text("no corpus")
    with pytest.raises(InputError, match="holds no corpus file"):
        read_corpus(tmp_path)
    for name in ("train.json", "dev.JSONL", "._dev.json"):
        (tmp_path / name).write_text(LINES, encoding="utf-8")
    assert [item.key for item in read_corpus(tmp_path)] == ["dev/a", "dev/7", "train/a", "train/7"]


def test_repeated_ids_are_made_unique():
    with pytest.warns(InputWarning, match="2 dialogues got a new one"):
        read = read_corpus([dialogue("a"), dialogue("a"), dialogue("a#2"), dialogue("a"), dialogue("a", split="dev")])
    assert [item.key for item in read] == ["test/a", "test/a#3", "test/a#2", "test/a#4", "dev/a"]


def test_other_files_in_a_folder_are_counted(tmp_path):
    (tmp_path / "notes.txt").write_text("no corpus")
    (tmp_path / "more").mkdir()
    (tmp_path / "chat.json").write_text(LINES, encoding="utf-8")
    with pytest.warns(InputWarning, match=r"skipped 1 file in no known format \(notes.txt\)"):
        assert read_corpus(tmp_path) == EXPECTED


def test_confidence_is_kept_and_threads_are_ignored(tmp_path):
    data = LINES.replace('"y": 1', '"y": 1, "confidence": 0.25').replace('"speechturn"', '"thread"')
    assert read(tmp_path, data)[0] == Dialogue("a", "chat", UNITS, (Link(0, 1, "QAP", 0.25),))


NAMES = st.sampled_from(["id", "split", "edus", "speaker", "text", "time", "at", "relations", "x", "y", "labelled"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3) | st.just(EDUS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner),
    max_leaves=6,
)


@pytest.mark.slow
def test_any_record_is_refused_clearly_or_survives_a_round_trip():
    accepted = []

    @given(st.dictionaries(NAMES, VALUES, max_size=2), st.dictionaries(NAMES, VALUES, max_size=2))
    def check(changes, unit_changes):
        record = RECORDS[0] | {"edus": [EDUS[0] | unit_changes, EDUS[1]]} | changes
        try:
            read = read_record(record, "file", "test")
        except InputError:
            return
        accepted.append(read)
        assert read_record(json.loads(render(read, "jsonl")), "file", "other") == read

    check()
    assert len(accepted) >= 5


def test_the_real_corpora(shared):
    stac = read_corpus(shared / "data/stac")
    sizes = {split: [len(d.units) for d in stac if d.split == split] for split in ("train", "dev", "test")}
    assert [(len(units), sum(units)) for units in sizes.values()] == [(947, 10_454), (103, 1_396), (109, 1_154)]
    assert sum(len(d.links) for d in stac if d.split == "test") == 1_127
    with pytest.warns(InputWarning, match="107 dialogues"):
        listed = read_corpus(shared / "data/stac_list_form/test.json")
    assert len({d.key for d in listed}) == 111 and min(len(d.units) for d in listed) == 1
