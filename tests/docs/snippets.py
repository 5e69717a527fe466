"""The code blocks of a page, and a shell to run them in."""

import re
import subprocess

from tests.support.server import REPOSITORY


def snippets(page, language, server=None):
    text = (REPOSITORY / page).read_text()
    if server:
        text = text.replace("http://127.0.0.1:9000", server.url)
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def run_script(script, cwd, env, status=0):
    done = subprocess.run(
        ["sh", "-ec", script], env=env, cwd=cwd, capture_output=True, text=True, timeout=120
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout
