"""The system's Chromium, headless."""

import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.server import PATIENCE

expect.set_options(timeout=PATIENCE * 1000)


@contextmanager
def chromium():
    path = shutil.which("chromium")
    assert path, "chromium is not installed: run `make system`."
    offline = [
        "--disable-background-networking",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=offline)


def start_session(page, server, prompt, cli="codex"):
    """Through the console. Returns the session's id."""
    visit(page, server, "sessions/new")
    page.get_by_label(re.compile("^Agent")).select_option(cli)
    send(page, prompt)
    page.wait_for_url(re.compile("/sess_"))
    return page.url.rpartition("/")[2]


def visit(page, server, link):
    page.goto(f"{server.url}/console#/{link}")


def press(place, name):
    """A button or a link."""
    named = {"name": name, "exact": True}
    place.get_by_role("button", **named).or_(place.get_by_role("link", **named)).click()


def fill_in(page, verb="Save", **fields):
    """The form in the open dialog."""
    for name, text in fields.items():
        page.locator(f"dialog [name={name}]").fill(text)
    press(page.get_by_role("dialog"), verb)


def send(page, text):
    page.get_by_label("Message").fill(text)
    page.get_by_label("Message").press("Enter")


def give_token(page, token):
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Continue").click()
