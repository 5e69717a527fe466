"""The handlers that speak of the server itself."""

import asyncio
from collections.abc import Sequence
from functools import cached_property

import yaml
from starlette.responses import Response

from agent_sandbox.handlers.call import Call, Json
from agent_sandbox.handlers.computing import compute
from agent_sandbox.handlers.wire import marked
from agent_sandbox.runtime.store.store import StorageError
from agent_sandbox.server.doctor import examine_running
from agent_sandbox.server.errors import shutting_down
from agent_sandbox.server.operation import Operation
from agent_sandbox.server.policy import GROUPS, Identity
from agent_sandbox.server.traffic import Traffic


class System:
    def __init__(self, document: Json, operations: Sequence[Operation], traffic: Traffic) -> None:
        self._document = document
        self._operations = operations
        self._traffic = traffic
        self._examination = asyncio.Lock()  # its CLIs are outside the limit on processes

    async def health(self, call: Call) -> Json:
        if self._traffic.is_draining:
            raise shutting_down()
        if not self._traffic.cluster.is_ready:
            raise StorageError("it is cut off from the database")
        return await self.health_live(call)

    async def health_live(self, call: Call) -> Json:
        return {"status": "ok"}

    async def capabilities(self, call: Call) -> Json:
        by_id = {operation.gate.endpoint: operation for operation in self._operations}
        identity = by_id["capabilities"].gate.identify(call.headers)
        settings = self._traffic.settings
        capabilities = {
            "object": "capabilities",
            "identity": identity.id,
            "scopes": identity.scopes,
            "features": sorted(settings.config.features),
            "groups": {group: group in settings.policy.open_groups for group in GROUPS},
            "endpoints": {id: _access(operation, identity) for id, operation in by_id.items()},
        }
        return marked(capabilities, "local_state")

    async def metrics(self, call: Call) -> Response:
        return await self._traffic.metrics.response()

    async def doctor(self, call: Call) -> Json:
        traffic = self._traffic
        async with self._examination:
            found = await examine_running(traffic.settings, traffic.assembly, call.query["probe"])
        findings = [
            {"subject": subject, "text": text, "level": level.value.lower()}
            for subject, text, level in found
        ]
        return marked({"object": "doctor", "findings": findings}, "local_state", "local_extension")

    async def openapi_json(self, call: Call) -> Json:
        return self._document

    async def openapi_yaml(self, call: Call) -> Response:
        text = await compute(lambda: self._yaml, is_large=True)
        return Response(text, media_type="application/yaml")

    @cached_property
    def _yaml(self) -> str:
        return yaml.dump(
            self._document, None, yaml.CSafeDumper, sort_keys=False, allow_unicode=True
        )


def _access(operation: Operation, identity: Identity) -> Json:
    rule, obstacle = operation.gate.rule, operation.gate.obstacle(identity)
    return {
        "method": operation.method,
        "path": operation.path,
        "allowed": obstacle is None,
        "reason": obstacle.code if obstacle else None,
        "scopes": rule.scopes,
        "limits": {
            "max_request_bytes": rule.max_request_bytes,
            "rate_per_minute": rule.rate_per_minute,
            "max_concurrency": rule.max_concurrency,
        },
    }
