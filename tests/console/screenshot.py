"""Takes docs/console.png again: `.venv/bin/python -m tests.console.screenshot`."""

import tempfile
from pathlib import Path

from playwright.sync_api import expect

from tests.console.browser import chromium
from tests.support.model import Run, Say, ScriptedModel, Think, Write
from tests.support.server import REPOSITORY, Server
from tests.support.sessions import Session

EARLIER = {
    "Summarise last week's error logs": "codex",
    "Convert the CSV exports to Parquet": "qwen-code",
    "Why is the nightly build slow?": "codex",
}
CHECK = """from slug import slugify

assert slugify("Hello, World!") == "hello-world"
assert slugify("  Two  spaces ") == "two-spaces"
print("2 checks passed")
"""
SLUG = """import re

def slugify(title):
    return re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")
"""
STEPS = (
    Think("Run the check first, to see what it needs."),
    Run("python3 check.py 2>&1 | tail -1"),
    Write("slug.py", SLUG),
    Run("python3 check.py"),
    Say("The slug module was missing. I wrote it, and both checks now pass."),
)


def stage(page, server, model):
    for prompt, cli in EARLIER.items():
        Session(server, cli).ask(prompt)
    (server.workspace / "check.py").write_text(CHECK)
    prompt = model.script(*STEPS, text="Make check.py pass.")
    session = Session(server, environment={"type": "self_hosted"})
    session.ask(prompt)
    page.goto(f"{server.url}/console#{session.id}")
    expect(page.get_by_title("Download")).to_be_visible()
    expect(page.get_by_text(prompt)).to_have_count(2)
    # The tag tells the scripted model which script to play, and means nothing to a reader.
    page.get_by_text(prompt).evaluate_all(
        "nodes => nodes.forEach(node => node.textContent = node.textContent.split(' [script')[0])"
    )


def main():
    with (
        tempfile.TemporaryDirectory() as root,
        ScriptedModel() as model,
        Server(Path(root), model.url) as server,
        chromium() as browser,
    ):
        page = browser.new_page(viewport={"width": 1120, "height": 630}, device_scale_factor=1.5)
        stage(page, server, model)
        page.screenshot(path=REPOSITORY / "docs" / "console.png")


if __name__ == "__main__":
    main()
