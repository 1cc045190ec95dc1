"""Writing pages, and reading and using them in a browser."""

import json
import re
from contextlib import suppress

import jaxdisc
from jaxdisc import Dialogue, Unit

_MIDDLE = """selector => {
  const element = document.querySelector(selector);
  if (!element?.checkVisibility() || element.disabled) throw new Error(`${selector} cannot be clicked`);
  element.scrollIntoView({ block: "nearest" });
  const { x, y, width, height } = element.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}"""

HELP = [
    ("08:45", "ann", "how do I mount a usb drive on boot?"),
    ("09:00", "bob", "my wifi drops every hour, any idea why?"),
    ("09:00", "joe", "=== joe has joined #help"),
    ("09:01", "cy", "ann: add the drive to /etc/fstab"),
    ("09:02", "dee", "bob: which wifi driver do you use?"),
    ("09:03", "ann", "cy: thanks, fstab worked"),
    ("09:05", "bob", "dee: the iwlwifi driver"),
    ("09:30", "eve", "does anyone know how to install a printer here? I am planning to"),
]


def help_log(times=1, id="help"):
    return Dialogue(id, "chat", tuple(Unit(speaker, text, time) for time, speaker, text in HELP * times))


def threads_page(folder, corpus, **options):
    path = folder / "page.html"
    path.write_text(jaxdisc.threads(corpus, parser="light", **options).render("html"), "utf-8")
    return path


def contents_of(path):
    return json.loads(re.search(r'<script id="contents"[^>]*>(.*?)</script>', path.read_text("utf-8"))[1])


def each(page, selector, function):
    """`function` of every match, in one call. Playwright's own takes two, between which the page may draw anew."""
    return page.evaluate(f"selector => [...document.querySelectorAll(selector)].map({function})", selector)


def arcs(page, *kinds):
    selector = ", ".join(f"#arcs .{kind}" for kind in kinds)
    names = each(page, selector, "arc => arc.dataset.link")
    return {tuple(map(int, name.split("-"))) for name in names}


def rows(page, selector=""):
    """The numbers of the messages that are drawn."""
    return each(page, f"#units li{selector}", "row => Number(row.id.slice(5))")


def entries(page):
    """The number of the message that each drawn entry of the list opens on."""
    return each(page, "#entries li", "row => Number(row.dataset.line)")


def click(page, *selectors):
    """With the mouse. `page.click` would wait several frames for each."""
    for selector in selectors:
        page.mouse.click(*page.evaluate(_MIDDLE, selector))


def focus(page):
    (unit,) = rows(page, "[aria-selected=true]")
    return unit


def in_sight(page):
    """The numbers of the messages that can be seen whole."""
    return page.evaluate(
        """() => {
          const box = document.getElementById("units").getBoundingClientRect();
          const [from, to] = [Math.max(box.top, 0) - 2, Math.min(box.bottom, innerHeight) + 2];
          const seen = ({ top, bottom }) => top >= from && bottom <= to;
          const rows = [...document.querySelectorAll("#units li")].filter((row) => seen(row.getBoundingClientRect()));
          return rows.map((row) => Number(row.id.slice(5)));
        }"""
    )


def click_units(page, *units, shift=False):
    if shift:
        page.keyboard.down("Shift")
    click(page, *(f"#unit-{unit} .number" for unit in units))
    if shift:
        page.keyboard.up("Shift")


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def download(page, path):
    """By watching the folder, since Playwright is not told of Firefox's downloads."""
    click(page, "#download")
    for _ in range(1500):
        files = list(page.context.downloads.iterdir())
        with suppress(FileNotFoundError):  # the browser renames the file when it is whole
            if len(files) == 1 and files[0].suffix not in (".part", ".crdownload") and files[0].stat().st_size:
                return files[0].replace(path)
        page.wait_for_timeout(20)
    raise AssertionError("Nothing was downloaded.")


def saved_labels(page, folder):
    return jaxdisc.read_corpus(download(page, folder / "saved.jsonl"))
