"""`threads`, `parse` and `report` take the same inputs, labels and parsers, and give the same links."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from jaxdisc import Link
from tests.support.builders import SAMPLE, write_corpus, write_store
from tests.support.page import contents_of, help_log

CUES_ONLY = Path(__file__).parent / "release/0.1.0/cues.parser"
LOGS = [replace(help_log(), split="monday"), replace(SAMPLE[0], split="test", links=None)]
LABELS = [replace(LOGS[0], links=(Link(1, 7),), labelled=(3, 7))]


def likeliest(links):
    """Each unit's parent. Only `parse` has a graph's second ones."""
    return {link["y"]: link["x"] for link in sorted(links, key=lambda link: link.get("confidence", 1))}


def on_the_page(record):
    labels = {label["unit"]: label["links"] for label in record.get("history", ())}
    guesses = [link for link in record["parsed"] if link["y"] not in labels]
    return likeliest(guesses + [link for links in labels.values() for link in links])


@pytest.fixture
def sources(tmp_path):
    (tmp_path / "logs").mkdir()
    files = [write_corpus(tmp_path / f"logs/{log.split}.jsonl", [log]) for log in LOGS]
    return {
        "a file": [write_corpus(tmp_path / "both.jsonl", LOGS)],
        "files": files,
        "a folder": [tmp_path / "logs"],
        "a store": [write_store(tmp_path / "store", LOGS).path],
    }


@pytest.mark.parametrize("parser", ["light", CUES_ONLY, "general"])
def test_the_commands_agree(cli, sources, tmp_path, parser):
    for labels in ([], ["--labels", write_corpus(tmp_path / "labels.jsonl", LABELS)]):
        found = []
        for name, source in sources.items():
            # It is what all three take for files, where none is named.
            arguments = [*source, *labels, *([] if parser == "general" and name != "a store" else ["--parser", parser])]
            for command in ("threads", "parse"):
                records = cli(command, *arguments, "--format", "jsonl")[0].splitlines()
                found.append([likeliest(json.loads(record)["relations"]) for record in records])
            cli("report", *arguments, "--out", tmp_path / "page.html", "--force")
            found.append(list(map(on_the_page, contents_of(tmp_path / "page.html")["dialogues"])))
        assert found == [found[0]] * 12 and len(found[0]) == 2 and all(found[0])
        assert (found[0][0].get(7) == 1 and 3 not in found[0][0]) == bool(labels)
