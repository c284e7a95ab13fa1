"""The test's own coordinator on a loopback port, and Chromium to look at it."""

import os
import shutil
import threading
from contextlib import ExitStack

import pytest
from playwright.sync_api import sync_playwright

from coordinator.api.host import DaemonInfo, Host
from coordinator.daemon import http
from tests.support import toolchains
from tests.web.site import Site

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)


@pytest.fixture
def serve(world):
    """Call it once the world is configured."""
    with ExitStack() as stack:

        def start(job_slots=0):
            listener = stack.enter_context(http.listen("127.0.0.1", 0))
            url = http.url_of(*listener.getsockname())
            daemon = DaemonInfo(url, 0, job_slots, 0, lambda: None) if job_slots else None
            stack.enter_context(http.serving(Host(world.ctx, daemon), listener, threading.Event()))
            return Site(world, url, stack)

        yield start


# No wider than a module: while Playwright is open, its thread cannot call `asyncio.run`.
@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    if CHROMIUM is None:
        (pytest.fail if toolchains.REQUIRED else pytest.skip)(
            "Chromium is not installed; .ci/browser installs it"
        )
    environment = {"PATH": os.defpath, "HOME": str(tmp_path_factory.mktemp("browser"))}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, env=environment, args=["--disable-gpu", "--disable-quic"]
        )
        yield browser
        browser.close()


@pytest.fixture
def visit(chromium, serve):
    """Signs in and opens a page. An error in a script, or a breach of the CSP, fails the test."""
    contexts, complaints = [], []

    def note(message):
        if "Content Security Policy" in message.text:
            complaints.append(message.text)

    def open_page(site, path="/", **options):
        contexts.append(chromium.new_context(base_url=site.url, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", complaints.append)
        page.on("console", note)
        page.goto(path)
        page.get_by_label("Token").fill(site.world.state.admin_token())
        page.get_by_label("Your name").fill("reviewer")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Sign out").wait_for()
        page.wait_for_load_state()
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not complaints
