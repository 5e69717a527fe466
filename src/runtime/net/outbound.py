"""The outbound HTTP client. It pools connections, obeys proxy variables, follows no redirect."""

import asyncio
import socket
from collections.abc import Mapping
from ipaddress import ip_address
from typing import Any, Self
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import aiohttp
from yarl import URL

from agent_sandbox.runtime.net.addresses import public_socket

CONNECT_SECONDS = 10.0

# A model may think for a long time. The turn's deadline is what ends the wait.
PATIENT = aiohttp.ClientTimeout(total=None, connect=CONNECT_SECONDS)


class Proxies:
    """The operator's proxy variables."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._proxies = {
            scheme: value
            for scheme in ("http", "https", "all", "no")
            if (value := environ.get(f"{scheme}_proxy") or environ.get(f"{scheme.upper()}_PROXY"))
        }

    def for_url(self, url: URL) -> str | None:
        proxy = self._proxies.get(url.scheme) or self._proxies.get("all")
        if not proxy or _is_loopback(url.host or ""):
            return None
        if proxy_bypass_environment(f"{url.raw_host}:{url.port}", self._proxies):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"


class Outbound:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self._proxies = Proxies(environ)

    async def __aenter__(self) -> Self:
        self._anywhere = _session()
        self._public = _session(socket_factory=public_socket)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._anywhere.close()
        await self._public.close()

    async def send(
        self,
        method: str,
        url: URL,
        headers: Mapping[str, str],
        body: bytes | None,
        *,
        timeout: aiohttp.ClientTimeout = PATIENT,
        public_only: bool = False,
    ) -> aiohttp.ClientResponse:
        """Return as soon as the headers are in. The caller releases the response."""
        proxy = self._proxies.for_url(url)
        if proxy and public_only:
            await _require_public(url)
        session = self._public if public_only and not proxy else self._anywhere
        return await session.request(
            method,
            url,
            headers=headers,
            data=body,
            proxy=proxy,
            timeout=timeout,
            allow_redirects=False,
        )


def _session(**connector: Any) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=60, **connector),
        # Sessions of different owners share these connections, and must not share cookies.
        cookie_jar=aiohttp.DummyCookieJar(),
        # A compressor would hold deltas back.
        headers={"Accept-Encoding": "identity"},
    )


def _is_loopback(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return f".{host}".endswith(".localhost")
    return address.is_loopback or address.is_unspecified


async def _require_public(url: URL) -> None:
    """Check the target's addresses in advance, because the connector sees only the proxy's."""
    loop = asyncio.get_running_loop()
    for target in await loop.getaddrinfo(url.raw_host, url.port, type=socket.SOCK_STREAM):
        public_socket(target).close()
