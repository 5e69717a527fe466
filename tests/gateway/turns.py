"""Short ways to say what the gateway's tests expect of a turn."""

from contextlib import suppress

import psutil

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAIAAACQd1PeAAAADElEQVR4nGP4z8AAAAMBAQDJ/pLvAAAAAElFTkSuQmCC"


def failure(session, prompt="Hello."):
    """Run a turn that must fail and leave the session idle, and return its error."""
    session.send(prompt)
    turn = session.turns()[-1]
    assert (turn.status, session.get().status) == ("failed", "idle")
    return turn.error


def mcp_tool(url, headers=None, **fields):
    transport = {"type": "http", "server_url": url, "headers": headers}
    return {"type": "mcp", "server_label": "desk", "transport": transport, **fields}


def files_holding(server, secret):
    """Among all that the server and its CLIs wrote, the log included."""
    files = [path for path in server.root.rglob("*") if path.is_file()]
    assert any(path.suffix == ".jsonl" for path in files), "no CLI has saved a conversation"
    return [path for path in files if secret.encode() in path.read_bytes()]


def descendants(server):
    """The arguments and the environment of each process under the server, oldest first."""
    found = []
    for child in psutil.Process(server.process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            found.append((child.create_time(), child.cmdline(), child.environ()))
    return [entry[1:] for entry in sorted(found, key=lambda entry: entry[0])]


def processes_holding(server, secret):
    texts = [" ".join([*arguments, *env.values()]) for arguments, env in descendants(server)]
    assert any("codex" in text or "qwen" in text for text in texts), "no CLI is running"
    return [text for text in texts if secret in text]
