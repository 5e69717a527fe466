"""The system's Firefox, headless. Playwright drives only its own build, so this speaks BiDi."""

import itertools
import json
import os
import shutil
import subprocess
from contextlib import contextmanager

from websockets.sync.client import connect

from tests.support.server import PATIENCE, eventually

PREFERENCES = {
    "network.dns.disabled": True,  # so that it reaches nothing but the address that it is given
    "network.proxy.type": 0,
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
}
WAIT = """async (selector, text) => {
    const has = (node) => node.textContent.includes(text);
    for (let tries = 0; tries < 600; tries++) {
        const node = [...document.querySelectorAll(selector)].find(has);
        if (node) return node;
        await new Promise((wake) => setTimeout(wake, 50));
    }
    return document.body.innerText;
}"""
ENTER = "\ue007"


@contextmanager
def firefox(profile):
    path = shutil.which("firefox-esr") or shutil.which("firefox")
    assert path, "firefox-esr is not installed: run `make system`."
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    announcement = profile / "WebDriverBiDiServer.json"
    process = subprocess.Popen(
        [path, "--headless", "--profile", profile, "--remote-debugging-port=0"],
        env={"PATH": os.defpath, "HOME": str(profile)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        written = eventually(lambda: announcement.exists() and announcement.read_text(), "Firefox")
        address = f"ws://127.0.0.1:{json.loads(written)['ws_port']}/session"
        with connect(address, proxy=None, max_size=None, open_timeout=PATIENCE) as socket:
            yield Tab(socket)
    finally:
        process.terminate()
        process.wait(PATIENCE)


class Tab:
    def __init__(self, socket):
        self.errors = []
        self._socket = socket
        self._ids = itertools.count()
        self.command("session.new", capabilities={})
        self.command("session.subscribe", events=["log.entryAdded"])
        self.context = self.command("browsingContext.getTree")["contexts"][0]["context"]

    def command(self, method, **params):
        id = next(self._ids)
        self._socket.send(json.dumps({"id": id, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(PATIENCE))).get("id") != id:
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def goto(self, url):
        self.command("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def find(self, selector, text=""):
        """Waits for an element that holds the text."""
        found = self.command(
            "script.callFunction",
            functionDeclaration=WAIT,
            arguments=[{"type": "string", "value": each} for each in (selector, text)],
            target={"context": self.context},
            awaitPromise=True,
        )
        assert "sharedId" in found["result"], (selector, text, found["result"], self.errors)
        return {"sharedId": found["result"]["sharedId"]}

    def click(self, selector, text=""):
        origin = {"type": "element", "element": self.find(selector, text)}
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": origin}
        presses = [{"type": each, "button": 0} for each in ("pointerDown", "pointerUp")]
        self._act("pointer", [move, *presses])

    def type(self, text):
        self._act("key", [{"type": t, "value": key} for key in text for t in ("keyDown", "keyUp")])

    def _act(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self.command("input.performActions", context=self.context, actions=[source])
