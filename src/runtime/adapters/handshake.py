"""A trial start of a CLI, which shows what `--version` cannot: that it speaks our protocol."""

import socket
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from agent_sandbox.runtime.adapters.adapter import Adapter, Plan
from agent_sandbox.runtime.domain.agents import Agent
from agent_sandbox.runtime.domain.content import FunctionResult
from agent_sandbox.runtime.gateway.grants import Grant
from agent_sandbox.runtime.secrets.redaction import Redactor


async def shake_hands(adapter: Adapter, model: str | None, scratch: Path) -> None:
    """Start the CLI and a thread as a turn would, and send no prompt. Raises `TurnFailed`."""
    agent = Agent(adapter=adapter.id, model=adapter.id)
    with TemporaryDirectory(dir=scratch) as name, socket.socket() as closed:
        # A port that refuses all calls stands for the gateway, so no model or key is needed.
        closed.bind(("127.0.0.1", 0))
        grant = Grant(
            token="unused",
            origin=f"http://127.0.0.1:{closed.getsockname()[1]}",
            model=model,
            context_window=None,
            needs=adapter.needs(agent),
            call_function=_call_function,
            redactor=Redactor([]),
            mcp={},
        )
        plan = Plan(
            agent=agent,
            model=model,
            thread_id=None,
            workspace=Path(name).resolve() / "workspace",
            home=Path(name).resolve() / "home",
            env={},
            skill_directories=(),
            workspace_tools=True,
            grant=grant,
            emit=lambda event: None,
            call_function=_call_function,
            check_answer=_check_answer,
        )
        plan.workspace.mkdir()
        plan.home.mkdir()
        conversation = await adapter.open(plan)
        await conversation.close()


async def _call_function(name: str, arguments: Any) -> FunctionResult:
    return FunctionResult("", error="There are no functions.")


async def _check_answer(answer: str) -> None:
    """There is no schema, so any answer fits."""
