"""Files are read, and results written, a block at a time."""

import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxdisc import Dialogue, InputError, Link, Unit, read_corpus, render
from jaxdisc.corpus.io import files
from jaxdisc.corpus.readers import messages, tables
from jaxdisc.output import formats
from tests.support.cafe import FOLDER, SAMPLES, texts


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", 64)
    monkeypatch.setattr(files, "_TELLING", 2)


def test_where_a_block_ends_changes_nothing(monkeypatch):
    whole = [read_corpus(FOLDER / name) for name in SAMPLES]
    monkeypatch.setattr(files, "_BLOCK", 64)
    assert [read_corpus(FOLDER / name) for name in SAMPLES] == whole


@pytest.mark.parametrize(("text", "encoding"), [("é", "cp1252"), ("é😊", "utf-8"), ("é😊", "utf-16")])
def test_the_encoding_is_judged_where_it_first_shows(read, small_blocks, text, encoding):
    for length in range(10, 140, 3):
        found = read(f"speaker,text\nA,{'x' * length}\nB,{text} {text} and on\n".encode(encoding))
        assert texts(found)[0][1] == f"{text} {text} and on"


def test_a_fault_in_a_later_block_has_its_line(read, small_blocks):
    lines = '{"speaker": "Zoë", "text": "hi"}\n' * 20
    with pytest.raises(InputError, match="line 21, column 10: broken JSON"):
        read(lines + '{"text": }\n' + lines)
    with pytest.raises(InputError, match=r"line 21 is not text in utf_8. Save all of it as UTF-8"):
        read(lines.encode() + lines.encode("cp1252"))


@pytest.mark.parametrize("line", ["A,hi,{}\n", '{{"speaker": "A", "text": "hi", "other": "{}"}}\n'])
def test_what_is_not_kept_is_not_held(tmp_path, monkeypatch, line):
    monkeypatch.setattr(files, "_BLOCK", 2**15)
    for reader in (messages, tables):
        monkeypatch.setattr(reader, "BATCH", 50)
    header = "speaker,text,other\n" if line.startswith("A") else ""
    size = (tmp_path / "log").write_text(header + line.format("x" * 5_000) * 2_000)
    tracemalloc.start()
    (dialogue,) = read_corpus(tmp_path / "log")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(dialogue.units) == 2_000 and peak < size / 3


def test_records_written_in_batches_are_whole(monkeypatch):
    monkeypatch.setattr(formats, "_BATCH", 2)
    links = tuple(Link(n, n + 1) for n in range(4))
    dialogue = Dialogue("a", "dev", tuple(Unit("A", str(n)) for n in range(5)), links, (1, 2, 3, 4))
    assert render(dialogue, "jsonl") == json.dumps(dialogue.to_record(), separators=(",", ":")) + "\n"


def test_our_csv_keeps_any_character(read):
    dialogue = Dialogue("a", "dev", tuple(Unit("A", text) for text in ["a\0b", "c\rd\r\ne\n", "\n\ufefff"]))
    assert read(render(dialogue, "csv")) == [dialogue]


@given(st.lists(st.text(), min_size=1, max_size=3))
def test_records_are_written_as_pythons_own_json_writes_them(written):
    links = (Link(0, 1, "é", 0.25), Link(1, 0, origin="file"))
    dialogue = Dialogue("a", "dev", tuple(Unit(text, text, 1.5, text, 2, True) for text in written * 2), links, (0,))
    record = dialogue.to_record()
    record["edus"] = [unit | {"thread": max(0, number - 1)} for number, unit in enumerate(record["edus"])]
    assert render(dialogue, "jsonl") == json.dumps(record, separators=(",", ":")) + "\n"
