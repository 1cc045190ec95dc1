"""What holds for every format."""

import json
from dataclasses import replace

import pytest

from jaxdisc import InputFormat, read_corpus
from jaxdisc.corpus.readers import READERS
from tests.support.cafe import FOLDER, SAMPLES, SAVINGS, TURNS, files_in, pairs, turns


def saved(folder, saving):
    for name, data in files_in(FOLDER).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(saving(data.decode()))
    return folder


@pytest.fixture(scope="module", params=SAVINGS)
def untidy(request, tmp_path_factory):
    return saved(tmp_path_factory.mktemp("untidy"), SAVINGS[request.param])


def test_every_reader_has_a_sample_and_is_in_the_help(cli):
    assert {format for format, _ in SAMPLES.values()} == set(READERS) - {"html", "tiers", "parquet"}  # in `exports`
    assert all(format in cli("convert", "--help")[0] for format in READERS)


@pytest.mark.parametrize("name", SAMPLES)
def test_found_by_content_or_by_name(name, cli):
    format, links = SAMPLES[name]
    (dialogue,) = read_corpus(FOLDER / name)
    expected = TURNS if format != "dailydialog" else [("AB"[n % 2], text) for n, (_, text) in enumerate(TURNS)]
    assert turns(dialogue) == expected and pairs(dialogue) == links
    assert read_corpus(FOLDER / name, input_format=format) == [dialogue]
    assert f"read as {format}: 1 dialogue, 4 units" in cli("convert", FOLDER / name)[1]


@pytest.mark.parametrize("name", [name for name in SAMPLES if "." in name and not name.startswith(("disrpt", "irc"))])
def test_the_ending_does_not_matter(name, read):
    assert turns(read((FOLDER / name).read_bytes(), "export")[0]) == turns(read_corpus(FOLDER / name)[0])


@pytest.mark.parametrize("name", SAMPLES)
def test_files_as_they_are_saved(name, untidy):
    assert read_corpus(untidy / name) == read_corpus(FOLDER / name)


@pytest.mark.parametrize(("word", "encoding"), [("咖啡 ☕👍🏽 кафе مقهى →", None), ("喫茶店", "shift_jis")])
def test_any_script(tmp_path, word, encoding):
    def rewritten(text):
        return text.replace("café", word).replace("Zoë", "ゾーイ").replace("ñ", "n")

    saved(tmp_path, lambda text: rewritten(text).encode(encoding or "utf-8"))
    for name in SAMPLES.keys() - {"dailydialog.txt"}:
        (dialogue,) = read_corpus(tmp_path / name, input_format=InputFormat(encoding=encoding))
        assert turns(dialogue) == [(rewritten(speaker), rewritten(text)) for speaker, text in TURNS], name


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("format", ["jsonl", "csv", "conllu"])
def test_round_trip_through_convert(name, format, cli, tmp_path):
    cli("convert", FOLDER / name, "--out", tmp_path / f"out.{format}")
    (before,), (after,) = read_corpus(FOLDER / name), read_corpus(tmp_path / f"out.{format}")
    if format == "conllu":  # a field holds no line break
        before = replace(before, units=tuple(replace(u, text=u.text.replace("\n", " ")) for u in before.units))
    assert after == before


def test_the_options_reach_the_reader(cli, tmp_path):
    (tmp_path / "a.csv").write_bytes("kto;co;kiedy\nŁucja;Raz. Dwa.;1/2/24\nAl;Trzy.;2/2/24\n".encode("cp1250"))
    columns = ["--column", "speaker=kto", "--column", "text=2", "--column", "time=kiedy"]
    cuts = ["--gap", 2000, "--time-order", "month-day", "--sentences", "--language", "pl"]
    out, _ = cli("convert", tmp_path / "a.csv", "--encoding", "cp1250", *columns, *cuts)
    units = [[(unit["speaker"], unit["text"]) for unit in json.loads(line)["edus"]] for line in out.splitlines()]
    assert units == [[("Łucja", "Raz."), ("Łucja", "Dwa.")], [("Al", "Trzy.")]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--input-format", "doc"], "Unknown input format 'doc'. Choose from: stac"),
        (["--encoding", "klingon"], "Unknown encoding 'klingon'"),
        (["--encoding", "ascii"], "Give another --encoding"),
        (["--column", "Author"], "as FIELD=NAME"),
        (["--column", "who=Author"], "Unknown column field 'who'"),
        (["--cut", "week"], "Unknown cut 'week'"),
        (["--gap", "0"], "above 0"),
    ],
)
def test_bad_options(cli, options, message):
    assert message in cli("convert", FOLDER / "table.csv", *options, code=2)[1]
