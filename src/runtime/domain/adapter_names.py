"""Adapter names and aliases that a caller may give as a model. None is sent to an endpoint."""

ALIASES = {
    "codex": frozenset({"codex"}),
    "qwen-code": frozenset({"qwen-code", "qwen", "qwencode"}),
}
"""The accepted names, by adapter id."""

_UNSUPPORTED = {
    *("claude", "claude-code", "claudecode"),
    *("cursor", "cursor-agent"),
    *("qoder", "qodercli"),
    "command",
}


def adapter_named(name: str | None) -> str | None:
    """The id of the supported adapter that has this name."""
    return next((id for id, aliases in ALIASES.items() if _plain(name) in aliases), None)


def names_an_adapter(name: str | None) -> bool:
    """Whether the name asks for a CLI, supported or not."""
    return adapter_named(name) is not None or _plain(name) in _UNSUPPORTED


def _plain(name: str | None) -> str:
    return (name or "").strip().lower().replace("_", "-")
