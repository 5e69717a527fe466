"""Takes docs/console.png again: `.venv/bin/python -m tests.console.screenshot`."""

import tempfile
from pathlib import Path

from playwright.sync_api import expect

from tests.console.browser import chromium, visit
from tests.console.staging import stage
from tests.support.model import ScriptedModel
from tests.support.server import EVERYTHING, REPOSITORY, Server

# The tag tells the scripted model which script to play, and means nothing to a reader.
WITHOUT_TAGS = (
    "nodes => nodes.forEach(node => node.textContent = node.textContent.split(' [script')[0])"
)


def main():
    with (
        tempfile.TemporaryDirectory() as root,
        ScriptedModel() as model,
        Server(Path(root), model.url, **EVERYTHING) as server,
        chromium() as browser,
    ):
        page = browser.new_page(viewport={"width": 1200, "height": 770}, device_scale_factor=1.5)
        visit(page, server, f"sessions/{stage(server, model).id}")
        expect(page.get_by_role("link", name="slug.py")).to_be_visible()
        expect(page.locator(".rows > a")).to_have_count(6)
        page.get_by_text("[script").evaluate_all(WITHOUT_TAGS)
        page.screenshot(path=REPOSITORY / "docs" / "console.png", animations="disabled")


if __name__ == "__main__":
    main()
