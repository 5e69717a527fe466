"""The ASGI application: connexion binds each operation of the spec to its route and handler."""

# mypy: disable-error-code="import-untyped"

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NoReturn

from starlette.types import Receive, Scope, Send

from agent_sandbox import handlers
from agent_sandbox.handlers.call import Json
from agent_sandbox.runtime.domain.errors import ConfigError, NotFound
from agent_sandbox.server import pages
from agent_sandbox.server.access import Gate
from agent_sandbox.server.document import Inliner, operations
from agent_sandbox.server.errors import HttpError
from agent_sandbox.server.exchange import Exchange
from agent_sandbox.server.imports import left_out
from agent_sandbox.server.operation import Operation
from agent_sandbox.server.system import System
from agent_sandbox.server.traffic import Traffic

# connexion 3.4 would load three HTTP clients, Jinja and Werkzeug: 15 MB, and a fifth of the start.
with left_out("httpx", "jinja2", "requests", "starlette.testclient", "werkzeug", "werkzeug.local"):
    from connexion.middleware.routing import RoutingAPI
    from connexion.operations import AbstractOperation
    from connexion.resolver import Resolver
    from connexion.spec import Specification


class App(RoutingAPI):  # type: ignore[misc]
    """Raises `ConfigError` unless each operation has exactly one handler."""

    def __init__(self, document: Json, traffic: Traffic) -> None:
        self._traffic = traffic
        self._inline = Inliner(document)
        self._declared = {entry[2]["operationId"]: entry for entry in operations(document)}
        self._gates = {
            (path, method): Gate(declared, document, traffic.settings)
            for path, method, declared in self._declared.values()
        }
        self._unknown_route = document["x-unknown-route"]
        self._resources: dict[str, Resource] = {}
        self._operations: list[Operation] = []
        system = System(document, self._operations, traffic)
        self._handlers = _coroutines_by_name([*_handler_modules(), pages, system])
        self._inside = Gate({"operationId": "unknown"}, document, traffic.settings)
        self._outside = Gate({"operationId": "unknown", "security": []}, document, traffic.settings)
        super().__init__(
            Specification.from_dict(_skeleton(document)),
            next_app=self._unknown,
            resolver=Resolver(self._handler_named),
        )
        self.router.redirect_slashes = False
        self.router.default = self._unknown

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Routed while still encoded, so that `%2F` in a model's id is not taken for a slash.
        scope["path"] = scope["raw_path"].decode("latin-1")
        if scope["type"] == "http":
            await self.router(scope, receive, send)
        else:
            # A socket's path has no parameters, and the router matches plain requests only.
            target = self._resources.get(scope["path"], self._unknown)
            await target({**scope, "method": "GET", "path_params": {}}, receive, send)

    def _handler_named(self, name: str) -> Any:
        match list(self._handlers.get(name, ())):
            case [handler]:
                return handler
            case []:
                raise ConfigError(f"The operation {name} has no handler.")
            case several:
                modules = " and ".join(sorted(handler.__module__ for handler in several))
                raise ConfigError(
                    f"The operation {name} has more than one handler, in {modules}. Keep one."
                )

    def make_operation(self, resolved: AbstractOperation) -> Operation:
        path, method, declared = self._declared[resolved.operation_id]
        upgrades = "x-websocket" in declared
        socket = self._handler_named(f"{resolved.operation_id}_socket") if upgrades else None
        handler, gates = resolved.function, self._gates
        return Operation(
            path, method, declared, handler, socket, gates, self._inline, self._traffic
        )

    def _add_operation_internal(
        self, method: str, path: str, operation: Operation, name: str | None = None
    ) -> None:
        if path not in self._resources:
            self._resources[path] = Resource(self._traffic, self._outside)
            self.router.add_route(path, self._resources[path])
        self._resources[path].operations[operation.method] = operation
        self._operations.append(operation)

    async def _unknown(self, scope: Scope, receive: Receive, send: Send) -> None:
        inside = f"{scope['path']}/".startswith("/v1/")
        gate = self._inside if inside else self._outside

        async def refuse(exchange: Exchange) -> NoReturn:
            if not inside:
                raise NotFound("not_found", "There is nothing at this path. The API is under /v1.")
            rule = self._unknown_route
            raise gate.obstacle(exchange.identity) or NotFound(rule["code"], rule["message"])

        exchange = Exchange(scope, receive, send, self._traffic.budget)
        await self._traffic.conduct(exchange, gate, refuse)


class Resource:
    """One route for all the methods of a path. With a route for each, a wrong method would fall
    through to a sibling: `DELETE /v1/agents/sessions` would delete the agent "sessions"."""

    def __init__(self, traffic: Traffic, stranger: Gate) -> None:
        self.operations: dict[str, Operation] = {}
        self._traffic = traffic
        self._stranger = stranger

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        exchange = Exchange(scope, receive, send, self._traffic.budget)
        if operation := self.operations.get(scope["method"]):
            await self._traffic.conduct(exchange, operation.gate, operation.answer)
        else:
            await self._traffic.conduct(exchange, self._stranger, self._refuse_method)

    async def _refuse_method(self, _: Exchange) -> NoReturn:
        allowed = ", ".join(self.operations)
        message = f"This path takes only {allowed}."
        raise HttpError(405, "method_not_allowed", message, headers={"allow": allowed})


def _handler_modules() -> Iterator[object]:
    for module in pkgutil.walk_packages(handlers.__path__, f"{handlers.__name__}."):
        yield importlib.import_module(module.name)


def _coroutines_by_name(sources: Iterable[object]) -> dict[str, set[Callable[..., Any]]]:
    """Sets, so that a function which another module imports counts once."""
    found: dict[str, set[Callable[..., Any]]] = {}
    for source in sources:
        # Statically, or a property that is costly, such as the spec as YAML, would be computed.
        for name, _ in inspect.getmembers_static(source, inspect.iscoroutinefunction):
            found.setdefault(name, set()).add(getattr(source, name))
    return found


def _skeleton(document: Json) -> Json:
    """What routing needs, as OpenAPI 3.0: connexion does not read 3.1."""
    paths: Json = {}
    for path, method, operation in operations(document):
        paths.setdefault(path, {})[method.lower()] = {
            "operationId": operation["operationId"],
            "responses": {"default": {"description": ""}},
        }
    # Routes are tried in turn, so a fixed segment goes before a parameter. Otherwise the spec's
    # order holds, which has the busiest routes first.
    seen = [part for path in paths for part in path.split("/")]
    order = sorted(paths, key=lambda path: [("{" in p, seen.index(p)) for p in path.split("/")])
    return {
        "openapi": "3.0.3",
        "info": {"title": "", "version": ""},
        "paths": {path: paths[path] for path in order},
    }
