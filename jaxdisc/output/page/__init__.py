"""One HTML page that holds its own data, style and scripts."""

import hashlib
import json
from base64 import b64encode
from importlib.resources import files
from string import Template
from typing import Any

# They share one scope, in this order: tools, the data and its labels, the parts of the page, and its start.
_SCRIPTS = (
    *("dom", "colours", "rows"),
    *("data", "attention", "merge", "edits", "former", "labels", "download", "links", "times", "threads"),
    *("filters", "search", "sidebar", "lists", "messages", "arcs", "replies", "editor", "types", "choices"),
    *("heads", "scores", "matrix"),
    *("address", "keys", "main"),
)


def assemble(contents: dict[str, Any]) -> str:
    """The page, with `contents` as the JSON that its scripts read."""
    folder = files(__package__) / "static"
    style = (folder / "page.css").read_text("utf-8")
    script = "\n".join((folder / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    return Template((folder / "page.html").read_text("utf-8")).substitute(
        # The browser itself then refuses any other code, and every request.
        policy=f"default-src 'none'; img-src data:; style-src {_source(style)}; script-src {_source(script)}",
        style=style,
        script=script,
        contents=as_json(contents).decode(),
    )


def as_json(contents: object) -> bytes:
    """Without a "<", no text can end the element that holds it. Half a character, as in a file's name, is escaped."""
    text = json.dumps(contents, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return text.replace("<", r"\u003c").encode(errors="backslashreplace")


def _source(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
