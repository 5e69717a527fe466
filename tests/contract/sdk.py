"""The pinned SDK's operations and request types, laid beside the spec.

`python -m tests.contract.sdk` prints what is not served, with every feature on. With `--write` it
brings the table in `docs/reference/differences.md` up to date.
"""

import ast
import inspect
import re
import sys
import textwrap
import types
import typing
from collections import abc, defaultdict
from dataclasses import dataclass
from functools import cached_property

import openai
import typing_extensions
from openai._resource import SyncAPIResource
from openai._utils import PropertyInfo

from agent_sandbox.runtime.domain.config import Feature
from agent_sandbox.server.document import Inliner, effective_document, followed
from agent_sandbox.server.keywords import conjuncts
from agent_sandbox.server.schemas import Schema
from tests.contract.rules import operations_of
from tests.support.server import REPOSITORY

RESOURCES = ("beta.agents", "responses", "conversations", "skills", "files", "models", "webhooks")
PAGE = REPOSITORY / "docs" / "reference" / "differences.md"
_HEADING = "| API | What | Refused |\n"
_VERBS = {"_get": "GET", "_get_api_list": "GET", "_post": "POST", "_delete": "DELETE"}


@dataclass(frozen=True)
class SdkOperation:
    name: str  # as in `beta.agents.sessions.create`
    method: str
    path: str
    body_types: tuple  # each with the names of the fields that are sent, or None for all
    query_types: tuple

    @property
    def route(self):
        return self.method, re.sub(r"\{\w+\}", "{}", f"/v1{self.path}")

    @property
    def path_names(self):
        return re.findall(r"\{(\w+)\}", self.path)

    def of(self, client):
        return _attribute(client, self.name)


def sdk_operations():
    with openai.OpenAI(api_key="unused") as client:
        return [op for name in RESOURCES for op in _operations(_attribute(client, name), name)]


def _attribute(holder, dotted):
    for name in dotted.split("."):
        holder = getattr(holder, name)
    return holder


def _operations(resource, prefix):
    """Each method that sends a request itself. The others are built on those."""
    sent = set()
    for name, member in vars(type(resource)).items():
        if isinstance(member, cached_property):
            if isinstance(child := getattr(resource, name), SyncAPIResource):
                yield from _operations(child, f"{prefix}.{name}")
        elif inspect.isfunction(member) and not name.startswith("_"):
            operation = _operation(inspect.unwrap(member), f"{prefix}.{name}")
            if operation and operation.route not in sent:
                sent.add(operation.route)
                yield operation


def _operation(function, name):
    tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    sending = next((call for call in calls if getattr(call.func, "attr", "") in _VERBS), None)
    if sending is None:
        return None
    path = next(node.value for node in ast.walk(sending.args[0]) if isinstance(node, ast.Constant))
    queries = {id(word.value) for call in calls for word in call.keywords if word.arg == "query"}
    found = {False: [], True: []}
    for call in calls:
        if getattr(call.func, "id", "") == "maybe_transform":
            kind = call.args[1]
            for one in (kind.body, kind.orelse) if isinstance(kind, ast.IfExp) else (kind,):
                module, _, attribute = ast.unparse(one).partition(".")
                declared = getattr(function.__globals__[module], attribute)
                found[id(call) in queries].append((declared, _keys(call.args[0])))
    return SdkOperation(name, _VERBS[sending.func.attr], path, *map(tuple, found.values()))


def _keys(sent):
    """One type can describe both a body and a query, of which each sends some of the fields."""
    return {key.value for key in sent.keys} if isinstance(sent, ast.Dict) else None


class Comparison:
    """Each entry of the three sets is a place, such as `agents.create: tools[](mcp).x`."""

    def __init__(self, document=None):
        self.document = document or effective_document(frozenset(Feature))
        self.unknown = set()  # neither served nor refused by name
        self.refused = set()
        self.ignored = set()
        self.operations = {}  # the spec's, by the SDK's name
        self._inline = Inliner(self.document)
        routes = {
            (op.method, re.sub(r"\{\w+\}", "{}", op.path)): op
            for op in operations_of(self.document).values()
        }
        for operation in sdk_operations():
            self._operation(operation, routes.get(operation.route))

    @property
    def table(self):
        """Each refusal once for each API, by the end of its place."""
        rows = defaultdict(set)
        for place in self.refused:
            operation, _, field = place.partition(": ")
            api = "Agents" if operation.startswith("agents.") else "Responses and the rest"
            what, name = _described(field) if field else ("Operations", operation)
            if field.startswith("events[]") and operation == "agents.sessions.create":
                what += " of a new session"
            rows[api, what].add(f"`{name}`")
        lines = (
            f"| {' | '.join(key)} | {', '.join(sorted(rows[key]))} |\n" for key in sorted(rows)
        )
        return "".join([_HEADING, "|---|---|---|\n", *lines])

    def _operation(self, theirs, ours):
        name = theirs.name.removeprefix("beta.")
        if ours is None or "_cannot_" in ours.id:
            (self.refused if ours else self.unknown).add(name)
            return
        self.operations[theirs.name] = ours
        content = followed(ours.definition.get("requestBody", {}), self.document).get("content", {})
        body = content.get("multipart/form-data") or content.get("application/json") or {}
        parameters = (followed(one, self.document) for one in ours.definition["parameters"])
        query = {}
        for one in (one for one in parameters if one["in"] == "query"):
            key, schema = one["name"].removesuffix("[]"), one["schema"] | _marks(one)
            query[key] = {"anyOf": [query[key], schema]} if key in query else schema  # `a` or `a[]`
        places = [
            (theirs.body_types, body.get("schema", {})),
            (theirs.query_types, {"properties": query}),
        ]
        if theirs.body_types == theirs.query_types:  # one type has the fields of both
            places = [(theirs.body_types, {"allOf": [schema for _, schema in places]})]
        for kinds, schema in places:
            closed = [self._inline(schema), {"additionalProperties": False}]
            for union, sent in kinds:
                for kind in _alternatives(union):
                    self._object(kind, closed, f"{name}: ", (), theirs.path, sent)

    def _value(self, kind, schemas, place, above):
        """`schemas` all apply to the value."""
        parts = [part for schema in schemas for part in conjuncts(schema)]
        if any(map(_only_empty, parts)):
            self.refused.add(place)
            return
        if any(part.get("x-ignored") for part in parts):
            self.ignored.add(place)
            return
        for one in _alternatives(kind):
            origin, arguments = typing.get_origin(one), typing.get_args(one)
            if origin in (typing.Literal, typing_extensions.Literal):
                for value in arguments:
                    self._literal(value, Schema({"allOf": schemas}), f"{place}={value}")
            elif typing_extensions.is_typeddict(one) and one not in above:
                self._variant(one, schemas, place, (*above, one))
            elif _is_list(origin):
                narrowed = self._narrowed(schemas, [], f"{place}[]")
                if items := [part["items"] for part in narrowed if "items" in part]:
                    self._value(arguments[0], items, f"{place}[]", above)

    def _literal(self, value, schema, place):
        if fault := schema.fault(value):
            (self.refused if fault.code.startswith("agents.") else self.unknown).add(place)

    def _variant(self, kind, schemas, place, above):
        hint = _fields(kind).get("type", str)
        tags = [tag for one in _alternatives(hint) for tag in typing.get_args(one)]
        for tag in tags or [None]:
            tagged = f"{place}({tag})" if tag else place
            if narrowed := self._narrowed(schemas, {"type": tag} if tag else {}, tagged):
                self._object(kind, narrowed, f"{tagged}.", above)

    def _narrowed(self, schemas, sample, place):
        """The schemas, and of each union the branches, that apply to a value like the sample."""
        narrowed = []
        for part in (part for schema in schemas for part in conjuncts(schema)):
            branches = [*part.get("oneOf", ()), *part.get("anyOf", ())]
            fitting = [branch for branch in branches if _admits(branch, sample)]
            if not _admits(part, sample):
                (self.refused if _has_rule(part, sample) else self.unknown).add(place)
                return []
            narrowed.append(part)
            if fitting and not (inner := self._narrowed(fitting, sample, place)):
                return []
            narrowed += inner if fitting else []
        return narrowed

    def _object(self, kind, schemas, prefix, above, path="", sent=None):
        parts = [part for schema in schemas for part in conjuncts(schema)]
        branches = [b for part in parts if path for b in part.get("oneOf", ())]
        for name, hint in _fields(kind, sent).items():
            own = [
                p["properties"][name] for p in parts + branches if name in p.get("properties", ())
            ]
            if own and name != "type":
                self._value(hint, own, prefix + name, above)
            elif not own and f"{{{name}}}" not in path and _is_closed(parts):
                self.unknown.add(prefix + name)


def _described(field):
    if typed := re.search(r"(\w+)(\[\])?\(([\w.]+)\)$", field):
        holder = {"input": "items", "output": "content"}.get(typed[1], typed[1])
        return f"Types in `{holder}`", typed[3]
    short = re.sub(r"^.*\(([\w.]+)\)", r"\1", field)
    return "Fields and values", re.sub(r"^(.*\.)?agent\.", "", short)


def _marks(parameter):
    return {key: value for key, value in parameter.items() if key.startswith("x-")}


def _fields(kind, only=None):
    """By their names on the wire. Those that travel as headers are left out."""
    hints = typing_extensions.get_type_hints(kind, include_extras=True)
    aliased = {
        _alias(hint) or name: hint for name, hint in hints.items() if only is None or name in only
    }
    return {name: hint for name, hint in aliased.items() if "-" not in name}


def _alias(hint):
    for argument in typing.get_args(hint):
        if alias := argument.alias if isinstance(argument, PropertyInfo) else _alias(argument):
            return alias
    return None


def _alternatives(kind):
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if isinstance(kind, typing_extensions.TypeAliasType):
        return _alternatives(kind.__value__)
    if origin in (typing_extensions.Required, typing_extensions.Annotated):
        return _alternatives(arguments[0])
    if origin in (typing.Union, types.UnionType):
        return [one for argument in arguments for one in _alternatives(argument)]
    return [kind]


def _is_list(origin):
    return origin in (list, abc.Iterable, abc.Sequence)


def _is_closed(parts):
    return any(part.get("additionalProperties") is False for part in parts)


def _only_empty(part):
    """Whether a rule refuses every value that asks for something."""
    empty = part.get("type") == "null" or part.get("not") == {} or part.get("maxItems") == 0
    allowed = [part["const"]] if "const" in part else part.get("enum", [True])
    return "x-refusal" in part and (empty or not any(allowed))


def _admits(schema, sample):
    """Whether it takes a value of the sample's JSON type and `type`, whatever else that lacks."""
    for part in conjuncts(schema):
        kinds = part.get("type", ["array", "object"])
        if ("array" if sample == [] else "object") not in kinds:
            return False
        tag = part.get("properties", {}).get("type")
        if sample and tag and Schema(tag).fault(sample["type"]):
            return False
        branches = [*part.get("oneOf", ()), *part.get("anyOf", ())]
        if branches and not any(_admits(branch, sample) for branch in branches):
            return False
    return True


def _has_rule(schema, sample):
    return (fault := Schema(schema).fault(sample)) and fault.code.startswith("agents.")


if __name__ == "__main__":
    comparison = Comparison()
    if "--write" in sys.argv:
        old = re.escape(_HEADING) + r"(\|.*\n)*"
        PAGE.write_text(re.sub(old, lambda _: comparison.table, PAGE.read_text()))
    for verdict in ("ignored", "refused", "unknown"):
        for entry in sorted(getattr(comparison, verdict)):
            print(verdict, entry)
    sys.exit(bool(comparison.unknown))
