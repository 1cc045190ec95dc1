import csv
import io
import shutil
import subprocess
from xml.etree import ElementTree

import conllu

from jaxdisc import Dialogue, Link, Unit, read_corpus, render, to_frame
from tests.support.builders import dialogue, lacking, write_corpus

TEXTS = ['=HYPERLINK("x")', 'a "quote", a \\N and\na\tbreak', "<b>&amp;</b> \x1b[31m\u202e", "", "# 😀  two"]
AWKWARD = Dialogue(
    'the "id"\n',
    "test",
    tuple(Unit("@A|B=c d", text, 12.5, f"m{number}") for number, text in enumerate(TEXTS)),
    (Link(0, 1, "Q|A"), Link(0, 2), Link(1, 2), Link(3, 4)),
)


def test_arcs_are_drawn():
    assert render(dialogue("x", list("abcdef"), [(0, 1), (1, 2), (0, 3), (1, 4)])).splitlines() == [
        "test/x",
        "  ╭── 0 A: a",
        "╭─┼─> 1 B: b",
        "├─│─> 2 C: c",
        "│ ╰─> 3 A: d",
        "╰───> 4 B: e",
        "      5 C: f",
    ]


def test_text_has_a_line_a_unit_and_no_control_codes():
    lines = render(AWKWARD).splitlines()
    assert len(lines) == 6 and all(line.isprintable() for line in lines) and "\\x1b[31m" in lines[3]


def test_jsonl_is_a_corpus_again(tmp_path):
    assert read_corpus(write_corpus(tmp_path / "out.jsonl", [AWKWARD])) == [AWKWARD]


def test_csv_has_a_row_for_each_unit_and_parent_and_no_formula():
    rows = list(csv.DictReader(io.StringIO(render(AWKWARD, "csv"), newline="")))
    assert [row["unit"] + ":" + row["parent"] + ":" + row["thread"] for row in rows] == (
        ["0::0", "1:0:0", "2:0:0", "2:1:0", "3::1", "4:3:1"]
    )
    assert [row["text"] for row in rows[:2]] == ["'" + TEXTS[0], TEXTS[1]]
    assert [rows[1][name] for name in ("speaker", "time", "source_id", "type")] == ["'@A|B=c d", "12.5", "m1", "Q|A"]


def test_csv_and_conllu_say_where_each_parent_came_from():
    links = [(0, 1, None, None, "file"), (1, 2, None, 0.5)]
    for item, origins in [
        (dialogue("a", 4, links, labelled=(0, 1)), ["file", "file", "guess", "guess"]),
        (dialogue("a", 4, [(0, 1), (1, 2)], labelled=(0, 1)), ["label", "label", "guess", ""]),
        (dialogue("a", 2), ["", ""]),
    ]:
        assert [row["origin"] for row in csv.DictReader(io.StringIO(render(item, "csv")))] == origins
        (words,) = conllu.parse(render(item, "conllu"))
        assert [word["misc"].get("Origin", "label") for word in words] == [origin or "unknown" for origin in origins]


def test_a_frame_holds_the_text_as_it_is_and_is_a_corpus_again():
    frame = to_frame(AWKWARD)
    assert frame.text[0] == TEXTS[0] and frame.parent.dropna().tolist() == [0, 0, 1, 3]
    assert [(item.units, item.links) for item in read_corpus(frame)] == [(AWKWARD.units, AWKWARD.links)]


def test_conllu_is_read_by_the_conllu_library():
    first, second = conllu.parse(render([AWKWARD, dialogue(units=1)], "conllu"))
    assert [word["head"] for word in first] == [0, 1, 1, 0, 4] and first[2]["deps"] == [("dep", 1), ("dep", 2)]
    assert first[1]["form"] == 'a "quote", a \\N and a break' and first[4]["form"] == "# 😀 two"
    assert list(first[0]["misc"]) == ["Speaker", "SourceId", "Time"]
    assert second.metadata == {"sent_id": "a", "split": "test"}


def test_dot_is_drawn_by_graphviz_with_the_text_as_it_is():
    if not shutil.which("dot"):
        lacking("Graphviz is not installed")
    graph = render([AWKWARD, dialogue(units=["x" * 20_000])], "dot")
    svg = ElementTree.fromstring(
        subprocess.run(["dot", "-Tsvg"], input=graph.encode(), capture_output=True, check=True).stdout
    )
    shown = " ".join(element.text for element in svg.findall(".//{*}text"))
    assert all(text in shown for text in ('a "quote", a \\N and', "<b>&amp;</b> \\x1b[31m", "Q|A"))
    edges = {edge.find("{*}title").text for edge in svg.findall(".//{*}g[@class='edge']")}
    assert edges == {"d0_0->d0_1", "d0_0->d0_2", "d0_1->d0_2", "d0_3->d0_4"}
