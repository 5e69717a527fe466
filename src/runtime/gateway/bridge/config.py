"""The tables and keys of `config.toml`. `docs/reference/bridge.md` says what they mean."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from agent_sandbox.runtime.domain.config import Count, Seconds
from agent_sandbox.runtime.domain.errors import ConfigError
from agent_sandbox.runtime.gateway.prices import Rates
from agent_sandbox.runtime.net.outbound import CONNECT_SECONDS

Name = Annotated[str, Meta(min_length=1)]


class Table(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Global(Table, frozen=True):
    log_level: str = "warning"


class RequestTemplate(Table, frozen=True):
    body: str
    method: Literal["POST", "PUT"] = "POST"
    content_type: Literal["application/json"] = "application/json"


class ResponseMapping(Table, frozen=True):
    """Where the parts of a reply are. Without `success`, `message` is where an error's text is."""

    status_code: Annotated[int, Meta(ge=200, le=599)] = 200
    success: bool = True
    message: str = "choices.0.message.content"
    tool_calls: str = "choices.0.message.tool_calls"
    finish_reason: str = "choices.0.finish_reason"
    reasoning: str | None = None
    usage: str = "usage"


class Remove(Table, frozen=True, tag="json_remove"):
    path: str


class Rename(Table, frozen=True, tag="json_rename"):
    path: str
    to: str


class Transform(Table, frozen=True, tag="json_transform"):
    path: str
    expression: str


class Connection(Table, frozen=True):
    endpoint: str
    api_key: str | None = None
    api_key_env: Name | None = None
    api_key_header: Name | None = None
    headers: dict[str, str] = {}
    headers_env: dict[str, Name] = {}
    query_env: dict[Name, Name] = {}
    extra_body: dict[str, Any] = {}
    timeout: Seconds | None = None
    first_byte_timeout: Seconds | None = None
    connect_timeout: Seconds = CONNECT_SECONDS
    max_retries: Annotated[int, Meta(ge=0)] | None = None
    retry_delay: Annotated[float, Meta(ge=0)] | str | None = None
    max_tokens: Count | None = None
    context_window: Count | None = None
    short_prompt: bool = False
    price: Rates | None = None
    request_template: Annotated[list[RequestTemplate], Meta(max_length=1)] = []
    response_mapping: list[ResponseMapping] = []
    response_filter: list[Remove | Rename | Transform] = []


class Entry(Table, frozen=True):
    name: Name
    model: Name
    config: Connection
    provider: Literal["openai"] = "openai"
    cli_model: Name | None = None
    fallback: list[Name] = []


class BridgeFile(Table, frozen=True):
    agents: Annotated[list[Entry], Meta(min_length=1)]
    global_: Global = field(name="global", default=Global())


class Mistake(Exception):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}" if key else problem)

    def in_file(self, path: Path) -> ConfigError:
        return ConfigError(f"ABX_AGENTS_BRIDGE ({path}): {self}")


_HINTS = {
    "provider": 'It names the protocol, which is "openai" for vLLM, Ollama and relays too',
    "content_type": 'It must be exactly "application/json"',
    "method": 'It must be "POST" or "PUT"',
    "type": 'It must be "json_remove", "json_rename" or "json_transform"',
    "agents": "Each route starts with [[agents]]. This is not Codex's own config.toml",
    "fallback": 'Write it as a list of routes\' names, such as ["backup"]',
    "request_template": "Write it once, as [[agents.config.request_template]]",
    "response_mapping": "Write it as [[agents.config.response_mapping]]",
    "response_filter": "Write it as [[agents.config.response_filter]]",
}


def read(path: Path) -> BridgeFile:
    try:
        return msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), BridgeFile)
    except OSError as error:
        raise Mistake("", f"Cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise Mistake("", "Not UTF-8. Save it in that encoding.") from None
    except tomllib.TOMLDecodeError as error:
        raise Mistake("", f"Not valid TOML: {error}.") from None
    except msgspec.ValidationError as error:
        raise _by_key(str(error)) from None


def _by_key(report: str) -> Mistake:
    problem, _, place = report.partition(" - at `$.")
    key = place.removesuffix("`")
    if named := re.fullmatch(r"Object (contains unknown|missing required) field `(.*)`", problem):
        key = f"{key}.{named[2]}".removeprefix(".")
        problem = "No such key" if named[1] == "contains unknown" else "The key is missing"
    name = key.rpartition(".")[2]
    hint = _HINTS.get(name) if problem != "No such key" else _whereabouts(name)
    return Mistake(key, f"{problem}. {hint}." if hint else f"{problem}.")


def _whereabouts(name: str) -> str | None:
    for table, kind in {"[[agents]]": Entry, "[agents.config]": Connection}.items():
        if name in kind.__struct_fields__:
            return f"It belongs right under {table}"
    return None
