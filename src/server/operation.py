"""The one layer between a route and its handler: access policy, validation, call, reply."""

from collections.abc import Mapping
from contextlib import nullcontext
from urllib.parse import unquote

from agent_sandbox.handlers.call import Call, Handler, Json, JsonReply, Stream
from agent_sandbox.handlers.socket import SocketHandler
from agent_sandbox.runtime.domain.errors import Unavailable
from agent_sandbox.server import bodies
from agent_sandbox.server.access import Gate
from agent_sandbox.server.budget import Claim
from agent_sandbox.server.document import Inliner, followed
from agent_sandbox.server.exchange import Exchange
from agent_sandbox.server.parameters import Parameters
from agent_sandbox.server.schemas import Schema
from agent_sandbox.server.sockets import BinaryConnection, Connection
from agent_sandbox.server.traffic import Traffic


class Operation:
    def __init__(
        self,
        path: str,
        method: str,
        declared: Json,
        handler: Handler,
        socket_handler: SocketHandler | None,
        gates: Mapping[tuple[str, str], Gate],
        inline: Inliner,
        traffic: Traffic,
    ) -> None:
        self.path = path
        self.method = method
        self.gate = gates[path, method]
        has_events = "client" in declared.get("x-websocket", {})
        # A socket's event does the work of a POST to its path, so it passes that gate too.
        self._event_gates = (self.gate, gates[path, "POST"]) if has_events else ()
        self._handler = handler
        self._socket_handler = socket_handler
        self._traffic = traffic
        self._parameters = Parameters(inline(declared["parameters"]))
        self._body = bodies.Body(inline(declared.get("requestBody")), traffic.settings.http)
        self._client_event = Schema(inline(declared.get("x-websocket", {}).get("client", {})))
        success = followed(declared["responses"].get("200", {}), inline.document)
        self._always_streams = list(success.get("content", ())) == ["text/event-stream"]
        # Where no request can succeed, the handler's reason beats a fault in the request.
        self._can_succeed = min(declared["responses"]) < "400"

    async def answer(self, exchange: Exchange) -> None:
        identity, admissions = exchange.identity, self._traffic.admissions
        await self.gate.admit(identity, admissions)
        with await self.gate.slot(identity, admissions), Claim(exchange.budget) as claim:
            call = await self._call(exchange, claim)
            if not exchange.only_reads:
                self._traffic.check_can_run(self.gate.endpoint, call.body)
            streams = call.body.get("stream") or call.query.get("stream") or self._always_streams
            if streams and exchange.only_reads:
                exchange.budget.require_room()
            # The slot comes first: a turn must not start for a stream that is then refused.
            with self._traffic.stream_slot() if streams or exchange.is_upgrade else nullcontext():
                if not (exchange.is_upgrade and self._socket_handler):
                    await self._reply(exchange, call)
                elif self._event_gates:
                    connection = Connection(
                        exchange, self._event_gates, self._client_event, self._traffic
                    )
                    await connection.serve(call, self._socket_handler)
                else:
                    await BinaryConnection(exchange).serve(call, self._socket_handler)

    async def _call(self, exchange: Exchange, claim: Claim) -> Call:
        headers = exchange.headers
        path = {name: unquote(text) for name, text in exchange.scope["path_params"].items()}
        data: bodies.Data = b""
        if self.method != "GET":
            data = await bodies.read(exchange, self.gate.rule.max_request_bytes, claim)
        query, body = {}, {}
        if self._can_succeed:
            self._parameters.check(path, headers)
            query = self._parameters.query(exchange.scope["query_string"])
            body = await self._body.parse(data, headers.get("content-type", ""))
        return Call(
            runtime=self._traffic.runtime,
            owner=exchange.identity.id,
            path=path,
            query=query,
            headers=headers,
            body=body,
            has_left=exchange.has_left,
            size=len(data),
            count_bytes=claim.add,
        )

    async def _reply(self, exchange: Exchange, call: Call) -> None:
        reply, traffic = None, self._traffic
        async with traffic.watch(exchange):
            reply = await self._handler(call)
            if isinstance(reply, Stream):
                await exchange.stream(reply, traffic.settings.http.keepalive, traffic.synced)
        if isinstance(reply, Stream) and exchange.status:
            await exchange.end_stream()
            return
        if reply is None or isinstance(reply, Stream):
            raise Unavailable("agents.shutting_down", "The server is shutting down.")
        if not exchange.only_reads:
            await traffic.synced()
        if isinstance(reply, dict):
            await exchange.reply(reply)
        elif isinstance(reply, JsonReply):
            await exchange.reply(reply.body, headers=reply.headers)
        else:
            await exchange.respond(reply)
