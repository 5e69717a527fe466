"""The rules that the spec states, each with the request that its example describes."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from agent_sandbox.server.document import followed, operations

UNKNOWN_ID = "unknown"


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    definition: dict = field(repr=False)
    document: dict = field(repr=False)

    @property
    def id(self):
        return self.definition["operationId"]

    @property
    def path_names(self):
        return [part[1:-1] for part in self.path.split("/") if part.startswith("{")]

    @cached_property
    def example_body(self):
        body = followed(self.definition.get("requestBody", {}), self.document)
        return body.get("content", {}).get("application/json", {}).get("example")

    @property
    def example_query(self):
        parameters = (followed(one, self.document) for one in self.definition["parameters"])
        needed = (one for one in parameters if one["in"] == "query" and one.get("required"))
        return {one["name"]: one["example"] for one in needed}

    def request(self, example, fixture):
        """Arguments for `httpx2.Client.request`. `fixture(name)` gives the value of `$name`."""
        ids = {name: f"${name}" for name in self.path_names} | example.get("path", {})
        if example.get("unknown_id"):
            ids[self.path_names[-1]] = UNKNOWN_ID
        body = example.get("body", self.example_body)
        if "merge" in example:
            body = body | example["merge"]
        return {
            "method": self.method,
            "url": self.path.format(**_filled(ids, fixture)),
            "params": _filled(example.get("query", self.example_query), fixture),
            "headers": _filled(example.get("headers"), fixture),
            "json": _filled(body, fixture),
        }


@dataclass(frozen=True)
class Rule:
    operation: Operation
    definition: dict
    needs_state: bool

    def __str__(self):
        status, code, param = self.refusal
        return f"{self.operation.id}: {status} {code} at {param}"

    @property
    def lifted_by(self):
        return self.definition.get("lifted_by")

    @property
    def refusal(self):
        param = self.definition.get("param", self.definition["example"].get("param"))
        return self.definition.get("status", 400), self.definition["code"], param

    def applies(self, switches):
        needed = self.definition.get("only_with")
        return self.lifted_by not in switches and (needed is None or needed in switches)

    def send(self, http, fixture):
        return http.request(**self.operation.request(self.definition["example"], fixture))

    def breach(self, response):
        """How the answer to the example falls short of the rule, or `None`."""
        if refusal_in(response) != self.refusal:
            return f"{self} got {response.status_code} {response.text[:300]}"
        retry = "true" if response.status_code == 429 else "false"
        if response.headers.get("x-should-retry") != retry:
            return f"{self} lacks x-should-retry: {retry}"
        kind = {400: "invalid_request_error", 404: "not_found_error"}.get(response.status_code)
        if kind and response.json()["error"]["type"] != kind:
            return f"{self} is not of type {kind}"
        return None


def refusal_in(response):
    error = response.json()["error"] if response.is_error else {}
    return response.status_code, error.get("code"), error.get("param")


def operations_of(document):
    return {
        definition["operationId"]: Operation(method, path, definition, document)
        for path, method, definition in operations(document)
    }


def rules_of(document):
    by_id = operations_of(document)
    rules = [
        Rule(by_id[node["x-refusal"]["example"]["operation"]], node["x-refusal"], False)
        for node in objects_in(document)
        if "x-refusal" in node
    ]
    for operation in by_id.values():
        entries = operation.definition.get("x-rules", [])
        rules += [Rule(operation, followed(entry, document), True) for entry in entries]
    return rules


def gist(error):
    """`invalid_value` is the code of any schema mismatch too, so its field must agree."""
    generic = error["code"] == "invalid_value"
    return error["code"], (error.get("param") or "").rpartition(".")[2] if generic else None


def state_rules(document):
    """By operation, the gists of the refusals that a request which fits its schema may get."""
    found = defaultdict(set)
    for rule in rules_of(document):
        if rule.needs_state:
            found[rule.operation.id].add(gist(rule.definition))
    return found


def objects_in(node):
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for entry in node:
            yield from objects_in(entry)


def _filled(node, fixture):
    if isinstance(node, dict):
        return {key: _filled(value, fixture) for key, value in node.items()}
    if isinstance(node, list):
        return [_filled(entry, fixture) for entry in node]
    if isinstance(node, str) and node.startswith("$"):
        return fixture(node[1:])
    return node
