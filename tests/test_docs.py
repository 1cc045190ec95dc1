import ast
import pkgutil
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import jaxdisc
from jaxdisc.cli.arguments import make_parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TEXT = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
EXAMPLES = re.findall(r"```python\n(.*?)```", TEXT, re.DOTALL)


@pytest.mark.filterwarnings("ignore:.*the base parser scores higher")  # than a fit on a tiny random model
@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_python_examples_run_and_are_short(example, sample_store, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(sample_store.path, "demo.zarr")
    exec(example, {})
    assert capsys.readouterr().out and len([line for line in example.splitlines() if line]) < 10


def test_commands_in_the_docs_exist():
    commands = re.findall(r"^(?:\$ )?jaxdisc ([a-z]+ .*)$", "\n".join(TEXT.split("```")[1::2]), re.MULTILINE)
    used = {make_parser().parse_args(shlex.split(command, comments=True)).command for command in commands}
    assert used == set(re.findall(r"^    ([a-z]+)", make_parser().format_help(), re.MULTILINE))


def test_the_page_of_commands_is_current():
    page = (ROOT / "docs/commands.md").read_text("utf-8")
    assert runpy.run_path(ROOT / "docs/write_commands.py")["rewritten"](page) == page, "run `make docs`"


def test_help_lists_every_command_and_starts_with_threads():
    (commands,) = (action.choices for action in make_parser()._actions if action.dest == "command")
    listed = re.findall(r"^    ([a-z]+)", make_parser().format_help(), re.MULTILINE)
    assert listed[0] == "threads" and sorted(listed) == sorted(commands)


def test_every_public_name_is_documented_and_no_module_shadows_it():
    modules = {module.name for module in pkgutil.iter_modules(jaxdisc.__path__)}
    for name in jaxdisc.__all__:
        assert f"`{name}" in TEXT and name not in modules and getattr(jaxdisc, name).__name__ == name


def functions_in(path):
    """As `function` or `Class.method`. The file is read and not imported, which would take seconds."""
    nodes = ast.parse(path.read_text("utf-8")).body
    named = [("", node) for node in nodes]
    named += [(f"{node.name}.", member) for node in nodes if isinstance(node, ast.ClassDef) for member in node.body]
    return {prefix + node.name for prefix, node in named if isinstance(node, ast.FunctionDef)}


def test_each_step_of_the_paper_is_where_the_docs_say():
    section = (ROOT / "docs/method.md").read_text("utf-8").split("## From the paper to the code")[1].split("\n## ")[0]
    rows = [line.split("|")[2:4] for line in section.splitlines() if line.startswith("|")][2:]
    assert rows
    for file, functions in rows:
        named = set(re.findall(r"`(.+?)`", functions))
        assert named and named <= functions_in(ROOT / "jaxdisc" / file.strip(" `")), file


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))]
    assert links and [link for page, link in links if not (page.parent / link).exists()] == []


def anchors(page):
    prose = "".join(page.read_text("utf-8").split("```")[::2])
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"(?m)^#+ (.+)", prose)}


def test_links_to_sections_name_a_heading():
    pages, link = [*PAGES, ROOT / "CHANGELOG.md"], re.compile(r"\]\((?!http)([^)#]*)#([^)]+)\)")
    links = [
        (page.parent / (to or page.name), at) for page in pages for to, at in link.findall(page.read_text("utf-8"))
    ]
    assert links and [f"{page.name}#{at}" for page, at in links if at not in anchors(page)] == []


def test_the_page_of_commands_names_every_option_under_its_command():
    (commands,) = (action.choices for action in make_parser()._actions if action.dest == "command")
    page = (ROOT / "docs/commands.md").read_text("utf-8")
    blocks = dict(re.findall(r"(?s)<!-- options: (.+?) -->(.*?)<!-- end -->", page))
    rows = {name: set(re.findall(r"(?m)^\|`(--[\w-]+)", block)) for name, block in blocks.items()}
    for name, parser in commands.items():
        line = blocks[name].partition("[Shared options]")[2]
        shared = set(re.findall(r"`(--[\w-]+)`", line))
        grouped = {flag for title in re.findall(r"\[(.+?)\]", line) for flag in rows[title]}
        assert shared <= rows["shared"]
        assert rows[name] | shared | grouped == set(parser._option_string_actions) - {"-h", "--help"}, name


def test_files_of_results_that_are_named_exist():
    text = "".join((ROOT / "docs" / page).read_text("utf-8") for page in ("results.md", "benchmarks.md"))
    named = re.findall(r"`(\w+\.json)`", text)
    assert named and [name for name in named if not (ROOT / "experiments/results" / name).exists()] == []
