from dataclasses import replace

import pytest

import jaxdisc
from jaxdisc import Link
from jaxdisc.conversations.rows import Topic
from tests.support.builders import dialogue, write_corpus, write_store
from tests.support.page import contents_of, help_log


def test_a_file_is_replaced_only_by_force_and_by_the_same_bytes(cli, store, tmp_path):
    out = tmp_path / "page.html"
    assert "Open it in a browser" in cli("report", store.path, "--out", out)[0]
    first = out.read_bytes()
    assert "--force" in cli("report", store.path, "--split", "dev", "--out", out, code=2)[1]
    assert out.read_bytes() == first
    cli("report", store.path, "--out", out, "--force")
    assert out.read_bytes() == first


def test_mistakes_write_nothing(cli, store, tmp_path):
    other = write_store(tmp_path / "other.zarr", [dialogue("stranger")])
    for arguments, message in [
        ([other.path], "differ in the dialogues 'test/d0'"),
        ([write_corpus(tmp_path / "chat.jsonl", [help_log()]), "--seed", 1], "are for the heads of a store"),
        (["--megabytes", 0], "too small for megabytes"),
        (["--split", "none"], "Choose from: dev, test"),
        (["--parser", tmp_path / "nothing"], "nothing"),
    ]:
        assert message in cli("report", store.path, *arguments, "--out", tmp_path / "page.html", code=2)[1]
    assert not (tmp_path / "page.html").exists()


def test_report_joins_repeated_labels_and_names_their_disagreements(cli, store, tmp_path):
    own = store.dialogue("test/d0")
    one = write_corpus(tmp_path / "one.jsonl", [replace(own, links=(Link(0, 2),), labelled=(2,))])
    other = write_corpus(tmp_path / "other.jsonl", [replace(own, links=(Link(1, 2),), labelled=(2,))])
    _, warning = cli("report", store.path, "--labels", one, "--labels", other, "--out", tmp_path / "page.html")
    assert "disagree on 1 unit ('test/d0' unit 2)" in warning


def test_threads_refuses_what_a_page_cannot_show(cli, tmp_path, monkeypatch):
    command = ["threads", write_corpus(tmp_path / "chat.jsonl", [help_log()]), "--parser", "light"]
    out = tmp_path / "page.html"
    assert "Leave out --people" in cli(*command, "--people", "--out", out, code=2)[1]
    assert "No thread passes" in cli(*command, "--since", "11:00", "--out", out, code=2)[1]
    monkeypatch.setattr("jaxdisc.output.page.dialogues._MOST_UNITS", 7)
    assert "'help' has 8 messages" in cli(*command, "--out", out, code=2)[1]
    assert not out.exists()


@pytest.mark.parametrize("filter", [["--person", "dee"], ["--since", "09:05", "--until", "09:05"], ["--split", "chat"]])
def test_a_filtered_page_holds_nothing_else(cli, tmp_path, filter):
    private = dialogue("SECRET id", ["SECRET one", "SECRET two"], [(0, 1, "SECRET type")], split="SECRET split")
    private = replace(private, units=tuple(replace(unit, speaker="SECRET", time="05:00") for unit in private.units))
    log = replace(help_log(), links=(Link(0, 3, "usb type"), Link(1, 4), Link(3, 5), Link(4, 6)))
    files = [write_corpus(tmp_path / "SECRET.jsonl", [private]), write_corpus(tmp_path / "chat.jsonl", [log])]
    labels = write_corpus(tmp_path / "labels.jsonl", [private, log])
    cli("threads", *files, "--parser", "light", "--labels", labels, *filter, "--out", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "iwlwifi" in page and "SECRET" not in page
    others = ["usb type", "fstab", "printer", '"ann"', '"eve"', "08:45"]
    assert [text for text in others if text in page] == (others if filter[0] == "--split" else [])


def test_a_topics_title_gives_away_nothing_that_a_filter_leaves_out(tmp_path, monkeypatch):
    log = replace(help_log(), links=(Link(0, 3), Link(1, 4), Link(3, 5), Link(4, 6)))
    topics = [Topic(log.key, 0, *ends, None, None, ()) for ends in [(0, 3, "usb drive"), (4, 7, "iwlwifi driver")]]
    monkeypatch.setattr("jaxdisc.conversations.digest.Digest.topics", topics)
    path = tmp_path / "page.html"
    path.write_text(jaxdisc.threads(log, parser="light", person="dee").render("html", "topics"), "utf-8")
    first, second = contents_of(path)["dialogues"][0]["topics"]
    assert "wifi" in first[2] and second == [1, 2, "iwlwifi driver"] and "usb" not in path.read_text("utf-8")


def test_a_parser_is_scored_without_the_known_links_and_shown_with_them(tmp_path, monkeypatch):
    def find_links(parser, dialogues, structure, *, use_known, **options):
        parent = 0 if use_known else 1
        return [item.with_guesses([Link(parent, 2, None, 0.9), Link(parent, 3, None, 0.9)]) for item in dialogues]

    monkeypatch.setattr("jaxdisc.conversations.guesses.find_links", find_links)
    store = write_store(tmp_path / "s", [dialogue("a", 4, [(0, 2)], labelled=(2,))])
    contents = contents_of(jaxdisc.report(store, out=tmp_path / "page.html", parser="light"))
    (record,) = contents["dialogues"]
    assert contents["parser"]["f1"] == 0
    assert [link["x"] for link in record["parsed"]] == [1, 0] and [link["x"] for link in record["scored"]] == [1, 1]


@pytest.mark.slow
def test_stac_fits_whole_in_a_mail(stac_store, tmp_path):
    page = jaxdisc.report(stac_store, out=tmp_path / "page.html")
    assert page.stat().st_size < 15e6 and page.read_text("utf-8").count('"edus":') == 109
