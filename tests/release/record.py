"""Records what a release documents, stores and prints, for `test_promises.py` to hold later ones to.

With that release installed: python tests/release/record.py tests/release/VERSION ITS_SOURCE_FOLDER
"""

import csv
import dataclasses
import inspect
import io
import json
import os
import re
import shlex
import shutil
import sys
from contextlib import redirect_stdout
from pathlib import Path

import jaxdisc
import jaxdisc_storage
from jaxdisc.cli import main
from jaxdisc.cli.arguments import make_parser

# The toy model, its corpus, and what the first release stored of them
FIRST = "../0.1.0"
CHAT = """\
[08:45] <ann> how do I mount a usb drive on boot?
[09:00] <bob> my wifi drops every hour, any idea why?
[09:01] <cy> ann: add the drive to /etc/fstab
[09:02] <dee> bob: which wifi driver do you use?
[09:03] <ann> cy: thanks, fstab worked
[09:05] <bob> dee: the iwlwifi driver
[09:30] <eve> does anyone know how to install a printer here?
"""
WRITING = [
    "build {first}/chat.jsonl --model {first}/model --layers 1-2 --out built.zarr",
    "pack built.zarr layers.zip",
    "fit layers.zip --split dev --cues-only --out cues.parser",
    "parse layers.zip --parser cues.parser --out predicted.jsonl",
]
PRINTING = [
    "info {first}/layers.zarr --json",
    "info layers.zip --json",
    "verify {first}/packed.h5 --json",
    "select {first}/whole.zip --sizes 2,4 --json",
    "select layers.zip --sizes 3 --triangle lower --score mass --by layer --json",
    "select sample --json",
    "compare {first}/whole.zip layers.zip --sizes 2 --json",
    "parse {first}/whole.zip --format csv",
    "parse {first}/whole.zip --strategy local --triangle lower --format csv",
    "parse {first}/chat.jsonl --model {first}/model --format csv",
    "parse {first}/chat.jsonl --model {first}/model --head 3:1 --format csv",
    "parse {first}/chat.jsonl --strategy rule --format csv",
    "parse {first}/layers.zarr --parser {first}/layers.parser --format csv",
    "parse {first}/packed.h5 --parser {first}/packed.parser --structure projective --format csv",
    "parse {first}/chat.jsonl --parser {first}/layers.parser --model {first}/model --structure tree --format csv",
    "parse {first}/chat.jsonl --parser {first}/cues.parser --format csv",
    "parse layers.zip --parser cues.parser --format jsonl",
    "parse chat.log --parser cues.parser --candidates --format csv",
    "parse sample --parser stac --dialogue birthday --format csv",
    "parse sample --parser molweni --dialogue birthday --format csv",
    "threads chat.log --parser cues.parser --format csv",
    "threads chat.log --parser cues.parser --format jsonl",
    "threads chat.log --parser cues.parser --open-questions --format jsonl",
    "threads chat.log --parser cues.parser --people --format csv",
    "evaluate predicted.jsonl {first}/chat.jsonl --against {first}/predicted.jsonl --json",
    "audit {first}/chat.jsonl --json",
    "convert predicted.jsonl --format conllu",
    "convert predicted.jsonl --format text",
]
FITTING = "fit layers.zip --split dev --out again.parser --json"
# A program makes these itself, and is only given the objects of other classes.
CONSTRUCTED = ("Dialogue", "Encoder", "Identity", "InputFormat", "Link", "Live", "Matrices", "StoreWriter", "Unit")


def parameters(function):
    """Each parameter's name, kind and default; None for a default stands for a required one."""
    found = inspect.signature(function).parameters.values()
    return [
        [parameter.name, parameter.kind.name, None if parameter.default is parameter.empty else repr(parameter.default)]
        for parameter in found
        if not parameter.name.startswith("_")
    ]


def python_surface():
    """Every public name, with its parameters where a program calls it."""
    surface = {}
    for package in (jaxdisc, jaxdisc_storage):
        for name in package.__all__:
            value, path = getattr(package, name), f"{package.__name__}.{name}"
            is_class = inspect.isclass(value)
            surface[path] = None if is_class and name not in CONSTRUCTED else parameters(value)
            if is_class and not issubclass(value, Exception):
                for member in members(value):
                    method = getattr(value, member, None)
                    is_method = inspect.isfunction(method) or inspect.ismethod(method)
                    surface[f"{path}.{member}"] = parameters(method) if is_method else None
    return dict(sorted(surface.items()))


def members(kind):
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    assigned = re.findall(r"self\.(\w+)(?:: .+)? = ", inspect.getsource(kind))
    return {name for name in (*dir(kind), *fields, *assigned) if not name.startswith("_")}


def command_surface():
    """Every command's flags and positional arguments, with the values that each takes."""
    (commands,) = (action.choices for action in make_parser()._actions if action.dest == "command")
    surface = {}
    for command, parser in commands.items():
        positionals = [action for action in parser._actions if not action.option_strings]
        for action in parser._actions:
            for flag in action.option_strings or [positionals.index(action)]:
                surface[f"{command} {flag}"] = [action.required, action.nargs, list(action.choices or ())]
    return surface


def printed(command):
    """A command's output: its JSON, the records of its JSON Lines, its table's columns by name, or its text."""
    with redirect_stdout(io.StringIO()) as out:
        assert main(shlex.split(command.format(first=FIRST))) == 0, command
    text = out.getvalue()
    if command.endswith("--json"):
        return json.loads(text)
    if command.endswith("--format jsonl"):
        return [json.loads(line) for line in text.splitlines()]
    if command.endswith("--format csv"):
        names, *rows = csv.reader(io.StringIO(text))
        return {name: [_number(row[at]) for row in rows] for at, name in enumerate(names)}
    if command.endswith("--format conllu"):
        return [_conllu_fields(line) for line in text.splitlines() if "\t" in line]
    return text


def _number(cell):
    try:
        return float(cell)
    except ValueError:
        return cell


def _conllu_fields(line):
    *fields, misc = line.split("\t")
    return [*fields, dict(item.split("=", 1) for item in misc.split("|"))]


def documented_words(source):
    """All that stands as code in the user docs."""
    pages = [source / "README.md", source / "storage/SPEC.md", *source.glob("docs/*.md")]
    text = "\n".join(page.read_text("utf-8") for page in pages if page.name != "development.md")
    return set(re.findall(r"\w+", " ".join(re.findall(r"(?s)```.*?```|`[^`]+`", text))))


def documented(value, words):
    """Without the fields whose names the docs do not give. A key that is no such name, as a link's type, stays."""
    if isinstance(value, list):
        return [documented(item, words) for item in value]
    if not isinstance(value, dict):
        return value
    return {k: documented(v, words) for k, v in value.items() if k in words or not re.fullmatch("[a-z_]+", k)}


def label_keys(store, page):
    """What the page keeps each dialogue's labels under, in the browser."""
    return re.findall(r'"digest":"(\w+)"', jaxdisc.report(store, out=page).read_text("utf-8"))


def record(folder, source):
    words = documented_words(source)
    folder.mkdir()
    os.chdir(folder)
    Path("chat.log").write_text(CHAT)
    for command in WRITING:
        printed(command)
    outputs = {command: documented(printed(command), words) for command in PRINTING}
    for command in PRINTING:
        if command.startswith("parse {first}") and command.endswith("csv"):
            outputs[command] = {name: outputs[command][name] for name in ("unit", "parent", "type", "confidence")}
    recorded = {
        "python": {name: call for name, call in python_surface().items() if name.rpartition(".")[2] in words},
        "commands": command_surface(),
        "printed": outputs,
        "fit": documented(printed(FITTING), words),
        "label_keys": label_keys("layers.zip", "page.html"),
    }
    for name, contents in recorded.items():
        Path(f"{name}.json").write_text(json.dumps(contents, separators=(",", ":")) + "\n")
    shutil.rmtree("built.zarr")
    for scratch in ("again.parser", "page.html"):
        Path(scratch).unlink()


if __name__ == "__main__":
    record(Path(sys.argv[1]), Path(sys.argv[2]).absolute())
