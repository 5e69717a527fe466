"""A day's work on a server, for the console's picture."""

from tests.support.model import Fail, Function, Gate, Run, Say, Think, Tokens
from tests.support.sessions import Session

REFUND = {
    "type": "function",
    "name": "refund",
    "description": "Refund an order.",
    "parameters": {"type": "object"},
}
SLUG = """import re

def slugify(title):
    return re.sub(r"[^a-z0-9]", "-", title.lower())
"""
CHECK = """from slug import slugify

assert slugify("Hello, World!") == "hello-world", slugify("Hello, World!")
print("\\033[32m1 check passed\\033[0m")
"""
PATCH = """apply_patch <<'PATCH'
*** Begin Patch
*** Update File: slug.py
@@
 def slugify(title):
-    return re.sub(r"[^a-z0-9]", "-", title.lower())
+    return re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-")
*** End Patch
PATCH"""
ANSWER = """The check passes now. `slugify` had **two faults**:

1. Each character became a dash of its own, so a comma and a space gave `--`.
2. A dash at either end was kept.
"""


def stage(server, model):
    """Gives the session that mends a file."""

    def start(text, *steps, cli="codex", **options):
        session = Session(server, cli, **options)
        session.send(model.script(*steps, text=text))
        return session

    start("Summarise last week's error logs", Say("Three causes.")).events()
    start("Convert the CSV exports to Parquet", Say("Done."), cli="qwen-code").events()
    start("Translate the release notes", Fail(404, "That model is retired.")).events()
    support = {"name": "Support", "tools": [REFUND]}
    refund = start("Refund order 1042", Function("refund", {"order": 1042}), agent=support)
    refund.until("requires_action")
    start("Why is the nightly build slow?", Gate()).until("turn.in_progress")

    (server.workspace / "slug.py").write_text(SLUG)
    (server.workspace / "check.py").write_text(CHECK)
    steps = (
        *(Think("Run the check first, to see how it fails."), Tokens(5200, 90, reasoning=40)),
        *(Run("python3 -B check.py 2>&1 | tail -1"), Tokens(5400, 130, cached=5100), Run(PATCH)),
        *(Run("python3 -B check.py"), Say(ANSWER)),
    )
    session = start("Make check.py pass", *steps, environment={"type": "self_hosted"})
    session.events()
    return session
