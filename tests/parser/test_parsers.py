import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import jaxdisc
from jaxdisc import InputError
from jaxdisc.parser import file
from jaxdisc.parser.features import band_cues, shortlist_cues
from jaxdisc.parser.parser import READY
from tests.parser.conftest import links_of, tangled, write_telling
from tests.support.builders import SAMPLE, build_real, dialogue, write_corpus

VERSION_1 = Path(__file__).with_name("version_1.parser")


@pytest.mark.slow
def test_a_saved_parser_gives_the_same_links_without_jax(store, parser, tmp_path):
    parser.save(tmp_path / "p")
    script = "import sys, jaxdisc.cli; code = jaxdisc.cli.main(sys.argv[1:]); sys.exit(code or 'jax' in sys.modules)"
    command = [
        sys.executable,
        "-c",
        script,
        "parse",
        store.path,
        "--parser",
        tmp_path / "p",
        "--out",
        tmp_path / "o.jsonl",
    ]
    subprocess.run(command, check=True)
    assert jaxdisc.read_corpus(tmp_path / "o.jsonl") == jaxdisc.parse(store, parser=parser)
    records = [json.loads(line) for line in (tmp_path / "o.jsonl").read_text().splitlines()]
    for record in records:
        assert record["edus"][-1]["thread"] < len(record["edus"]) - len({link["y"] for link in record["relations"]})
    assert any(unit["thread"] for record in records for unit in record["edus"])
    assert jaxdisc.load_parser(tmp_path / "p").to_dict() == parser.to_dict() | {"label_next": ()}


@pytest.mark.parametrize("version", ["1", "2", "2_warm", "3_nested", "4"])
def test_a_file_of_each_version_gives_the_links_that_it_first_gave(version, tmp_path):
    path = VERSION_1.with_name(f"version_{version}.parser")
    store = write_telling(tmp_path, tangled(1, 40, "test"))
    assert links_of(jaxdisc.parse(store, parser=path)) == json.loads(path.with_suffix(".json").read_text())


def test_an_older_file_keeps_its_base_parsers():
    parser = jaxdisc.load_parser(VERSION_1.with_name("version_3_nested.parser"))
    assert [one.to_dict()["start"] for one in (parser, parser.start, parser.start.start)] == [
        "fitted",
        "general",
        "light",
    ]


@pytest.mark.parametrize(("name", "cue"), [("stac", "same_speaker"), ("light", "same speaker")])
def test_a_cue_of_a_later_jaxdisc_is_named(name, cue, monkeypatch):
    monkeypatch.delitem(band_cues.CUES if name == "stac" else shortlist_cues.LINK_CUES, cue)
    with pytest.raises(InputError, match=rf"the cue '{cue}'.*Upgrade"):
        jaxdisc.load_parser(READY / f"{name}.parser")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weights": "1" * 64}, "weights 00000000"),
        ({"template": "{text}"}, "template"),
        ({"layers": (1, 2, 3)}, "layers"),
    ],
)
def test_a_store_built_otherwise_is_refused(change, message, tmp_path):
    with pytest.raises(InputError, match=rf"does not fit.*{message}"):
        jaxdisc.parse(write_telling(tmp_path, tangled(0, 2, "test"), **change), parser=VERSION_1)


def test_a_pack_without_vectors_is_refused_in_those_words(tmp_path):
    with pytest.raises(InputError, match="packed without its vectors"):
        jaxdisc.parse(jaxdisc.pack("sample", tmp_path / "bare.zip", without=["vectors"]), parser="stac")


def test_bad_files(tmp_path, monkeypatch):
    whole, path = VERSION_1.read_bytes(), tmp_path / "p"
    flipped = whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:]
    for damaged in (b"", b"a note", whole[:-1], flipped, whole.replace(b"mine", b"ours")):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            jaxdisc.load_parser(path)
    with pytest.raises(InputError, match=r"no such parser.*stac, molweni"):
        jaxdisc.load_parser("stak")
    with monkeypatch.context() as patch:
        patch.setattr(file, "VERSION", 5)
        jaxdisc.load_parser(VERSION_1).save(path)
    with pytest.raises(InputError, match=r"version 5.*Upgrade"):
        jaxdisc.load_parser(path)


@pytest.mark.slow
def test_a_corpus_runs_through_the_parsers_model(tiny, tmp_path, cli):
    store = jaxdisc.build(out=tmp_path / "s", model=tiny, template="{speaker}> {text}", layers=[1], progress=False)
    parser = jaxdisc.fit(store, out=tmp_path / "p", progress=False)
    corpus = [SAMPLE[-1], dialogue(units=1)]
    first, lone = jaxdisc.parse(corpus, parser=parser, model=tiny, progress=False)
    expected = jaxdisc.parse(store, parser=parser)[-1]
    assert [replace(link, confidence=None) for link in first.links] == [
        replace(k, confidence=None) for k in expected.links
    ]
    assert lone.links == ()
    path = write_corpus(tmp_path / "chat.jsonl", corpus)
    assert "Give its folder as --model" in cli("parse", path, "--parser", tmp_path / "p", code=2)[1]
    with pytest.raises(InputError, match="template"):
        jaxdisc.parse(corpus, parser=parser, model=tiny, template="{text}")
    assert jaxdisc.parse(corpus, parser=parser.cues_only)[0].links  # with no model at all


@pytest.mark.parametrize("options", [{"head": (0, 0)}, {"strategy": "last"}, {"score": "mass"}, {"structure": "star"}])
def test_options_that_do_not_go_with_a_parser(store, options):
    with pytest.raises(InputError):
        jaxdisc.parse(store, parser=VERSION_1, **options)


@pytest.mark.parametrize("name", ["stac", "molweni"])
def test_ready_parsers_are_small_and_say_what_they_are(name):
    parser = jaxdisc.load_parser(name)
    assert (READY / f"{name}.parser").stat().st_size < 1e6 and parser.identity.model == "facebook/bart-base"
    assert "et al." in repr(parser) and "Ubuntu IRC" in repr(parser)


def assert_keeps(parser, store, f1):
    scores = jaxdisc.evaluate(jaxdisc.parse(store, parser=parser), store)
    assert scores.f1 > f1 - 0.5
    return scores


@pytest.mark.parametrize("stac_store", ["facebook/bart-base"], indirect=True)
def test_the_ready_stac_parser_keeps_its_score(stac_store):
    assert assert_keeps("stac", stac_store, 73.30).calibration_error < 0.05


@pytest.mark.slow
def test_the_ready_molweni_parser_keeps_its_score(shared, tmp_path):
    some = jaxdisc.read_corpus(shared / "data/molweni/test.json")[::20]
    assert_keeps("molweni", build_real(some, tmp_path, "facebook/bart-base"), 77.04)
