"""The system's Chromium, headless."""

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
    page.goto(f"{server.url}/console")
    page.get_by_label("CLI").select_option(cli)
    send(page, prompt)
    page.wait_for_url("**#sess_*")
    return page.url.partition("#")[2]


def send(page, text):
    page.get_by_label("Message").fill(text)
    page.get_by_label("Message").press("Enter")


def give_token(page, token):
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Continue").click()
