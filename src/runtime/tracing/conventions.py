"""Spans as OpenTelemetry's conventions for generative AI have them. None holds any content."""

from opentelemetry.trace import Span, StatusCode

from agent_sandbox.runtime.domain.content import Usage

Attributes = dict[str, str | int | float]

# The conventions use it for the API that is spoken, whoever serves it.
PROVIDER: Attributes = {"gen_ai.provider.name": "openai"}


def note_usage(span: Span, usage: Usage | None) -> None:
    if usage:
        span.set_attribute("gen_ai.usage.input_tokens", usage.input_tokens)
        span.set_attribute("gen_ai.usage.cache_read.input_tokens", usage.cached_tokens)
        span.set_attribute("gen_ai.usage.cache_creation.input_tokens", usage.cache_write_tokens)
        span.set_attribute("gen_ai.usage.output_tokens", usage.output_tokens)


def note_error(span: Span, code: str) -> None:
    """With no message, since a provider's may quote the prompt."""
    span.set_attribute("error.type", code)
    span.set_status(StatusCode.ERROR)
