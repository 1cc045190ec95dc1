"""How soon the page draws a key press, a label and a letter of the search, in a log of 5,000 messages; and how soon a
page of 50,000 opens.

    python -m experiments.benchmarks.page DATA

The log is the start of Ubuntu IRC's dev and test, with made-up attention, and the browser remembers 1,000 edits of it.
`clock` runs from a key's event to the end of the next frame. `cpu` is what the page's main thread spends meanwhile on
scripts, layout and paint, as Linux counts it, and on being driven. Each key of a sequence keeps its least time over
the rounds, since other jobs only ever add to it. Opening lasts until the first frame with messages.
"""

import os
import re
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil
from playwright.sync_api import Page, sync_playwright

import jaxdisc
from experiments.measuring import command_line, rounded, save
from jaxdisc_storage import Identity, Matrices, StoreWriter

MESSAGES = 5_000
MESSAGES_TO_OPEN = 50_000
BAND = 32
ROUNDS = 5

# Each action's view, the element that has the focus, and its keys.
ACTIONS = {
    "key_in_conversations": ("conversations", "#units", ["ArrowDown", "ArrowLeft", "PageDown", "End", "Home"]),
    "key_in_heads": ("heads", "#units", ["ArrowDown", "PageDown", "End", "Home"]),
    "label": ("label", "#units", ["k", "t", "Enter", "ArrowUp", "Enter", "a", "z", "z", "z", "z"]),
    "letter_in_search": ("conversations", "#search", list("ethernet")),
}

_CLOCK = """() => {
  let pressed;
  let report;
  const expect = () => (window.drawn = new Promise((resolve) => (report = resolve)));
  const afterTheFrame = () =>
    requestAnimationFrame(() => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => report(performance.now() - pressed);
      port2.postMessage(null);
    });
  // A field takes its letter after the key's own event, and perhaps after a frame.
  addEventListener("keydown", ({ target }) => {
    pressed = performance.now();
    expect();
    if (!target.matches("input")) afterTheFrame();
  }, true);
  addEventListener("input", afterTheFrame, true);
}"""

# Copies the one edit that there is for the next units.
_REPEAT_THE_EDIT = """() => {
  const [[key, text]] = Object.entries(localStorage);
  for (let unit = 1; unit < 1000; unit++) {
    const labels = [{ ...JSON.parse(text).labels[0], unit, links: [{ x: unit - 1, y: unit }] }];
    localStorage.setItem(`${key}${unit}`, JSON.stringify({ labels, before: { [unit]: [] } }));
  }
}"""


_NEXT_FRAME = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"


def irc_log(data: Path, messages: int) -> jaxdisc.Dialogue:
    """Repeated where it is too short."""
    logs = jaxdisc.read_corpus([data / "irc_ubuntu" / name for name in ("dev.jsonl", "test.jsonl")])
    return jaxdisc.Dialogue("log", "chat", tuple(islice(cycle(unit for item in logs for unit in item.units), messages)))


def write_page(data: Path, folder: Path) -> Path:
    log = irc_log(data, MESSAGES)
    units = np.arange(MESSAGES)
    first = np.maximum(units - BAND, 0)
    count = np.minimum(units + BAND + 1, MESSAGES) - first
    cells = np.random.default_rng(0).random((2, 2, count.sum()), np.float32)
    identity = Identity("made-up", None, "0" * 64, "{text}", "float32", 1024, False, (0, 1), 2)
    with StoreWriter(folder / "log.zarr", identity) as writer:
        writer.write(Matrices((log,), np.full(MESSAGES, 10), first, count, cells), 0)
        writer.finish()
    return jaxdisc.report(folder / "log.zarr", out=folder / "log.html", parser="light")


@contextmanager
def opened(name: str) -> Iterator[Page]:
    with sync_playwright() as playwright:
        if name == "chromium":
            browser = playwright.chromium.launch(executable_path=shutil.which(name))
        else:
            program = shutil.which("firefox") or shutil.which("firefox-esr")
            browser = playwright.firefox.launch(channel="moz-firefox", executable_path=program)
        page = browser.new_page(viewport={"width": 1366, "height": 650})
        yield page
        browser.close()


def cpu_milliseconds(processes: list[psutil.Process]) -> np.ndarray:
    """Of each one's main thread. psutil's own figures are in steps of 10 ms."""
    times = np.zeros(len(processes))
    for number, process in enumerate(processes):
        with suppress(FileNotFoundError, ProcessLookupError):  # a browser ends processes that it has to spare
            times[number] = int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) / 1e6
    return times


def page_processes() -> list[psutil.Process]:
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if re.search("--type=renderer|-contentproc", " ".join(process.cmdline())):
                found.append(process)
    return found


def milliseconds(page: Page, view: str, focus: str, keys: list[str]) -> list[tuple[float, float]]:
    """For each key, by the clock and of the processor."""
    page.wait_for_function("() => location.hash.includes('dialogue=')")  # the page may write its address late
    page.evaluate("place => { location.hash = place }", f"view={view}&line=2500")
    page.wait_for_selector(f".in-{view} #unit-2500[aria-selected=true]")
    page.focus(focus)
    processes = page_processes()
    times = []
    for key in keys:
        page.wait_for_timeout(50)
        before = cpu_milliseconds(processes)
        page.keyboard.press(key)
        clock = page.evaluate("drawn")
        times.append((clock, (cpu_milliseconds(processes) - before).max()))
    return times


def opening(page: Page, path: Path) -> tuple[float, float]:
    """By the clock, and of the processor in the main threads of all the browser's processes."""
    page.goto("about:blank")
    processes = psutil.Process().children(recursive=True)
    before = cpu_milliseconds(processes)
    page.goto(path.as_uri())
    clock = page.evaluate(_NEXT_FRAME)
    assert page.locator("#units li").count()
    new = [process for process in psutil.Process().children(recursive=True) if process not in processes]
    return clock, np.maximum(cpu_milliseconds(processes) - before, 0).sum() + cpu_milliseconds(new).sum()


def measure(name: str, path: Path, long_path: Path) -> dict[str, Any]:
    with opened(name) as page:
        page.goto(f"{path.as_uri()}#view=label")
        page.keyboard.press("k")
        page.evaluate(_REPEAT_THE_EDIT)
        page.reload()
        assert page.inner_text("#progress") == "You labelled 1,000 messages"
        page.evaluate(_CLOCK)
        rounds = [{action: milliseconds(page, *how) for action, how in ACTIONS.items()} for _ in range(ROUNDS)]
        clock, cpu = np.min([opening(page, long_path) for _ in range(ROUNDS)], axis=0).tolist()
    figures = {"opening": rounded({"cpu": cpu, "clock": clock})}
    for action in ACTIONS:
        clock, cpu = np.min([times[action] for times in rounds], axis=0).T.tolist()
        figures[action] = rounded(
            {
                "median_cpu": median(cpu),
                "slowest_cpu": max(cpu),
                "median_clock": median(clock),
                "slowest_clock": max(clock),
            }
        )
    return figures


def main() -> None:
    data = command_line(__doc__).parse_args().data
    warnings.simplefilter("ignore", jaxdisc.InputWarning)
    with TemporaryDirectory() as folder:
        path = write_page(data, Path(folder))
        long_path = jaxdisc.report(irc_log(data, MESSAGES_TO_OPEN), out=Path(folder) / "long.html", parser="light")
        figures = {name: measure(name, path, long_path) for name in ("chromium", "firefox")}
    save("page", {"load_average": round(os.getloadavg()[1], 1), "milliseconds": figures})


if __name__ == "__main__":
    main()
