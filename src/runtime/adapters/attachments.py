"""Neither CLI takes a file as input, so the model is told where a copy lies."""

from collections.abc import Iterable

import msgspec

from agent_sandbox.runtime.adapters.adapter import Plan
from agent_sandbox.runtime.adapters.home import attach
from agent_sandbox.runtime.domain.content import File, Image, Part, Text
from agent_sandbox.runtime.domain.errors import TurnFailed


def without_files(parts: Iterable[Part], plan: Plan) -> list[Text | Image]:
    return [_describe(part, plan) if isinstance(part, File) else part for part in parts]


def _describe(file: File, plan: Plan) -> Text:
    opening = f"<attachment name={msgspec.json.encode(file.name).decode()}>"
    if plan.workspace_tools and not plan.remote:
        path = plan.paths.inside(attach(plan.home, file))
        return Text(f"{opening}This file is saved at {path}</attachment>")
    try:
        return Text(f"{opening}\n{file.data.decode('utf-8-sig')}\n</attachment>")
    except UnicodeDecodeError:
        if plan.remote:
            raise TurnFailed(
                "invalid_request",
                "An input_file is not UTF-8 text, and this server cannot save it on the "
                "executor's machine. Put it in the workspace there.",
            ) from None
        raise TurnFailed(
            "invalid_request",
            "An input_file is not UTF-8 text, and with the environment `none` the agent has no "
            "tool to read it with. Give the session an environment.",
        ) from None
