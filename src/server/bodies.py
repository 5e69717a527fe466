"""A request's body: read within its limits, parsed once, and checked against the spec."""

import re
from collections.abc import AsyncGenerator, Mapping
from typing import Any

from starlette.datastructures import Headers
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from agent_sandbox.handlers.call import FormFile, Json
from agent_sandbox.runtime.domain import json_text
from agent_sandbox.runtime.domain.errors import Invalid, TooLarge
from agent_sandbox.server.errors import HttpError
from agent_sandbox.server.keywords import conjuncts
from agent_sandbox.server.parameters import gathered
from agent_sandbox.server.schemas import Schema
from agent_sandbox.server.settings import HttpConfig

JSON = "application/json"
FORM = "multipart/form-data"

_STRING = re.compile(json_text.STRING, re.DOTALL)


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge("payload_too_large", f"The request is larger than {limit} bytes.")


async def read(receive: Receive, headers: Mapping[str, str], limit: int) -> bytes:
    """A stated length is refused unread; a chunked body as soon as it passes the limit."""
    check_size(int(headers.get("content-length", 0)), limit)
    chunks, size = [], 0
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunks.append(message["body"])
        size += len(message["body"])
        check_size(size, limit)
        if not message["more_body"]:
            return b"".join(chunks)


def parse_json(data: bytes | str, http: HttpConfig) -> Any:
    _check_values(_fewest_values(data, http.max_json_values), http)
    try:
        value = json_text.parse(data)
    except json_text.NotJson as error:
        message = f"The request is not valid JSON in UTF-8 ({error})."
        raise Invalid("invalid_json", message) from None
    except RecursionError:
        raise _too_deep(http) from None
    level, count = [value], 0
    for _ in range(http.max_json_depth + 1):
        nested = [node for node in level if isinstance(node, dict | list)]
        if not nested:
            return value
        count += sum(map(len, nested))
        _check_values(count, http)
        level = [v for node in nested for v in (node.values() if isinstance(node, dict) else node)]
    raise _too_deep(http)


def _too_deep(http: HttpConfig) -> Invalid:
    return Invalid("agents.too_deep", f"The request nests more than {http.max_json_depth} levels.")


def _fewest_values(data: bytes | str, limit: int) -> int:
    """A lower bound from the text alone: parsed, small values take twenty times their size."""
    if len(data) <= limit:
        return 0
    text = data.encode() if isinstance(data, str) else data
    structure, strings = _STRING.subn(b"", text, count=2 * limit + 2)
    containers = structure.count(b"[") + structure.count(b"{")
    return max(strings // 2, structure.count(b","), containers - 1)


def _check_values(count: int, http: HttpConfig) -> None:
    if count > http.max_json_values:
        message = f"The request holds more than {http.max_json_values} JSON values."
        raise TooLarge("payload_too_large", message)


class Body:
    """The body of one operation. One that declares none takes none, or an empty object."""

    def __init__(self, declared: Json | None, http: HttpConfig) -> None:
        nothing = {"type": "object", "additionalProperties": False}
        declared = declared or {"content": {JSON: {"schema": nothing}}}
        self._http = http
        self._required = declared.get("required", False)
        self._shapes = {kind: media["schema"] for kind, media in declared["content"].items()}
        self._schemas = {kind: Schema(shape) for kind, shape in self._shapes.items()}

    async def parse(self, data: bytes, content_type: str) -> Json:
        if not data:
            if self._required:
                raise Invalid("invalid_json", "The request needs a body, and has none.")
            return {}
        kind = content_type.partition(";")[0].strip().lower() or JSON
        if kind not in self._schemas:
            message = f"Send the body with `Content-Type: {'` or `'.join(self._schemas)}`."
            raise HttpError(415, "unsupported_media_type", message)
        if kind == FORM:
            return await self._form(data, content_type)
        body: Json = parse_json(data, self._http)
        self._schemas[JSON].check(body)
        return body

    async def _form(self, data: bytes, content_type: str) -> Json:
        body = gathered(await _parts(data, content_type), self._shapes[FORM])
        files = {
            name
            for part in conjuncts(self._shapes[FORM])
            for name, schema in part.get("properties", {}).items()
            if "contentMediaType" in schema.get("items", schema)
        }
        names = {name: _filenames(body[name], name) for name in files & body.keys()}
        self._schemas[FORM].check(body | names)
        return body


def _filenames(value: object, field: str) -> object:
    """What the schema sees in the place of a file, or of a list of them."""
    if isinstance(value, list):
        return [_filenames(entry, field) for entry in value]
    if not isinstance(value, FormFile):
        raise Invalid("invalid_type", f"`{field}` must be a file, with a filename.", field)
    return value.name


async def _parts(data: bytes, content_type: str) -> list[tuple[str, str | FormFile]]:
    async def whole() -> AsyncGenerator[bytes, None]:
        yield data

    parser = MultiPartParser(Headers({"content-type": content_type}), whole())
    parser.spool_max_size = len(data)  # it is in memory already, and need not touch a disk
    try:
        form = await parser.parse()
    except (MultiPartException, ValueError):
        raise Invalid("invalid_json", "The request is not valid multipart/form-data.") from None
    try:
        return [
            (name, p if isinstance(p, str) else FormFile(p.filename or "", await p.read()))
            for name, p in form.multi_items()
        ]
    finally:
        await form.close()
