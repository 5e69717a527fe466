"""Keeps generated requests inside the throw-away server, and gets more of them past its parsers."""

import re
from base64 import b64encode

import jsonschema_rs

_BASE64 = re.compile(r"(?:[A-Za-z0-9+/]{4})+")


def fits(schema, document):
    return jsonschema_rs.validator_for(schema | {"components": document["components"]}).is_valid


class Confinement:
    """Every URL becomes `url`, and every automation's session `session_id`."""

    def __init__(self, document, url, session_id):
        schemas = document["components"]["schemas"]

        def swap(schema, valid, invalid):
            """A harmless value that the schema judges as it judges the generated one."""
            is_valid = fits(schema, document)
            return lambda value: (valid or value) if is_valid(value) else invalid

        address = swap(schemas["Url"], url, "no URL")
        command = schemas["SetupCommandsParam"]["items"]["properties"]["command"]
        workspace = schemas["SelfHostedParam"]["properties"]["workspace_directory"]
        self._session_id = session_id
        self._directory = swap(schemas["WorkspaceDirectoryPath"], None, "a//b")
        self._no_packages = swap(schemas["PackagesParam"], {"python": []}, "no packages")
        self._by_key = {
            **dict.fromkeys(("url", "server_url", "mcp_server_url", "token_endpoint"), address),
            "path": swap(schemas["FilePathParam"], None, "a//b"),
            "data": _mostly_base64,
            "expression": _mostly(schemas["CronExpression"]),
            "timezone": _mostly(schemas["Timezone"]),
            "cwd": self._directory,
            "capability_directories": self._directory,
            "command": swap(command, "true", ""),
            "workspace_directory": swap(workspace, "/workspace/fuzz", "fuzz"),
        }

    def body(self, body, path):
        is_note = "/notes" in path  # its `path` names no file
        body = self._confined(body, None, harmless={"path"} if is_note else ())
        target = body.get("target") if isinstance(body, dict) else None
        if isinstance(target, dict) and isinstance(target.get("session_id"), str):
            target["session_id"] = self._session_id
        return body

    def query(self, query):
        if isinstance((query or {}).get("path"), str):
            query["path"] = self._directory(query["path"])
        return query

    def _confined(self, node, key, harmless):
        if key in harmless:
            return node
        if key == "packages":  # an installer would call the public registries
            return self._no_packages(node)
        if isinstance(node, dict):
            return {name: self._confined(value, name, harmless) for name, value in node.items()}
        if isinstance(node, list):
            return [self._confined(entry, key, ()) for entry in node]
        if isinstance(node, float) and node.is_integer():
            return int(node)  # the spec asks for `1` where JSON Schema would also take `1.0`
        return self._by_key[key](node) if key in self._by_key and isinstance(node, str) else node


def _mostly(schema):
    """The schema's example for most valid text, which would never get past the runtime's parser."""
    return lambda text: (
        schema["examples"][0] if len(text) < schema["maxLength"] and len(text) % 3 != 1 else text
    )


def _mostly_base64(text):
    """Generated text is almost never base64, and so would never get as far as a file."""
    if len(text) % 3 == 1 or _BASE64.fullmatch(text):
        return text
    return b64encode(ascii(text).encode()).decode()
