import csv
import io
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxdisc import Dialogue, InputError, InputWarning, Link, Unit, read_corpus, render
from jaxdisc.corpus.readers import tables
from tests.support.cafe import FOLDER, pairs, sample, texts, turns

TEXT = sample("table.csv")
HEADER, *ROWS = csv.reader(io.StringIO(TEXT))


def written(rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(rows)
    return out.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        written([HEADER, *ROWS], delimiter=";"),
        "sep=;\n" + written([HEADER, *ROWS], delimiter=";"),
        written([HEADER, *ROWS], delimiter="\t"),
        written([HEADER, *ROWS], delimiter="|", quoting=csv.QUOTE_ALL),
        "\n".join(map("\t".join, [HEADER, *ROWS])),
        written([[" Message ID", "AUTHOR ", "Time stamp", "Message", "In reply to"], *ROWS]),
        written([row[::-1] for row in [HEADER, *ROWS]]),
        written([[], [""] * 5, HEADER, [], *ROWS[:2], [""] * 5, *ROWS[2:]]),
        written([["", *row, "", ""] for row in [HEADER, *ROWS]]),
        written([HEADER, *([*row[:4], row[4] + ".0" if row[4] else "NaN"] for row in ROWS)]),
        written([HEADER, *([f" {cell} " for cell in row] for row in ROWS)]),
        written([["id", "speaker", "Date", "Time", *HEADER[3:]], *([*r[:2], *r[2].split(), *r[3:]] for r in ROWS)]),
    ],
    ids=range(12),
)
def test_tables_as_people_save_them(read, data):
    assert read(data, "table.csv") == read_corpus(FOLDER / "table.csv")


@pytest.mark.parametrize(
    ("data", "warning"),
    [
        ("Chat export: March,,,,\n\n" + TEXT, r"skipped 1 line above the header \(line 1\)"),
        (TEXT + TEXT.splitlines()[0], r"skipped 1 repeated header \(line 6\)"),
        (TEXT + "5,Al,,,\n", r"skipped 1 message without text \(line 6\)"),
        (written([HEADER, *ROWS[::-1]]), "had the newest message first"),
    ],
    ids=range(4),
)
def test_what_is_skipped_or_changed_is_said(read, data, warning):
    with pytest.warns(InputWarning, match=warning):
        assert read(data, "table.csv") == read_corpus(FOLDER / "table.csv")


def test_dialogues_and_splits_come_from_columns(read):
    found = read("conversation_id,split,user,body\na,dev,Al,1\nb,dev,Al,2\na,dev,Kim,3\na,test,Al,4\n")
    assert [d.key for d in found] == ["dev/a", "dev/b", "test/a"] and texts(found) == [["1", "3"], ["2"], ["4"]]
    assert [unit.source_id for unit in found[0].units] == ["1", "3"]


def test_replies_that_point_nowhere_or_at_themselves_are_counted(read):
    with pytest.warns(InputWarning, match=r"2 reply-to links pointing nowhere or at its own message \(line 3, line 4"):
        (dialogue,) = read("id,speaker,text,parent\n1,A,a,\n2,B,b,2\n3,A,c,9\n4,B,d,1;3\n")
    assert pairs(dialogue) == [(0, 3), (2, 3)] and dialogue.labelled == (3,)


def test_columns_by_name_or_number(read):
    assert turns(read("n,Agent,Said\n1,Al,hi\n", columns={"speaker": "agent", "text": "Said"})[0]) == [("Al", "hi")]
    assert texts(read("Al,hi\nKim,yo\n", columns={"speaker": 1, "text": 2})) == [["hi", "yo"]]
    assert read(TEXT, columns={"reply_to": ""})[0].links is None


def test_a_choice_between_columns_is_said(read):
    with pytest.warns(InputWarning, match="took 'Author' for the speaker, not 'Name'. --column speaker=NAME"):
        assert turns(read("Name,Author,text\nx,Al,hi\n")[0]) == [("Al", "hi")]


def test_unquoted_tsv_keeps_its_rows_and_quoted_cells_their_lines(read):
    assert texts(read('speaker\ttext\nAl\t"so I said\nKim\tand left"\n')) == [['"so I said', 'and left"']]
    assert texts(read('speaker\ttext\r\nAl\t"one\r\n\r\ntwo"\r\n')) == [["one\n\ntwo"]]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("a,b\n1,2\n", "no column for the speaker among 'a', 'b'.*--column speaker=NAME"),
        ("speaker;b\n1;2\n", "no column for the text.*--column text=NAME"),
        ("speaker,text,Text\nAl,a,b\n", "two columns named 'Text'.*--column text=2 or text=3"),
        ("speaker,text\nAl,hi\nKim,well, no\n", "line 3 has 3 cells.*double quotes"),
        ('speaker,text\nAl,"hi\nKim,no\n', "line 2: a quote is not closed"),
        ("speaker,text,reply_to\nAl,hi,\n", "--column id=NAME"),
        ("speaker,text,split\nAl,hi,a/b\n", "holds a slash"),
        ("speaker,text\n", "is empty"),
    ],
    ids=range(8),
)
def test_errors_name_the_cure(read, data, message):
    with pytest.raises(InputError, match=rf"chat\.csv.*{message}"):
        read(data, "chat.csv")


@pytest.mark.parametrize("format", ["csv", "conllu"])
def test_our_own_output_keeps_several_parents_and_awkward_text(read, format):
    units = tuple(Unit("@A|B=c d", text, 1.5, f"m {n}") for n, text in enumerate(["=1+1", "", '-"x", y', "'tis"]))
    links = (Link(3, 1), Link(0, 2, "Q|A"), Link(1, 2, "a:b"))
    dialogues = [Dialogue("=a", "dev", units, links), Dialogue("b", "dev", units), Dialogue("b", "test", units[:1], ())]
    assert read(render(dialogues, format)) == dialogues


@given(st.lists(st.text(st.sampled_from(',;\t|"\n a=é'), max_size=6), min_size=1, max_size=3), st.sampled_from(",;|"))
def test_what_the_csv_module_writes_is_read_back(tmp_path_factory, cells, delimiter):
    path, cells = tmp_path_factory.getbasetemp() / "cells.csv", [(cell + "x" + cell).strip() for cell in cells]
    path.write_bytes(written([["speaker", "text"], *(["A", cell] for cell in cells)], delimiter=delimiter).encode())
    assert texts(read_corpus(path)) == [cells]


@pytest.mark.parametrize(
    ("cell", "time"),
    [("14,5", 14.5), ("0,500", 0.5), ("1234,500", 1234.5), ("1.45E+01", 14.5), ("1,45E+01", 14.5), ("3,500", "3,500")],
)
def test_seconds_as_a_spreadsheet_writes_them(tmp_path, cell, time):
    path = tmp_path / "talk.csv"
    path.write_text(f"time;speaker;text\n0;Ann;Ready?\n{cell};Bob;Yes.\n")
    assert [unit.time for unit in read_corpus(path)[0].units] == [0, time]


def test_a_long_table_with_cells_of_several_lines_in_any_dialogue(read, monkeypatch):
    monkeypatch.setattr(tables, "BATCH", 7)
    rng = random.Random(0)
    rows = [[rng.choice("abc"), "Al", rng.choice(["x", 'y, "z"', "1\n2\n3"]) + str(n)] for n in range(300)]
    data = written([["dialogue", "speaker", "text"], *rows, ["a", "Al", ""]])
    with pytest.warns(InputWarning, match=rf"without text \(line {data.count(chr(10))}\)"):
        found = {dialogue.id: texts([dialogue])[0] for dialogue in read(data)}
    assert found == {id: [text for own, _, text in rows if own == id] for id in "abc"}
