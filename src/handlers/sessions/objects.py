"""Sessions, turns, sub-agents and evaluations on the wire."""

from agent_sandbox.handlers.agents import session_agent_object
from agent_sandbox.handlers.call import Call, Json
from agent_sandbox.handlers.environments import session_environment
from agent_sandbox.handlers.inputs import part_objects
from agent_sandbox.handlers.wire import marked, seconds
from agent_sandbox.runtime.assembly import Runtime
from agent_sandbox.runtime.domain.content import Usage
from agent_sandbox.runtime.domain.outcomes import Evaluation, Outcome, OutcomeState
from agent_sandbox.runtime.domain.records import RequiredCall, Session, Subagent, Turn
from agent_sandbox.runtime.sessions.sessions import SessionView


async def session_of(call: Call) -> Session:
    """The session that the path names."""
    return (await call.runtime.sessions.get(call.owner, call.path["session_id"])).session


def exposure(runtime: Runtime, adapter: str) -> list[str | None]:
    """The differences that say what an agent can reach and a hosted one could not."""
    isolation = runtime.isolation
    own_sandbox = isolation == "cli_sandbox" and runtime.catalog[adapter].has_sandbox
    unconfined = "cli_sandbox_only" if own_sandbox else "not_isolated"
    return [
        {"bubblewrap": None, "landlock": "landlock_only"}.get(isolation, unconfined),
        "cli_login_readable" if runtime.config.cli_login else None,
    ]


def session_object(runtime: Runtime, view: SessionView) -> Json:
    session, environment, outcome = view
    state, adapter, spend = session.state, session.agent.adapter, session.state.spend
    body = {
        "id": session.id,
        "object": "agent.session",
        "created_at": int(session.created_at),
        "last_active_at": int(state.last_active_at),
        "status": state.status,
        "error": state.error,
        "agent": {"id": session.agent_id, **session_agent_object(session.agent)},
        "environment": session_environment(environment),
        "vault_ids": session.vault_ids,
        "metadata": session.metadata,
        "required_actions": _required_actions(session),
        "spend_control": {"limit": spend and spend.limit, "consumed": spend and spend.consumed},
        "usage": usage_object(state.usage),
    }
    if state.expires_after:
        body["expires_after"] = {"anchor": "last_active_at", "minutes": state.expires_after}
    if session.agent.cache_ttl:
        body["prompt_cache_options"] = {"ttl": session.agent.cache_ttl}
    if outcome and state.outcome:
        body["outcome"] = _outcome_object(outcome, state.outcome)
    summary = {"title": session.title, "last_failure": state.last_failure}
    return marked(
        body,
        "local_process",
        "usage_adapter_best_effort",
        "snapshot_at_session_start" if session.from_definition else None,
        *([] if environment.executor else exposure(runtime, adapter)),
        adapter=adapter,
        **{name: value for name, value in summary.items() if value},
    )


def _required_actions(session: Session) -> list[Json]:
    if session.state.awaits_executor:
        return [{"type": "environment_connection", "environment_id": session.environment_id}]
    return [_required_call(call) for call in session.state.required_calls]


def _required_call(required: RequiredCall) -> Json:
    if (call := required.call).label:
        return {
            "type": "mcp_approval_request",
            "turn_id": required.turn_id,
            "request_id": call.call_id,
            "request": {
                "type": "mcp_tool_call",
                "server_label": call.label,
                "name": call.name,
                "arguments": call.arguments,
                "message": f"Allow this call to the MCP server '{call.label}'?",
            },
        }
    return {
        "type": "function_call",
        "turn_id": required.turn_id,
        "call_id": required.call.call_id,
        "name": required.call.name,
        "arguments": required.call.arguments,
    }


def _outcome_object(outcome: Outcome, state: OutcomeState) -> Json:
    rubric = outcome.rubric
    return {
        "id": outcome.id,
        "input": rubric if isinstance(rubric, str) else list(part_objects(rubric)),
        "model": outcome.model,
        "max_iterations": outcome.max_iterations,
        "remaining_iterations": state.remaining_iterations,
    }


def evaluation_object(evaluation: Evaluation) -> Json:
    error = evaluation.error
    body = {
        "id": evaluation.id,
        "session_id": evaluation.session_id,
        "outcome_id": evaluation.outcome_id,
        "turn_id": evaluation.turn_id,
        "iteration": evaluation.iteration,
        "status": evaluation.status,
        "verdict": evaluation.verdict,
        "feedback": evaluation.feedback,
        "error": error and {"code": error.code, "message": error.message},
        "usage": usage_object(evaluation.usage),
    }
    return marked(body, "local_process", "usage_adapter_best_effort")


def turn_object(turn: Turn, *differences: str | None) -> Json:
    failure = turn.failure
    body = {
        "id": turn.id,
        "object": "agent.session.turn",
        "session_id": turn.session_id,
        "agent_id": turn.agent_id,
        "subagent_id": turn.subagent_id,
        "status": turn.status,
        "created_at": int(turn.created_at),
        "started_at": seconds(turn.started_at),
        "completed_at": seconds(turn.ended_at),
        "error": failure and {"code": failure.code, "message": failure.message},
        "usage": usage_object(turn.usage),
    }
    queued = "queued_not_steered" if turn.queued_behind else None
    cut = "history_cut" if turn.history_cut else None
    codes = "usage_adapter_best_effort", queued, cut, *differences
    if not turn.left_out:
        return marked(body, "local_process", *codes)
    named = {"left_out": turn.left_out, "left_out_count": turn.left_out_count}
    return marked(body, "local_process", *codes, "artifacts_left_out", **named)


def subagent_object(subagent: Subagent) -> Json:
    prompt = subagent.prompt
    body = {
        "id": subagent.cli_id,
        "object": "agent.session.subagent",
        "session_id": subagent.session_id,
        "parent_agent_id": subagent.parent_id,
        "name": subagent.name,
        "instructions": [{"type": "output_text", "text": prompt}] if prompt else None,
        "status": "closed" if subagent.closed_at else "active",
        "opened_at": int(subagent.created_at),
        "closed_at": seconds(subagent.closed_at),
        "usage": usage_object(subagent.usage),
    }
    return marked(body, "local_process", "ids_from_cli_only", "usage_adapter_best_effort")


def usage_object(usage: Usage | None) -> Json | None:
    if usage is None:
        return None
    return {
        "input_tokens": usage.input_tokens,
        "input_tokens_details": {"cached_tokens": usage.cached_tokens},
        "output_tokens": usage.output_tokens,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
        "total_tokens": usage.input_tokens + usage.output_tokens,
    }
