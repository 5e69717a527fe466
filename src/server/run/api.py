"""The few calls that `run` makes to a server."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Self

import aiohttp

Json = dict[str, Any]

# A stream has a keep-alive line every 15 s, and is resumed if it has none.
_TIMEOUT = aiohttp.ClientTimeout(sock_connect=10, sock_read=60)


class RunError(Exception):
    """Why the turn cannot be run or watched. The message says what to do."""


class Unreachable(RunError):
    """The same call may work later."""


class Api:
    def __init__(self, url: str, token: str | None) -> None:
        self.url = url
        self._has_token = bool(token)
        headers = {"X-Access-Token": token} if token else {}
        self._http = aiohttp.ClientSession(headers=headers, timeout=_TIMEOUT)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.close()

    async def call(self, method: str, path: str, body: Json | None = None, **query: str) -> Json:
        async with self._request(method, path, json=body, params=query) as response:
            answer: Json = json.loads(await response.read() or "{}")
            return answer

    @asynccontextmanager
    async def events(self, path: str, after: str | None) -> AsyncIterator[AsyncIterator[Json]]:
        """Once it is entered, no later event can be missed."""
        async with self._request("GET", path, params={"after": after} if after else {}) as response:
            yield _events(response.content)

    @asynccontextmanager
    async def _request(
        self, method: str, path: str, **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            # A redirect would take the token to another host.
            request = self._http.request(method, self.url + path, allow_redirects=False, **options)
            async with request as response:
                await self._check(response)
                yield response
        except (TimeoutError, aiohttp.ClientError) as error:
            raise Unreachable(f"The server at {self.url} does not answer: {error}") from None

    async def _check(self, response: aiohttp.ClientResponse) -> None:
        kind = Unreachable if response.status in (429, 502, 503, 504) else RunError
        if "X-Agent-Sandbox-Local" not in response.headers:
            raise kind(f"{self.url} answers {response.status}, and is no Agent Sandbox server.")
        if response.status == 401:
            fault = "refuses the token in" if self._has_token else "needs a token. Put it in"
            raise RunError(f"The server at {self.url} {fault} ABX_SERVER_TOKEN.")
        if response.status >= 300:
            error = (await response.json())["error"]
            if error["code"] == "agents.workspace_refused":
                raise RunError(f"The server may not work in this directory. {error['message']}")
            raise kind(error["message"])


async def _events(content: aiohttp.StreamReader) -> AsyncIterator[Json]:
    """Each is one `data:` line, which may be longer than aiohttp's `readline` takes."""
    unended: list[bytes] = []
    async for chunk in content.iter_any():
        *lines, rest = chunk.split(b"\n")
        for end in lines:
            line, unended = b"".join([*unended, end]), []
            if line.startswith(b"data:"):
                yield json.loads(line[5:])
        unended.append(rest)
