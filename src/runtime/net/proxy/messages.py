"""HTTP/1.1 messages on a stream. h11 parses and frames them."""

from collections.abc import Iterable
from typing import Any, cast

import h11
from anyio.abc import ByteStream

from agent_sandbox.runtime.net.proxy.streams import Stream, read

Headers = list[tuple[bytes, bytes]]

MAX_HEAD_BYTES = 64 * 1024
_HOP_BY_HOP = {
    *(b"connection", b"keep-alive", b"te", b"transfer-encoding", b"upgrade"),
    *(b"proxy-authenticate", b"proxy-authorization", b"proxy-connection"),
}


class Peer:
    """The other end of a stream. `role` is ours."""

    def __init__(self, stream: Stream, role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.stream = stream
        self.http = h11.Connection(role, MAX_HEAD_BYTES)

    async def receive(self) -> Any:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await read(self.stream))
        return event

    async def send(self, event: h11.Event) -> None:
        if data := self.http.send(event):
            await self.stream.send(data)

    def next_message(self) -> bool:
        """Make ready for another request, if the connection can carry one."""
        if reusable := self.http.our_state is self.http.their_state is h11.DONE:
            self.http.start_next_cycle()
        return reusable

    def detach(self) -> Stream:
        """The stream, for another protocol, with what was read beyond the last message."""
        stream = Stream(cast(ByteStream, self.stream.receive_stream))
        stream.feed_data(self.http.trailing_data[0] + self.stream.buffer)
        return stream


def header(message: h11.Request | h11.Response, name: bytes) -> bytes:
    return b",".join(value for each, value in message.headers if each == name)


def without(headers: Iterable[tuple[bytes, bytes]], *names: bytes) -> Headers:
    return [(name, value) for name, value in headers if name.lower() not in names]


def end_to_end(message: h11.Request | h11.Response) -> Headers:
    """The headers that go on to the next hop. The body's framing stays as h11 read it."""
    named = {name.strip() for name in header(message, b"connection").lower().split(b",")}
    headers = without(message.headers.raw_items(), *_HOP_BY_HOP, *(named - {b"content-length"}))
    if header(message, b"transfer-encoding"):
        return [*without(headers, b"content-length"), (b"Transfer-Encoding", b"chunked")]
    return headers
