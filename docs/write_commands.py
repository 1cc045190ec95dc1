"""Writes the usage and options in commands.md anew from the commands themselves: `make docs`.

Each stands between `<!-- options: NAME -->` and `<!-- end -->`, where NAME is a command or a group of options that
several have. The rest of the page is edited by hand.
"""

import re
from argparse import Action, ArgumentParser
from pathlib import Path

from jaxdisc.cli.arguments import JOBS, make_parser

PAGE = Path(__file__).with_name("commands.md")
SHARED = ("reading corpus files", "running the model on a corpus")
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
    jobs = [f"| {job.capitalize()} | {', '.join(f'[`{n}`](#{n})' for n in names)} |" for job, names in JOBS.items()]
    blocks = {"jobs": "\n".join(["| To | Use |", "|---|---|", *jobs])}
    for name, parser in commands.items():
        blocks[name] = _command(parser)
        groups = (group for group in parser._action_groups if group.title in SHARED)
        blocks |= {str(group.title): _table(group._group_actions) for group in groups}
    return blocks


def _command(parser: ArgumentParser) -> str:
    summary = str(parser.description)
    examples = "\n".join(line.strip() for line in str(parser.epilog).splitlines()[1:])
    parts = [f"{summary[0].upper()}{summary[1:]}.", f"```sh\n{examples}\n```"]
    own = [group for group in parser._action_groups if group.title not in SHARED]
    parts.append(_table([action for group in own[:2] for action in group._group_actions if action.dest != "help"]))
    for group in own[2:]:
        parts += [f"For {group.title}:", _table(group._group_actions)]
    if shared := [str(group.title) for group in parser._action_groups if group not in own]:
        links = " and ".join(f"[{title}](#{title.replace(' ', '-')})" for title in shared)
        parts.append(f"It also takes the options for {links}.")
    return "\n\n".join(parts)


def _table(actions: list[Action]) -> str:
    return "\n".join(["| Option | Meaning |", "|---|---|", *map(_row, actions)])


def _row(action: Action) -> str:
    value = "" if action.nargs == 0 else action.metavar or ""
    usage = " ".join(filter(None, [*action.option_strings, str(value)])) + " ..." * (action.nargs in ("+", "*"))
    choices = action.choices and ", ".join(f"`{choice}`" for choice in action.choices)
    required = action.required and action.option_strings and "required"
    meaning = _CODE.sub(lambda found: f"`{found[0].strip('`')}`", (action.help or "") % {})
    cells = [f"`{usage}`", "; ".join(filter(None, [choices, required, meaning]))]
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    PAGE.write_text(rewritten(PAGE.read_text("utf-8")), "utf-8")
