"""One HTTP request from a sandbox to a host, and its answer."""

import asyncio
import zlib
from collections.abc import Iterator
from typing import Any

import h11

from agent_sandbox.runtime.domain.config import MIB
from agent_sandbox.runtime.net.proxy.dialer import Route, unreachable
from agent_sandbox.runtime.net.proxy.messages import Headers, Peer, end_to_end, header, without
from agent_sandbox.runtime.net.proxy.streams import BROKEN, pass_on, peek, running, tunnel
from agent_sandbox.runtime.net.proxy.swapping import Mask, Swap
from agent_sandbox.runtime.net.proxy.targets import PORTS, ProxyError, Url

_LARGE_BYTES = 4 * MIB
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


def outgoing(request: h11.Request, url: Url, swap: Swap | None, via: Route | None) -> h11.Request:
    """The request as the host gets it, or the operator's proxy if it goes `via` that."""
    # Never the agent's own Host, which could lead a secret to another site at the same address.
    authority = str(url.target).removesuffix(f":{PORTS[url.scheme]}").encode()
    path, headers = url.path.encode(), without(end_to_end(request), b"host")
    if swap:
        path, headers = swap.path(path), swap.headers(headers)
    if protocol := header(request, b"upgrade"):
        if not (swap and swap.used):
            headers += [(b"Connection", b"Upgrade"), (b"Upgrade", protocol)]
        elif protocol.lower() == b"websocket":
            message = f"A WebSocket to {url.target} cannot carry a credential."
            raise ProxyError(501, message, "bad_request")
    if via:
        path, headers = b"http://" + authority + path, headers + via.proxy_headers
    try:
        headers.insert(0, (b"Host", authority))
        return h11.Request(method=request.method, target=path, headers=headers)
    except h11.LocalProtocolError:  # its text would quote the secret
        raise ProxyError(400, "The credential does not fit in a header.", "bad_request") from None


class Exchange:
    def __init__(self, client: Peer, host: Peer, url: Url, swap: Swap | None) -> None:
        self._client = client
        self._host = host
        self._target = url.target
        self._swap = swap
        self._mask = Mask(swap.echoes) if swap and swap.echoes else None

    async def run(self, request: h11.Request) -> None:
        """A host may answer before it has read the request's body, so both flow at once."""
        async with running(self._download(request), self._upload(request)) as (download, upload):
            await asyncio.wait([download, upload], return_when=asyncio.FIRST_COMPLETED)
            if not download.done():
                upload.result()
            await download
        if self._client.http.our_state is h11.SWITCHED_PROTOCOL:
            await tunnel(self._client.detach(), self._host.detach())

    async def _upload(self, request: h11.Request) -> None:
        """Raises if the client leaves, so that a silent host does not keep the connection."""
        event: h11.Event = request
        while True:
            try:
                await self._host.send(event)
            except (*BROKEN, h11.LocalProtocolError):
                return  # its answer, or the lack of one, says why
            if isinstance(event, h11.EndOfMessage):
                break
            event = await self._client.receive()
        await peek(self._client.stream)
        if not self._client.stream.buffer:
            raise ConnectionResetError

    async def _download(self, request: h11.Request) -> None:
        while isinstance(answer := await self._from_host(), h11.InformationalResponse):
            if self._client.http.their_http_version != b"1.0":
                headers = self._masked(answer.headers.raw_items())
                status = answer.status_code
                await self._client.send(
                    h11.InformationalResponse(status_code=status, headers=headers)
                )
            if answer.status_code == 101:
                return
        if self._swap and self._mask:
            await self._download_masked(request, answer, self._mask, self._swap)
        elif (length := _body_length(request, answer)) > _LARGE_BYTES:
            await self._download_large(answer, length)
        else:
            await self._send_head(answer, end_to_end(answer), answer.reason)
            while isinstance(event := await self._from_host(), h11.Data):
                await self._client.send(event)
            await self._client.send(h11.EndOfMessage())

    async def _download_large(self, answer: h11.Response, length: int) -> None:
        """Past h11, whose copies would double the cost. The connections then cannot be reused."""
        headers = [*end_to_end(answer), (b"Connection", b"close")]
        await self._send_head(answer, headers, answer.reason)
        if await pass_on(self._host.detach(), self._client.stream, length) < length:
            raise ConnectionResetError

    async def _download_masked(
        self, request: h11.Request, answer: h11.Response, for_head: Mask, swap: Swap
    ) -> None:
        headers, inflater = self._masked(end_to_end(answer)), None
        if request.method != b"HEAD":
            headers = without(headers, b"content-length", b"content-encoding")
            match header(answer, b"content-encoding").lower():
                case b"gzip" | b"deflate":
                    inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
                case b"" | b"identity":
                    pass
                case _:
                    raise unreachable(
                        self._target, "its answer has an encoding that was not asked for"
                    )
        await self._send_head(answer, headers, for_head.whole(answer.reason))
        mask = Mask(swap.echoes_in_body(answer))
        while isinstance(event := await self._from_host(), h11.Data):
            for piece in _inflated(inflater, event.data) if inflater else [event.data]:
                await self._send_data(mask.feed(piece))
        await self._send_data(mask.flush())
        await self._client.send(h11.EndOfMessage())

    async def _from_host(self) -> Any:
        try:
            event = await self._host.receive()
        except (*BROKEN, h11.RemoteProtocolError):
            raise unreachable(self._target, "it broke off its answer") from None
        if isinstance(event, h11.ConnectionClosed):
            raise unreachable(self._target, "it closed the connection")
        return event

    def _masked(self, headers: Headers) -> Headers:
        mask = self._mask
        return [(mask.whole(n), mask.whole(value)) for n, value in headers] if mask else headers

    async def _send_head(self, answer: h11.Response, headers: Headers, reason: bytes) -> None:
        status = answer.status_code
        await self._client.send(h11.Response(status_code=status, headers=headers, reason=reason))

    async def _send_data(self, data: bytes) -> None:
        if data:
            await self._client.send(h11.Data(data))


def _body_length(request: h11.Request, answer: h11.Response) -> int:
    """Zero if it is not known."""
    bodiless = request.method == b"HEAD" or answer.status_code in (204, 304)
    if bodiless or header(answer, b"transfer-encoding"):
        return 0
    return int(header(answer, b"content-length") or 0)


def _inflated(inflater: "zlib._Decompress", data: bytes) -> Iterator[bytes]:
    """In bounded pieces, since a little data can stand for a great deal."""
    while piece := inflater.decompress(data, MIB):
        yield piece
        data = inflater.unconsumed_tail
