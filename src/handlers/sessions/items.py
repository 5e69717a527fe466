"""Session items, in official types only."""

from typing import assert_never

from agent_sandbox.handlers.call import Call, Json
from agent_sandbox.handlers.inputs import part_objects
from agent_sandbox.handlers.sessions.objects import session_of
from agent_sandbox.handlers.wire import listing, marked
from agent_sandbox.runtime.domain import content
from agent_sandbox.runtime.domain.records import Item


async def agents_sessions_items_list(call: Call) -> Json:
    page = await call.runtime.sessions.items(await session_of(call), call.window, None)
    return listing(page, item_object)


def item_object(item: Item) -> Json:
    body = {"id": item.id, "turn_id": item.turn_id, "status": item.status, **_fields(item)}
    native = isinstance(item.content, content.NativeCall | content.Compaction)
    return marked(body, "local_process", "redaction_best_effort", "native_tool" if native else None)


def _fields(item: Item) -> Json:
    whole = item.status != "in_progress"
    match item.content:
        case content.Message(parts):
            shown = list(part_objects(parts))
            return {"type": "message", "role": "user", "phase": None, "content": shown}
        case content.Answer(text, phase):
            shown = [{"type": "output_text", "text": text}] if whole else []
            return {"type": "message", "role": "assistant", "phase": phase, "content": shown}
        case content.Reasoning(text):
            shown = [{"type": "summary_text", "text": text}] if whole else []
            return {"type": "reasoning", "summary": shown}
        case content.Command(command, cwd, text, exit_code, duration_ms):
            return {
                "type": "command_execution",
                "command": command,
                "cwd": cwd,
                "output": text if whole else None,
                "exit_code": exit_code,
                "duration_ms": duration_ms,
            }
        case content.McpCall(label, name, arguments, output, error):
            return {
                "type": "mcp_call",
                "server_label": label,
                "name": name,
                "arguments": arguments,
                "output": output,
                "error": error,
            }
        case content.FunctionCall(call_id, name, arguments):
            return _function_call(call_id, name, arguments)
        case content.NativeCall(name, arguments):
            return _function_call(item.id, name, arguments)
        case content.Compaction():
            return _function_call(item.id, "context_compaction", {})
        case content.FunctionResult(call_id, parts, error):
            return {
                "type": "function_call_output",
                "status": "completed" if error is None else "failed",
                "call_id": call_id,
                "output": list(part_objects(parts)),
                "error": error,
            }
        case content.WebSearch(query):
            return {
                "type": "web_search_call",
                "status": "incomplete" if item.status == "failed" else item.status,
                "action": {"type": "search", "query": query},
            }
        case content.SubagentCall() as call:
            return _subagent_call(call, item.agent_id)
        case _:
            assert_never(item.content)


def _function_call(call_id: str, name: str, arguments: object) -> Json:
    return {"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments}


def _subagent_call(call: content.SubagentCall, sender: str) -> Json:
    recipient = next(iter(call.recipients), "")
    prompt = [{"type": "output_text", "text": call.prompt}] if call.prompt else []
    addressed = {"sender_agent_id": sender, "recipient_agent_id": recipient}
    match call.action:
        case "create":
            return {
                "type": "create_subagent_call",
                "agent_id": sender,
                "content": prompt,
                "model": None,
                "reasoning_effort": None,
            }
        case "send":
            return {"type": "send_subagent_input_call", "content": prompt, **addressed}
        case "wait":
            return {
                "type": "wait_for_subagents_call",
                "sender_agent_id": sender,
                "recipient_agent_ids": call.recipients,
            }
        case _:
            return {"type": f"{call.action}_subagent_call", **addressed}
