"""Codex's configuration. All of it is sent afresh at each start, and none is kept in a file."""

from agent_sandbox.runtime.adapters.adapter import Plan
from agent_sandbox.runtime.adapters.codex import certificates, executor, tools
from agent_sandbox.runtime.adapters.codex.rollout import framed
from agent_sandbox.runtime.adapters.functions import FOREVER_MS, function_servers, mcp_urls
from agent_sandbox.runtime.adapters.home import ATTACHMENTS
from agent_sandbox.runtime.adapters.rpc import Json
from agent_sandbox.runtime.adapters.short_prompt import SHORT_PROMPT, multi_agent
from agent_sandbox.runtime.domain.config import Config
from agent_sandbox.runtime.isolation.launcher import Launch, Launcher

MCP_STARTUP_SECONDS = 60
RESULT_TOKENS = 10_000_000  # by default Codex would cut the middle out of a function's result
SCHEMA_BYTES = 10_000_000  # by default it would strip a schema of over 5 kB to its top level
STREAM_RETRIES = 2

# With "never", Codex 0.177 rejects each command that has `rm -f` in it. So it asks, and we agree.
# Not where its own sandbox is the only one, since a command that is agreed to may leave that.
_ASK_THE_SERVER = {"granular": {"sandbox_approval": True, "rules": True, "mcp_elicitations": False}}

_FEATURES_OFF = (
    # These reach other hosts, or call the model on their own.
    *("api_key_model_discovery", "apps", "daemon_auto_start", "daemon_updates", "memories"),
    *("plugins", "remote_plugin", "skill_mcp_dependency_install", "tool_suggest"),
    "goals",  # would let the model start turns by itself
    "hooks",
    "instant_interrupt",  # a steer would drop the message that is being written
    "shell_snapshot",  # writes the environment to disk
    "unbounded_connection_retries",
)
_SWITCHES = (
    *(f"features.{feature}=false" for feature in _FEATURES_OFF),
    *(f'otel.{kind}exporter="none"' for kind in ("", "metrics_", "trace_")),
    "allow_login_shell=false",  # it would reset PATH
    "analytics.enabled=false",
    "check_for_update_on_startup=false",
    'cli_auth_credentials_store="file"',
    "features.retain_client_developer_messages=true",  # or a compaction drops system messages
    "feedback.enabled=false",
    'mcp_oauth_credentials_store="file"',
    "skills.bundled.enabled=false",
    "tools.experimental_request_user_input.enabled=false",  # nobody is there to answer
)
_SHORT_OPTIONS = {"include_permissions_instructions": False, "features.view_image": False}
ARGUMENTS = [argument for switch in _SWITCHES for argument in ("-c", switch)]


def thread_settings(config: Config, plan: Plan, launcher: Launcher, launch: Launch) -> Json:
    """For `thread/start` and `thread/resume`.

    There is no `cwd`, for naming it would make Codex trust the workspace's own configuration.
    """
    agent = plan.agent
    options = {
        "model_providers.server": _provider(config, plan),
        "model_context_window": plan.grant.context_window,
        "model_reasoning_effort": agent.effort,
        "model_reasoning_summary": agent.summary,
        "model_verbosity": agent.verbosity or "medium",  # the API's default; Codex's is low
        "web_search": agent.web_search.mode if agent.web_search else "disabled",
        "tools.web_search": tools.web_search(agent),
        "features.code_mode": tools.code_mode(agent),
        "features.current_time_reminder": agent.time_awareness or None,
        # Left out, a resumed thread would keep its earlier one. Codex sends no "default".
        "service_tier": agent.model_options.get("service_tier", "default"),
        "agents.enabled": multi_agent(plan),
        "agents.max_concurrent_threads_per_session": agent.max_subagents,
        "mcp_servers": _mcp_servers(plan),
        "shell_environment_policy.exclude": [certificates.VARIABLE],
        "shell_environment_policy.set": {
            **certificates.for_commands(plan, launcher),
            **plan.env,
            "HOME": str(plan.paths.inside(launch.user_home)),
        },
        **(_SHORT_OPTIONS if plan.grant.short_prompt else {}),
        **(executor.options(plan) if plan.remote else _confinement(config, plan, launcher, launch)),
    }
    unconfined = options.get("sandbox_mode") == "danger-full-access"
    return {
        "model": plan.grant.model,
        "modelProvider": "server",
        "approvalPolicy": _ASK_THE_SERVER if unconfined else "never",
        "baseInstructions": SHORT_PROMPT if plan.grant.short_prompt else None,
        "developerInstructions": framed(agent.instructions) if agent.instructions else None,
        "config": {name: value for name, value in options.items() if value is not None},
    }


def _provider(config: Config, plan: Plan) -> Json:
    if config.cli_login:
        # Without an address, Codex picks OpenAI's by the kind of login.
        elsewhere = not config.model_url.startswith("https://api.openai.com/")
        access: Json = {"requires_openai_auth": True, "request_max_retries": config.model_retries}
        access |= {"base_url": config.model_url} if elsewhere else {}
    else:
        access = {
            "base_url": plan.grant.model_url,
            "experimental_bearer_token": plan.grant.token,
            "request_max_retries": 0,  # the gateway's job
            "stream_idle_timeout_ms": FOREVER_MS,
        }
    return {
        "name": "Agent Sandbox Server",
        "stream_max_retries": STREAM_RETRIES,
        # Else the newest models, which take no hosted tool, silently get no web search at all.
        "supports_standalone_web_search": True,
        **access,
    }


def _mcp_servers(plan: Plan) -> Json:
    """Functions are among them, since Codex 0.177 cannot change dynamic tools on resume."""
    servers: Json = {
        label: {
            "url": url,
            "http_headers": {"Authorization": f"Bearer {plan.grant.token}"},
            "default_tools_approval_mode": "approve",
            "startup_timeout_sec": MCP_STARTUP_SECONDS,
            "tool_timeout_sec": FOREVER_MS // 1000,
            "tool_input_schema_max_bytes": SCHEMA_BYTES,
        }
        for label, url in mcp_urls(plan).items()
    }
    whole = {"output_token_limit": RESULT_TOKENS}
    remote = {tool.label: tool for tool in plan.agent.mcp_tools}
    for label in (*plan.grant.mcp, *plan.grant.stdio):
        servers[label]["omit_tools_from"] = tools.omitted_from(plan.agent, remote.get(label))
    for label, builtin in plan.grant.builtin.items():
        servers[label]["tools"] = {function.name: whole for function in builtin.functions}
        servers[label]["omit_tools_from"] = ["deferred", "code_mode"]
    for label, functions in function_servers(plan).items():
        servers[label] |= {
            "supports_parallel_tool_calls": True,
            "enabled_tools": [function.name for function in functions],
            "tools": {function.name: whole for function in functions},
            "omit_tools_from": tools.omitted_from(plan.agent, functions[0]),
        }
    return servers


def _confinement(config: Config, plan: Plan, launcher: Launcher, launch: Launch) -> Json:
    if not plan.workspace_tools:
        return {
            "features.shell_tool": False,
            "features.view_image": False,
            "sandbox_mode": "read-only",
        }
    if launcher.isolation != "cli_sandbox":
        return {"sandbox_mode": "danger-full-access"}
    readable = [*launch.readable, *launch.skills, *config.readable_paths, plan.home / ATTACHMENTS]
    writable = [*launch.work_directories, launch.temp, *config.writable_paths]
    filesystem = {
        ":root": "read",
        **{str(path): "deny" for path in launcher.hidden if path.exists()},
        **{str(path): "read" for path in readable},
        **{str(path): "write" for path in writable},
    }
    profile = {"filesystem": filesystem, "network": {"enabled": True}}
    return {"default_permissions": "agent", "permissions.agent": profile}
