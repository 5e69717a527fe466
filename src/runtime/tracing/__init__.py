"""OpenTelemetry traces of turns. The SDK is imported only if the `OTEL_*` variables ask for it."""

from collections.abc import Mapping

from agent_sandbox.runtime.domain.errors import ConfigError

_PREFIX = "OTEL_EXPORTER_OTLP_"
_BY_PROTOCOL = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}


def exporter_names(environ: Mapping[str, str]) -> list[str]:
    """As the SDK's entry points have them. Raises `ConfigError`."""

    def first(*names: str) -> str:
        return next(filter(None, (environ.get(name, "").strip() for name in names)), "").lower()

    has_endpoint = first(f"{_PREFIX}TRACES_ENDPOINT", f"{_PREFIX}ENDPOINT")
    listed = first("OTEL_TRACES_EXPORTER") or ("otlp" if has_endpoint else "")
    names = {name.strip() for name in listed.split(",")} - {"", "none"}
    if first("OTEL_SDK_DISABLED") == "true":
        return []
    if "otlp" in names:
        protocol = first(f"{_PREFIX}TRACES_PROTOCOL", f"{_PREFIX}PROTOCOL") or "http/protobuf"
        if protocol not in _BY_PROTOCOL:
            raise ConfigError(f"{_PREFIX}PROTOCOL must be http/protobuf or grpc, not {protocol!r}.")
        names = names - {"otlp"} | {_BY_PROTOCOL[protocol]}
    return sorted(names)


def collector_secrets(environ: Mapping[str, str]) -> list[str]:
    """The SDK logs a header that it cannot parse."""
    lists = (environ.get(f"{_PREFIX}{name}", "") for name in ("HEADERS", "TRACES_HEADERS"))
    return [header.strip() for each in lists for header in each.split(",") if header.strip()]
