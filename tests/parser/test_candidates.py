import csv
import io
import json
from collections import defaultdict

import pytest

import jaxdisc
from jaxdisc import InputError
from tests.parser.test_parsers import VERSION_1
from tests.support.channels import busy_channel


def by_unit(dialogue):
    links = defaultdict(list)
    for link in dialogue.links:
        links[link.dependent].append(link)
    return links


def assert_chosen_are_likeliest(parsed, every):
    for tree, candidates in zip(parsed, map(by_unit, every), strict=True):
        assert all(sum(link.confidence for link in links) < 1.001 for links in candidates.values())
        for link in tree.links:
            best = max(candidates[link.dependent], key=lambda link: link.confidence)
            assert (best.parent, best.type) == (link.parent, link.type)


def test_a_fitted_parser_gives_every_unit_within_its_reach(store):
    every = jaxdisc.parse(store, parser=VERSION_1, candidates=True)
    assert_chosen_are_likeliest(jaxdisc.parse(store, parser=VERSION_1, structure="tree"), every)
    for dialogue in every:
        within_reach = {(i, j) for j in range(len(dialogue.units)) for i in range(max(j - 8, 0), j)}
        assert {(link.parent, link.dependent) for link in dialogue.links} == within_reach


def test_light_gives_its_own_confidences_in_a_log_of_any_length():
    log = busy_channel(5_100)
    (parsed,) = jaxdisc.parse(log, parser="light")
    (every,) = jaxdisc.parse(log, parser="light", candidates=True)
    chances = {(link.parent, link.dependent): link.confidence for link in every.links}
    assert len(chances) == len(every.links) > 10 * len(log.units)
    gaps = [abs(chances[link.parent, link.dependent] - link.confidence) for link in parsed.links]
    assert max(gaps) < 1e-4


def test_the_commands_table_sums_to_one_for_each_unit(cli, tmp_path):
    command = ("parse", "sample", "--parser", "stac", "--dialogue", "soup", "--candidates")
    rows = list(csv.DictReader(io.StringIO(cli(*command)[0])))
    assert len(rows) == 8 * 9 // 2 and (rows[0]["unit"], rows[0]["parent"]) == ("0", "")
    for unit in "01234567":
        assert sum(float(row["probability"]) for row in rows if row["unit"] == unit) == pytest.approx(1, abs=1e-5)
    cli(*command, "--out", tmp_path / "table.jsonl")
    records = [json.loads(line) for line in (tmp_path / "table.jsonl").read_text().splitlines()]
    assert [record["probability"] for record in records] == [float(row["probability"]) for row in rows]
    assert "csv or jsonl" in cli(*command, "--format", "svg", code=2)[1]


@pytest.mark.parametrize("options", [{}, {"parser": "stac", "structure": "tree"}])
def test_candidates_need_a_parser_and_no_structure(options):
    with pytest.raises(InputError, match="candidates"):
        jaxdisc.parse("sample", candidates=True, **options)
