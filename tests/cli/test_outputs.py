"""No command loses a file: not an input, and not the one that it fails to replace."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas
import pytest

import jaxdisc
from jaxdisc.cli.output import inputs_in, output_to
from tests.support.builders import files_of, random_dialogues, write_corpus, write_store

SAMPLES = Path(__file__).parents[1] / "corpus" / "samples"
FULL_DISK = """
import resource, sys
from jaxdisc.cli import main
for command in sys.argv[1:]:
    assert main(command.split()) == 0
resource.setrlimit(resource.RLIMIT_FSIZE, (600, 600))
for command in sys.argv[1:]:
    assert main([*command.split(), "--force"]) == 2
"""


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    dialogues = random_dialogues(0, 4)
    write_corpus(folder / "gold.jsonl", dialogues)
    jaxdisc.pack(write_store(folder / "s.zarr", dialogues), folder / "s.zip")
    (folder / "my.parser").write_text("never read")
    for name in ("irc.ascii.txt", "irc.annotation.txt", "disrpt.conllu", "disrpt.rels"):
        shutil.copy(SAMPLES / name, folder)
    return folder


@pytest.fixture
def here(originals, tmp_path, monkeypatch):
    shutil.copytree(originals, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    Path("soft.jsonl").symlink_to("gold.jsonl")
    Path("hard.zip").hardlink_to("s.zip")
    return tmp_path


@pytest.mark.parametrize(
    "command",
    [
        "parse gold.jsonl --strategy last --out ./gold.jsonl",
        "parse test=gold.jsonl --strategy last --out soft.jsonl",
        "parse file://{here}/s.zip --out hard.zip",
        "parse s.zarr --out s.zarr/zarr.json",
        "parse s.zarr --parser my.parser --out my.parser",
        "parse irc.ascii.txt --strategy last --out irc.annotation.txt",
        "parse disrpt.conllu --strategy last --out disrpt.rels",
        "fit s.zip --out s.zip",
        "fit s.zarr --labels gold.jsonl --out gold.jsonl",
        "report s.zarr s.zip --out s.zip",
        "report s.zarr --labels soft.jsonl --out gold.jsonl",
        "select s.zarr --csv s.zarr/table.csv",
        "select s.zarr --labels gold.jsonl --csv gold.jsonl",
        "pack s.zip hard.zip --splits test",
        "pack s.zarr s.zarr/parts/new/p.zip",
        "pack s.zarr s.zarr/parts/new",
        "merge s.zarr s.zip --out s.zip",
        "merge s.zarr s.zip --out s.zarr/commits",
        "convert s.zip --out s.zip",
        "convert gold.jsonl --out s.zarr/zarr.json",
        "convert irc.ascii.txt --out irc.annotation.txt",
    ],
)
def test_an_input_is_never_the_output(cli, here, command):
    before = files_of(here)
    error = cli(*command.format(here=here).split(), "--force", code=2)[1]
    assert "which was left as it is" in error and "--force" not in error
    assert files_of(here) == before and not (here / "s.zarr/parts/new").exists()


def test_python_has_the_same_guard(here):
    store = jaxdisc.open_store("s.zip")
    for write in (
        lambda: jaxdisc.report(store, out="s.zip"),
        lambda: jaxdisc.report(store, out="gold.jsonl", labels=["dev=gold.jsonl"]),
        lambda: jaxdisc.pack(store, "s.zip", force=True),
        lambda: jaxdisc.merge(iter([store]), "s.zip", force=True),
    ):
        with pytest.raises(jaxdisc.InputError, match="is the input"):
            write()


def test_what_loses_nothing_is_allowed(cli, here):
    gold = jaxdisc.read_corpus("gold.jsonl")
    cli("convert", "gold.jsonl", "--out", "soft.jsonl", "--force")
    assert jaxdisc.read_corpus("gold.jsonl") == gold and '"thread"' in Path("gold.jsonl").read_text()

    Path("stac").mkdir()  # and yet `--parser stac` names the ready one
    with output_to("stac/trees.jsonl", False, inputs_in({"source": "gold.jsonl", "parser": "stac"}), ["jsonl"]) as to:
        assert to.format == "jsonl"

    write_store(here / "more", random_dialogues(0, 6)[4:])
    assert "holds 6 dialogues" in cli("merge", "s.zarr", "more", "--out", "s.zarr")[0]
    assert "holds 6 dialogues" in cli("pack", "s.zarr", "new/folder/p.zip")[0]


@pytest.mark.parametrize("out", ["/proc/out", "gold.jsonl/out"])
@pytest.mark.parametrize(
    "command",
    [
        "build --model ./missing --out {}",
        "finetune missing --out {}",
        "convert missing --out {}",
        "parse missing --out {}",
        "fit missing --out {}",
        "report missing --out {}",
        "select missing --csv {}",
        "pack missing {}",
        "pack missing {}.zip",
        "merge missing --out {}.h5",
    ],
)
def test_an_unwritable_output_is_refused_before_the_work(cli, here, command, out):
    error = cli(*command.format(out).split(), code=2)[1]
    assert "cannot be written" in error and out in error


@pytest.mark.slow
def test_a_full_disk_leaves_each_old_file(here):
    commands = {
        "out.csv": "convert gold.jsonl --out",
        "out.jsonl": "parse gold.jsonl --strategy last --out",
        "out.html": "report s.zarr --out",
        "out.zip": "pack s.zarr",
        "out.h5": "merge s.zarr --out",
    }
    arguments = [f"{command} {out}" for out, command in commands.items()]
    before = set(here.iterdir())
    process = subprocess.run([sys.executable, "-c", FULL_DISK, *arguments], capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    for out in commands:
        assert f"error: {out}: File too large" in process.stderr and Path(out).stat().st_size > 600
    assert set(here.iterdir()) == before | {here / out for out in commands}
    assert jaxdisc.verify("out.zip").sound and jaxdisc.verify("out.h5").sound


def test_a_pipe_takes_the_output(cli, here):
    reading, writing = os.pipe()
    cli("convert", "irc.ascii.txt", "--out", f"/dev/fd/{writing}")
    os.close(writing)
    with os.fdopen(reading) as pipe:
        assert pipe.read() == cli("convert", "irc.ascii.txt")[0]


@pytest.mark.parametrize(
    ("command", "cure"),
    [
        ("threads missing --out t.pdf", ".md"),
        ("threads missing --out t.DOCX", ".xlsx"),
        ("threads missing --format text --out t.xlsx", ".txt"),
        ("parse missing --out t.html", ".svg"),
        ("parse missing --candidates --out t.svg", ".jsonl"),
        ("convert missing --out t.csv.gz", ".csv"),
        ("convert missing --format jsonl --out t.csv", ".jsonl"),
        ("report missing --out t.csv", ".html"),
        ("fit missing --out t.json", ".parser"),
        ("select missing --csv t.json", ".tsv"),
        ("pack missing t.tar.gz", ".zip"),
        ("merge missing --out t.npz", ".h5"),
        ("build missing --out t.csv", ".zarr"),
        ("finetune missing --out t.safetensors", "Leave the ending out"),
    ],
)
def test_an_ending_that_would_mislead_is_refused_before_the_work(cli, here, command, cure):
    before = set(here.iterdir())
    error = cli(*command.split(), code=2)[1]
    assert command.split()[-1] in error and cure in error and set(here.iterdir()) == before


@pytest.mark.parametrize("name", ["out", "out.txt", "out.log", "out.2024-03"])
def test_an_ending_that_promises_nothing_takes_any_format(cli, here, name):
    cli("convert", "gold.jsonl", "--format", "conllu", "--out", name)
    assert Path(name).read_text() == cli("convert", "gold.jsonl", "--format", "conllu")[0]


@pytest.mark.parametrize(
    "command",
    [
        "threads gold.jsonl --parser light --out",
        "threads gold.jsonl --parser light --people --out",
        "threads gold.jsonl --parser light --open-questions --out",
        "parse gold.jsonl --parser light --out",
        "parse gold.jsonl --parser light --candidates --out",
        "select s.zarr --csv",
    ],
)
def test_every_table_is_the_same_in_three_kinds_of_file(cli, here, command):
    for name in ("t.csv", "t.tsv", "t.xlsx"):
        cli(*command.split(), name)
    expected = pandas.read_csv("t.csv")
    pandas.testing.assert_frame_equal(pandas.read_csv("t.tsv", sep="\t"), expected)
    pandas.testing.assert_frame_equal(pandas.read_excel("t.xlsx"), expected, check_dtype=False)


@pytest.mark.parametrize(
    "command",
    [
        "threads gold.jsonl --parser light --out t.html",
        "parse s.zarr --head 0:0 --out t.csv",
        "convert gold.jsonl --out t.xlsx",
        "report s.zarr --out t.html",
        "select s.zarr --csv t.csv",
        "pack s.zarr t.zip",
        "merge s.zarr --out t.h5",
        pytest.param("fit s.zarr --split test --cues-only --out t.parser", marks=pytest.mark.slow),
    ],
)
def test_a_file_that_appears_at_the_last_moment_is_kept_and_so_is_the_result(cli, here, monkeypatch, command):
    out = Path(command.split()[-1])
    monkeypatch.setattr(os, "fsync", lambda _: out.write_text("theirs"))
    result = out.with_stem("t-2")
    assert result.name in cli(*command.split(), code=2)[1]
    assert out.read_text() == "theirs" and result.stat().st_size > 100


def in_shell(line):
    return subprocess.run(f"'{sys.executable}' -m jaxdisc {line}", shell=True, capture_output=True, text=True)


@pytest.mark.parametrize("stderr", ["2>&-", "2>/dev/full", ""], ids=["closed", "full", "a broken pipe"])
def test_the_work_is_done_though_no_message_can_be_shown(cli, here, stderr):
    reading, writing = os.pipe()
    os.close(reading)
    command = f"'{sys.executable}' -m jaxdisc convert gold.jsonl --out t.jsonl {stderr}"
    process = subprocess.run(command, shell=True, stdout=subprocess.PIPE, stderr=writing)
    os.close(writing)
    out, messages = cli("convert", "gold.jsonl")
    assert messages and (process.returncode, process.stdout) == (0, b"") and Path("t.jsonl").read_text() == out


def test_standard_output_is_added_to_and_fails_where_it_is_closed(cli, here):
    Path("log").write_text("before\n")
    assert in_shell("convert gold.jsonl --out /dev/stdout --force >> log").returncode == 0
    assert Path("log").read_text() == "before\n" + cli("convert", "gold.jsonl")[0]
    closed = in_shell("convert gold.jsonl >&-")
    assert closed.returncode == 2 and "Traceback" not in closed.stderr
