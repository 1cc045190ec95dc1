import inspect
import json

import pytest

import jaxdisc
from jaxdisc.corpus.sources import SAMPLE
from tests.support.builders import dialogue, files_of, write_corpus


@pytest.mark.slow
def test_from_a_corpus_to_scores(cli, tiny, tmp_path):
    corpus = write_corpus(tmp_path / "chat.jsonl", jaxdisc.read_corpus())
    store, trees = tmp_path / "new/chat.zarr", tmp_path / "trees.json"
    out, err = cli("build", corpus, "--out", store, "--model", tiny)
    assert "24 dialogues" in out and "100%" in err

    info = json.loads(cli("info", store, "--json")[0])
    assert (info["model"], info["heads"], info["splits"]["test"]["links"]) == ("tiny", 12, 101)
    assert info["weights"] in cli("info", store)[0]

    selection = json.loads(cli("select", store, "--json", "--sizes", "5,10,13", "--csv", tmp_path / "table.csv")[0])
    assert (selection["dialogues"], selection["gold_links"], selection["predicted_links"]) == (12, 101, 101)
    results = selection["results"]
    assert list(results) == ["last", "global", "local", "silver", "semi_5", "semi_10", "labelled", "oracle"]
    assert "std" in results["semi_5"] and f"{results['oracle']['f1']:.2f}" in cli("select", store)[0]
    assert len((tmp_path / "table.csv").read_text().splitlines()) == 1 + 12 * 72

    assert cli("parse", store, "--head", "{layer}:{head}".format(**results["oracle"]), "--out", trees)[0] == ""
    scores = json.loads(cli("evaluate", trees, corpus, "--json")[0])
    assert (scores["f1"], scores["last_f1"]) == pytest.approx((results["oracle"]["f1"], results["last"]["f1"]))
    assert "LAST" in cli("evaluate", trees, store)[0]


def test_options_reach_the_library(cli, sample_store):
    options = {"split": "dev", "labelled_split": "test", "runs": 3, "seed": 5, "subset": "projective", "by": "layer"}
    options |= {"triangle": "lower", "score": "mass", "relation": "Result"}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    expected = json.loads(json.dumps(jaxdisc.select(sample_store, sizes=[2], **options).to_dict()))
    assert json.loads(cli("select", sample_store.path, "--json", "--sizes=2", *flags)[0]) == expected
    both = json.loads(cli("compare", sample_store.path, sample_store.path, "--json", "--sizes=2", *flags)[0])
    assert both["stores"][1]["results"] == expected["results"]
    assert "[+0.00, +0.00]" in cli("compare", sample_store.path, sample_store.path)[0]


def test_one_dialogue(cli, sample_store):
    out, err = cli("parse", sample_store.path, "--dialogue", "soup")
    assert out.startswith("test/soup\n") and len(out.splitlines()) == 9 and "highest DAS is layer" in err


def test_warnings_are_plain_lines_on_standard_error(cli, tmp_path):
    corpus = write_corpus(tmp_path / "chat.json", [dialogue(), dialogue()])
    out, err = cli("parse", corpus, "--strategy", "last", "--format", "jsonl")
    assert [json.loads(line)["id"] for line in out.splitlines()] == ["a", "a#2"]
    assert err.startswith("jaxdisc: warning: Ids repeat") and err.count("\n") == 1


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("build broken.json --out new", "broken.json, line 1, column 2: broken JSON"),
        ("build nothing.json --out new", "nothing.json: no such file"),
        ("build --out broken.json", "broken.json exists and is not a jaxdisc store"),
        ("build --out .", "is not a jaxdisc store"),
        ("build --out new --model ./no/such/folder", "Unknown model './no/such/folder'"),
        ("build --out new --input-format xml", "Unknown input format 'xml'. Choose from: stac, "),
        ("build --out broken.json/new --model {tiny}", "broken.json"),
        ("build --out {store} --model {tiny} --template {{text}}", "was built with template"),
        ("info .", "not a jaxdisc store"),
        ("select broken.json", "not a jaxdisc store: it is a file"),
        ("select {store} --split train", "no split 'train'"),
        ("select {store} --csv broken.json", "--force"),
        ("compare {store}", "two stores or more"),
        ("parse {store} --head 6:0", "no layer 6. Choose a layer from 0 to 5"),
        ("parse {store} --head 0:0 --dialogue lunch", "no dialogue 'lunch'"),
        ("parse {store} --out broken.json", "--force"),
        ("parse {store} --out no/trees.csv", "no folder no"),
        ("parse {store} --out . --force", "is a folder"),
        ("parse {sample} --model {tiny} --head 0:12", "no head 0:12. Choose one from 0:0 to 5:11"),
        ("parse {sample} --model none --dialogue typo", "no dialogue 'typo'"),
        ("evaluate {store} {sample}", "is a store, whose links are the gold ones"),
        ("evaluate broken.json {store}", "broken JSON"),
    ],
)
def test_bad_input_gives_one_message_and_changes_nothing(
    cli, sample_store, tiny, tmp_path, monkeypatch, command, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "broken.json").write_text("{oops")
    out, err = cli(*command.format(store=sample_store.path, tiny=tiny, sample=SAMPLE).split(), code=2)
    err = err.removeprefix("Only the split 'test' was parsed, and not 'dev'. --split chooses another.\n")
    assert out == "" and err.startswith("jaxdisc: error: ") and err.count("\n") == 1 and message in err
    assert [path.name for path in tmp_path.iterdir()] == ["broken.json"]
    assert files_of(tmp_path) == {"broken.json": b"{oops"}


def test_bad_arguments(cli):
    assert "Write LAYER:HEAD" in cli("parse", "s", "--head", "9", code=2)[1]
    assert "Write it as 10,30,50" in cli("select", "s", "--sizes", "ten", code=2)[1]


def test_force_replaces_a_file(cli, sample_store, tmp_path):
    (tmp_path / "trees.csv").write_text("old")
    cli("parse", sample_store.path, "--out", tmp_path / "trees.csv", "--force")
    assert (tmp_path / "trees.csv").read_text().startswith("dialogue,unit,")


@pytest.mark.parametrize("command", ["build --out new", "parse chat.jsonl"])
def test_the_revision_reaches_the_library(cli, monkeypatch, command):
    name = command.split()[0]
    signature = inspect.signature(getattr(jaxdisc, name))

    def stop(*arguments, **options):
        raise jaxdisc.InputError(f"at {signature.bind(*arguments, **options).arguments['revision']}")

    monkeypatch.setattr(jaxdisc, name, stop)
    assert "error: at v2" in cli(*command.split(), "--revision", "v2", code=2)[1]
