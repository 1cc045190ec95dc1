"""Writes the usage and options in commands.md anew from the commands themselves: `make docs`.

Each stands between `<!-- options: NAME -->` and `<!-- end -->`, where NAME is a command, a group of options that
several have, or `shared` for the other options that are the same in several. The rest of the page is edited by hand.
"""

import re
from argparse import Action, ArgumentParser
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from jaxdisc.cli.arguments import make_parser

PAGE = Path(__file__).with_name("commands.md")
GROUPS = ("reading corpus files", "running the model on a corpus")
_CODE = re.compile(r"`[^`]+`|--[a-z][\w-]*")
_BLOCK = re.compile(r"(?s)<!-- options: (.+?) -->.*?<!-- end -->")


def rewritten(page: str) -> str:
    blocks = _blocks()
    if missing := blocks.keys() - set(_BLOCK.findall(page)):
        raise SystemExit(f"{PAGE.name} has no place for the options of: {', '.join(sorted(missing))}.")
    return _BLOCK.sub(lambda found: f"<!-- options: {found[1]} -->\n{blocks[found[1]]}\n<!-- end -->", page)


def _blocks() -> dict[str, str]:
    (commands,) = (action.choices for action in make_parser()._actions if action.dest == "command")
    assert isinstance(commands, dict)
    shared = _shared_rows(commands.values())
    blocks = {"shared": _table(shared)}
    for name, parser in commands.items():
        blocks[name] = _command(parser, shared)
        groups = (group for group in parser._action_groups if group.title in GROUPS)
        blocks |= {str(group.title): _table(map(_row, group._group_actions)) for group in groups}
    return blocks


def _sections(parser: ArgumentParser) -> dict[str, list[Action]]:
    """The options outside `GROUPS`, under their group's title, which is empty for argparse's own two."""
    first, second, *titled = (group for group in parser._action_groups if group.title not in GROUPS)
    plain = [action for action in first._group_actions + second._group_actions if action.dest != "help"]
    return {"": plain} | {str(group.title): group._group_actions for group in titled}


def _shared_rows(parsers: Iterable[ArgumentParser]) -> list[str]:
    """A flag has one shared row at most, its commonest, so that a command can refer to it by name."""
    options = [action for parser in parsers for action in _sections(parser)[""] if action.option_strings]
    rows: dict[str, str] = {}
    for (flag, row), count in Counter((action.option_strings[0], _row(action)) for action in options).most_common():
        if count > 1:
            rows.setdefault(flag, row)
    return sorted(rows.values())


def _command(parser: ArgumentParser, shared: list[str]) -> str:
    summary, example = str(parser.description), str(parser.epilog).splitlines()[1].strip()
    parts, others = [f"{summary[0].upper()}{summary[1:]}.", f"```sh\n{example}\n```"], []
    for title, actions in _sections(parser).items():
        if title:
            parts.append(f"For {title}:")
        parts.append(_table(row for row in map(_row, actions) if row not in shared))
        others += [f"`{action.option_strings[0]}`" for action in actions if _row(action) in shared]
    titles = [str(group.title) for group in parser._action_groups if group.title in GROUPS]
    others += [f"[{title}](#{title.replace(' ', '-')})" for title in titles]
    if others:
        parts.append(f"[Shared options](#shared-options): {', '.join(others)}.")
    return "\n\n".join(parts)


def _table(rows: Iterable[str]) -> str:
    return "\n".join(["|Option|Meaning|", "|---|---|", *rows])


def _row(action: Action) -> str:
    value = "" if action.nargs == 0 else action.metavar or ""
    usage = " ".join(filter(None, [*action.option_strings, str(value)])) + "..." * (action.nargs in ("+", "*"))
    choices = action.choices and ", ".join(f"`{choice}`" for choice in action.choices)
    required = action.required and action.option_strings and "required"
    meaning = _CODE.sub(lambda found: f"`{found[0].strip('`')}`", (action.help or "") % {})
    cells = [f"`{usage}`", "; ".join(filter(None, [choices, required, meaning]))]
    return "|" + "|".join(cell.replace("|", "\\|") for cell in cells) + "|"


if __name__ == "__main__":
    PAGE.write_text(rewritten(PAGE.read_text("utf-8")), "utf-8")
