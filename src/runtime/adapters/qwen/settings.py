"""Qwen Code's configuration, written afresh for each start.

The process starts in a directory of ours, which it trusts, and its session is in the workspace,
which it does not. So the tools need no approval and QWEN.md loads, while nothing in the
workspace's settings or `.env` takes effect.
"""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from agent_sandbox.runtime.adapters.adapter import Plan
from agent_sandbox.runtime.adapters.functions import FOREVER_MS, function_servers, mcp_urls
from agent_sandbox.runtime.adapters.rpc import Json
from agent_sandbox.runtime.adapters.short_prompt import SHORT_PROMPT, multi_agent
from agent_sandbox.runtime.domain.config import Config, Feature
from agent_sandbox.runtime.isolation.outputs import KILL_NOTE, REFUSAL_NOTE, reading_kill_note

Options = Mapping[str, str | Sequence[str]]  # of its command line, by name

START = "qwen-start"  # in the home
_SCRIPTS = ("preload.cjs", "integers.cjs", "internals.cjs", "commands.bash")

QUIET_VARIABLES = {
    "QWEN_CODE_DISABLE_PRECONNECT": "1",
    "QWEN_CODE_LEGACY_MCP_BLOCKING": "1",  # else the first turn lacks the MCP tools
    "QWEN_CODE_NO_RELAUNCH": "true",
    "QWEN_CODE_SKIP_UPDATE_CHECK_ONCE": "true",
    "QWEN_CODE_SUPPRESS_YOLO_WARNING": "1",
    "QWEN_DISABLE_AUTO_TITLE": "1",
    "QWEN_SANDBOX": "false",
    "QWEN_STREAM_IDLE_TIMEOUT_MS": "0",
    "QWEN_STREAM_MAX_LIFETIME_MS": "0",
    "QWEN_TELEMETRY_ENABLED": "false",
    "QWEN_USAGE_STATISTICS_ENABLED": "false",
}
QUIET_SETTINGS: Json = {
    "$version": 4,
    "agents": {"crossSessionMessaging": False},
    "disableAllHooks": True,
    "experimental": {"artifact": False, "cron": False, "emitToolUseSummaries": False},
    "general": {"enableAutoUpdate": False, "preventSystemSleep": False},
    "mcp": {"toolIdleTimeoutMs": 3_600_000},  # the most that it takes
    "memory": dict.fromkeys(
        ("enableAutoSkill", "enableManagedAutoDream", "enableManagedAutoMemory"), False
    ),
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"folderTrust": {"enabled": True}},
    "skills": {"disabledLevels": ["bundled"]},
    "telemetry": {"enabled": False},
    "tools": {"shell": {"enableInteractiveShell": False}},
    "ui": {"enableFollowupSuggestions": False},
}
# These ask a person, start turns of their own or change the workspace's repository.
UNATTENDED = (
    *("ask_user_question", "enter_plan_mode", "exit_plan_mode", "enter_worktree", "exit_worktree"),
    *("get_goal", "update_goal", "monitor", "record_artifact", "report_findings", "web_search"),
)
NO_SESSION: Options = {
    "auth-type": "openai",
    "exclude-tools": UNATTENDED,
    "allowed-mcp-server-names": (),
}
_WORKSPACE_TOOLS = (
    *("run_shell_command", "read_file", "write_file", "edit", "notebook_edit", "glob"),
    *("grep_search", "list_directory", "zoom_image", "web_fetch", "skill"),
)
_SUBAGENT_TOOLS = ("agent", "list_agents", "send_message")
# The shell can stand in for these. If they were excluded, Qwen Code 0.24 would ban `ls` and `curl`.
_SELDOM_NEEDED = (
    *("glob", "grep_search", "list_directory", "notebook_edit", "task_stop", "web_fetch"),
    "zoom_image",
)


def start_files(
    directory: Path,
    workspace: Path,
    options: Options,
    model: Json,
    *,
    tool_search: bool = False,
    hidden_tools: Sequence[str] = (),
) -> dict[str, bytes]:
    """By name, those of the directory in which Qwen Code is to start. Paths are as it sees them."""
    files = {name: Path(__file__).with_name(name).read_bytes() for name in _SCRIPTS}
    files["commands.bash"] += os.fsencode(reading_kill_note(directory.parent))
    arguments = (
        f"--{name}={value if isinstance(value, str) else ','.join(value)}"
        for name, value in options.items()
    )
    start = {
        "arguments": ["--acp", "--approval-mode=yolo", *arguments],
        "workspaceSettings": str(workspace / ".qwen/settings.json"),
        "killNote": KILL_NOTE,
        "refusalNote": REFUSAL_NOTE,
    }
    # Past 100 calls, Qwen Code 0.24 would take any turn that has repeated one for a loop.
    model = {"generationConfig": model, "maxToolCallsPerTurn": 0}
    tools = QUIET_SETTINGS["tools"] | {
        "toolSearch": {"enabled": tool_search},
        "disabled": hidden_tools,
    }
    documents = {
        "start.json": start,
        "trustedFolders.json": {str(directory): "TRUST_FOLDER", str(workspace): "DO_NOT_TRUST"},
        "system.json": QUIET_SETTINGS | {"model": model, "tools": tools},
    }
    return files | {name: msgspec.json.encode(value) for name, value in documents.items()}


def start_variables(directory: Path, cache: Path | None) -> dict[str, str]:
    """Those that are the same for every session."""
    return QUIET_VARIABLES | {
        "QWEN_HOME": str(directory),
        "QWEN_CODE_SYSTEM_SETTINGS_PATH": str(directory / "system.json"),
        "QWEN_RUNTIME_DIR": str(directory.with_name("qwen")),
        "NODE_OPTIONS": "--require ./preload.cjs",
        "BASH_ENV": str(directory / "commands.bash"),
        **({"NODE_COMPILE_CACHE": str(cache)} if cache else {}),
    }


def write(directory: Path, files: Mapping[str, bytes]) -> None:
    for name, content in files.items():
        (directory / name).write_bytes(content)


def install(config: Config, plan: Plan, options: Options, directory: Path) -> None:
    """Fill the empty directory in which Qwen Code is to start, for an agent."""
    files = start_files(
        plan.paths.inside(directory),
        Path(plan.cwd),
        options,
        _model(config, plan),
        tool_search=bool(plan.agent.deferred_tools),
        hidden_tools=_SELDOM_NEEDED if plan.grant.short_prompt else (),
    )
    if plan.grant.short_prompt:  # else Qwen Code 0.24 writes 250 tokens there, for its prompt
        files["output-language.md"] = b"<!-- qwen-code:llm-output-language: auto -->"
    write(directory, files)
    skills = directory / "skills"
    skills.mkdir()
    for number, skill in enumerate(plan.skill_directories):
        (skills / f"{number}-{skill.name}").symlink_to(plan.paths.inside(skill))


def session_variables(config: Config, plan: Plan) -> dict[str, str]:
    variables = {
        f"ABX_COMMAND_{number}": f"{name}={value}"
        for number, (name, value) in enumerate(plan.env.items())
    }
    if not config.cli_login:
        variables |= {"OPENAI_API_KEY": plan.grant.token, "OPENAI_BASE_URL": plan.grant.model_url}
    return variables


def session_options(config: Config, plan: Plan) -> Options:
    servers, short = _mcp_servers(plan), plan.grant.short_prompt
    excluded = [
        *UNATTENDED,
        *(() if plan.workspace_tools else _WORKSPACE_TOOLS),
        *(_SUBAGENT_TOOLS if multi_agent(plan) is False else ()),
        *(("skill",) if short and not plan.skill_directories else ()),
    ]
    options: dict[str, str | Sequence[str] | None] = {
        "auth-type": None if config.cli_login else "openai",
        "model": plan.grant.model,
        "system-prompt": SHORT_PROMPT if short else None,
        "append-system-prompt": _instructions(plan) or None,
        "exclude-tools": excluded,
        "mcp-config": _json({"mcpServers": servers}),
        "allowed-mcp-server-names": list(servers),  # keeps out the workspace's .mcp.json
    }
    return {name: value for name, value in options.items() if value is not None}


def parsed(options: Options) -> Json:
    """As Qwen Code 0.24 holds them once it has read its command line."""
    return {re.sub(r"-(.)", lambda m: m[1].upper(), name): value for name, value in options.items()}


def _mcp_servers(plan: Plan) -> Json:
    headers = {"Authorization": f"Bearer {plan.grant.token}"}
    servers: Json = {
        label: {"httpUrl": url, "headers": headers, "timeout": FOREVER_MS, "alwaysLoadTools": True}
        for label, url in mcp_urls(plan).items()
    }
    for tool in plan.agent.mcp_tools:
        servers[tool.label]["alwaysLoadTools"] = not tool.deferred
    for label, functions in function_servers(plan).items():
        servers[label]["includeTools"] = [function.name for function in functions]
        servers[label]["alwaysLoadTools"] = not functions[0].deferred
    return servers


def _instructions(plan: Plan) -> str:
    """Over ACP there is no other place for a schema. The conversation checks the answer."""
    paragraphs = [plan.agent.instructions] if plan.agent.instructions else []
    if (schema := plan.agent.output_schema) is not None:
        paragraphs.append(
            "A program reads your final answer. It must be one JSON value that fits this JSON "
            f"Schema, with no other text and no code fence:\n{_json(schema)}"
        )
    return "\n\n".join(paragraphs)


def _model(config: Config, plan: Plan) -> Json:
    model: Json = {"maxRetries": 0, "timeout": FOREVER_MS}  # the gateway's job, and the deadline's
    if plan.grant.context_window:
        model["contextWindowSize"] = plan.grant.context_window
    effort = {"reasoning_effort": plan.agent.effort} if plan.agent.effort else {}
    if extra := effort | plan.agent.model_options:
        model["extra_body"] = extra
    if Feature.ATTACHMENTS in config.features:
        model["modalities"] = {"image": True}  # else a model that it does not know gets none
    return model


def _json(value: Json) -> str:
    return msgspec.json.encode(value).decode()
