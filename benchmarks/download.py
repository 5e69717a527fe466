"""A download by `curl` in a sandbox, through its proxy, beside the same outside any sandbox."""

import asyncio
import re
import socket
from collections.abc import AsyncIterator
from functools import partial

from benchmarks.figures import Figure, medians
from benchmarks.rig import Rig
from tests.network.shells import Shell
from tests.network.sites import OPEN, OPEN_RANGE, Site
from tests.support.loopback import JsonHandler
from tests.support.model import ScriptedModel
from tests.support.server import EVERYTHING

_PIECE = bytes(1_000_000)
_CURL = "curl --silent --fail --output /dev/null --write-out '%{size_download} in %{time_total}'"


class _Zeros(JsonHandler):
    def do_GET(self) -> None:
        pieces = int(self.path[1:])
        self.send_response(200)
        self.send_header("Content-Length", str(pieces * len(_PIECE)))
        self.end_headers()
        for _ in range(pieces):
            self.wfile.write(_PIECE)


async def download(rig: Rig) -> AsyncIterator[Figure]:
    def seconds(printed: str) -> float:
        size, taken = re.search(r"(\d+) in ([\d.]+)", printed).groups()
        if int(size) != megabytes * len(_PIECE):
            raise RuntimeError(f"The download was cut short: {printed}")
        return float(taken)

    async def direct() -> float:
        command = f"{_CURL} --noproxy {OPEN} {url}"
        process = await asyncio.create_subprocess_shell(command, stdout=asyncio.subprocess.PIPE)
        return seconds((await process.communicate())[0].decode())

    async def proxied(options: str) -> float:
        return seconds(shell.run(f"{_CURL} {options} {url}"))

    megabytes = rig.count(200)
    with ScriptedModel() as model, Site(handler=_Zeros) as site:
        # As on the proxy's own listener. BBR would slow the baseline, and so flatter the proxy.
        site.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, b"reno")
        url = f"http://{OPEN}:{site.server_port}/{megabytes}"
        settings = {"OPENAI_BASE_URL": model.url, "ABX_AGENTS_ALLOW_HOSTS": OPEN_RANGE}
        with rig.server(**EVERYTHING, **settings) as server:
            shell = Shell(server, model)
            # A tunnel is what HTTPS takes. With TLS in it, the cipher would hide the proxy's cost.
            sides = partial(proxied, "--proxytunnel"), partial(proxied, ""), direct
            *ours, baseline = await medians(*sides, rounds=rig.count(9))
    for way, taken in zip(("in a tunnel", "as plain HTTP"), ours, strict=True):
        measure = f"A {megabytes} MB download through the sandbox's proxy {way}, over direct"
        yield Figure(measure, taken, baseline, 2)
