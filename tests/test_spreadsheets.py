import csv
import io
import re

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxdisc
from jaxdisc import spreadsheets
from jaxdisc.printing import table
from jaxdisc.spreadsheets import Sheet, guarded, unguarded
from tests.support.builders import dialogue

TEXTS = st.lists(st.sampled_from([*"=+-@;,\t\r\n'\" a1()|", "=1+1", "-A1", "@SUM(", ";", "\n"])).map("".join)


def cells(text, delimiter):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


@given(st.lists(TEXTS, min_size=2, max_size=3), st.sampled_from(",\t"))
def test_no_delimiter_finds_a_formula_and_the_text_comes_back(texts, written_with):
    written = "".join(Sheet("abc"[: len(texts)], [texts]).lines(written_with))
    assert list(map(unguarded, cells(written, written_with)[1])) == texts
    for delimiter in {written_with, ";", "\t"}:
        found = [cell for row in cells(written, delimiter) for cell in row]
        assert [cell for cell in found if re.match(r" *(=|[-+@]\w*[(|\d])", cell)] == []


@pytest.mark.parametrize("text", ["fine ;-)", "to buy:\n- milk\n- tea", "hi\n@ann look", "it's a=b; c-d"])
def test_everyday_text_is_left_alone(text):
    assert guarded(text) == text


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx"])
def test_a_table_is_what_its_ending_says_and_is_read_back(cli, tmp_path, ending):
    texts = ["x;=1+1;y", "=1+1", "a\t@SUM(1)", "007", 'say "hi",\n=2', "#N/A"]
    (source := tmp_path / "in.jsonl").write_text(jaxdisc.render(dialogue("a", texts, [(0, 1)]), "jsonl"))
    cli("convert", source, "--out", out := tmp_path / f"out.{ending}")
    if ending == "xlsx":
        columns = {column[0].value: column[1:] for column in openpyxl.load_workbook(out).active.columns}
        assert [(cell.value, cell.data_type) for cell in columns["text"]] == [(text, "s") for text in texts]
        assert [cell.value for cell in columns["unit"]] == list(range(6))
    else:
        assert cells(out.read_text(), "," if ending == "csv" else "\t")[1][5] == "x;'=1+1;y"
        assert '"x;' in out.read_text()
    assert [unit.text for unit in jaxdisc.read_corpus(out)[0].units] == texts


def test_what_a_workbook_cannot_hold_is_spelt_out_or_refused(monkeypatch):
    Sheet(["text"], [["a\x1b[0m"]]).write_workbook(file := io.BytesIO())
    assert openpyxl.load_workbook(file).active["A2"].value == r"a\x1b[0m"
    with pytest.raises(jaxdisc.InputError, match="Row 2 has a text of 32,768"):
        Sheet(["text"], [["a" * 32_768]]).write_workbook(io.BytesIO())
    monkeypatch.setattr(spreadsheets, "_EXCEL_ROWS", 2)
    with pytest.raises(jaxdisc.InputError, match="only 2 rows"):
        Sheet(["number"], [[1], [2]]).write_workbook(io.BytesIO())


def test_wide_characters_and_accents_keep_a_text_table_straight():
    rows = [["山田太郎", "1"], ["Zoe\u0308", "22"], ["Bob", "3"]]
    assert table(rows, "<>").split("\n") == ["山田太郎   1", "Zoe\u0308       22", "Bob        3"]
