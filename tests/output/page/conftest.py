import shutil
from functools import partial
from itertools import count

import pytest

from tests.support.builders import dialogue, lacking, random_dialogues, write_store
from tests.support.page import threads_page

SIZE = {"width": 1366, "height": 650}
VISITS = count()


@pytest.fixture(scope="package")
def store(tmp_path_factory):
    dialogues = random_dialogues(1, 12, "dev") + random_dialogues(2, 16, most=9)
    return write_store(tmp_path_factory.mktemp("reporting") / "first.zarr", dialogues, layers=(4, 5, 6))


class Window:
    """One tab for all tests, since a new one takes longer than most of them. `events` is what pages log or ask for."""

    def __init__(self, playwright, name, folder):
        if not (program := shutil.which(name) or shutil.which(f"{name}-esr")):
            lacking(f"{name} is not installed")
        self.events = []
        self._downloads = folder / "downloads"
        self._downloads.mkdir()
        options = {"executable_path": program, "downloads_path": self._downloads, "viewport": SIZE}
        if name == "firefox":
            # The stock browser, over WebDriver BiDi. Playwright would turn off its default of a storage for each file.
            preferences = {"security.fileuri.strict_origin_policy": True, "browser.download.alwaysOpenPanel": False}
            preferences |= {"dom.ipc.processPrelaunch.enabled": False, "layout.frame_rate": 30}  # which saves time
            options |= {"channel": "moz-firefox", "firefox_user_prefs": preferences}
        self._launch = partial(getattr(playwright, name).launch_persistent_context, folder / "profile", **options)
        self._start()

    def restart(self):
        self.page.context.close()
        self._start()

    def _start(self):
        context = self._launch()
        context.downloads = self._downloads
        context.set_default_timeout(20_000)
        add = self.events.append
        context.on("console", lambda message: add(message.text))
        context.on("weberror", lambda error: add(str(error.error)))
        context.on("request", lambda request: request.url.startswith(("file:", "blob:")) or add(request.url))
        self.page = context.pages[0] if context.pages else context.new_page()


@pytest.fixture(scope="package", params=["chromium", "firefox"])
def window(request, tmp_path_factory):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        window = Window(playwright, request.param, tmp_path_factory.mktemp(request.param))
        yield window
        window.page.context.close()


@pytest.fixture(scope="package")
def chats():
    return [dialogue(f"chat-{number}", 8, split="chat") for number in range(10)]


@pytest.fixture
def label(visit, chats, tmp_path):
    """Opens the label view of a page made with some --labels. It has one path, which Firefox keeps labels by."""

    def open_with(*labels, corpus=chats):
        return visit(threads_page(tmp_path, corpus, labels=labels or None), "view=label")

    return open_with


@pytest.fixture
def visit(window):
    """Opens a file. The test fails if a page logs anything, or makes a request."""
    window.events.clear()

    def open_page(path, place="", new_tab=False):
        page = window.page.context.new_page() if new_tab else window.page
        # Without a new query, only the place would change.
        page.goto(f"{path.as_uri()}?{next(VISITS)}" + (place and f"#{place}"))
        return page

    yield open_page
    first = window.page
    for page in first.context.pages[1:]:
        page.close()
    first.evaluate("localStorage.clear()")
    if first.viewport_size != SIZE:
        first.set_viewport_size(SIZE)
    assert window.events == []
