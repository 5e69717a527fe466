"""The runtime's settings.

The settings module fills each field from `ABX_AGENTS_<FIELD>`, unless a comment names another
source. `make docs` copies the fields' and the features' docstrings into `docs/reference/`.
"""

from datetime import timedelta
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

MIB = 1024 * 1024
LEASE_TIMEOUT = 15

Count = Annotated[int, Meta(gt=0)]
Seconds = Annotated[float, Meta(gt=0)]


class Feature(StrEnum):
    """A group of refusals that the operator can lift."""

    FUNCTION_TOOLS = "function_tools"
    """Function tools and their results, and `tool_choice` in Responses."""
    STEERING = "steering"
    """Input during a turn joins it."""
    STRUCTURED_OUTPUT = "structured_output"
    """Answers that fit a JSON schema."""
    ATTACHMENTS = "attachments"
    """Images and files in input, and uploads with any purpose or an expiry."""
    MULTI_AGENT = "multi_agent"
    """`multi_agent.enabled: true`."""
    HOSTED_ENVIRONMENTS = "hosted_environments"
    """Settings for `openai_hosted`: files, variables, templates, setup commands, packages, skills,
    plugins, size and network. Also stdio MCP servers, variable credentials and `outputs/`."""
    HISTORY = "history"
    """Earlier messages as input, conversations, branches, token counts and compaction."""
    AGENT_OPTIONS = "agent_options"
    """Web search, tool search, service tiers, reasoning options, a default environment, MCP
    approvals and filters, OAuth refresh, and changes to a session's agent and vaults."""
    MEMORY = "memory"
    """Memory stores, history stores and their tools."""
    OUTCOMES = "outcomes"
    """A grader judges the work by a rubric, and the agent revises it."""
    BUDGETS = "budgets"
    """A session's `spend_control` and `expires_after`."""
    DURABLE_VAULTS = "durable_vaults"
    """Vaults are sealed on disk. On by default; without it they are in memory, on SQLite only."""
    EXECUTORS = "executors"
    """A session's `workspace_directory` is on the caller's machine, and not the server's."""
    AUTOMATIONS = "automations"
    """Turns that start at set times, and the `automations` tool."""
    WEBHOOK_OPTIONS = "webhook_options"
    """Webhooks for background responses, and rotating a secret with an overlap."""
    CHAT_COMPLETIONS = "chat_completions"
    """`POST /v1/chat/completions`."""
    SDK_ITEMS = "sdk_items"
    """A response's commands and tool calls have the SDK's own types, and not this server's."""


class Config(Struct, frozen=True, kw_only=True):
    state_dir: Path
    """Holds all state. The default is `<data>/state`."""
    workspace: Path
    """For sessions that name none: `/workspace` if that is free, or else `<data>/workspace`."""
    responses_workspace: Path | None = None
    """One workspace for all responses, whatever their `user`."""
    database_url: str | None = None
    """`postgresql://user:password@host/database`, to use in place of SQLite."""
    peer_url: str | None = None
    """Where other servers reach this one, for executors, such as `http://10.0.0.5:8000`."""
    secret_key: str | None = None
    """Seals stored secrets, and can never change. Otherwise one is made in `secret.key`."""
    features: frozenset[Feature] = frozenset()
    """The features to turn on, or `all`."""
    default: str | None = None  # or from the file that ABX_AGENTS_CONFIG names
    """The adapter when a request names none: `codex`, unless this says `qwen-code`."""
    traces: bool = False
    """Give each ended turn a one-span trace, at its session's `/traces`."""
    retention: timedelta | None = None
    """Delete sessions and responses unused for this long: `30d`, or in `s`, `h` or `w`."""

    model_url: str = "https://api.openai.com/v1"  # OPENAI_BASE_URL
    """The model endpoint for both CLIs."""
    model_key: str | None = None  # OPENAI_API_KEY or CODEX_API_KEY
    """Its key, which no CLI sees."""
    model: str | None = None  # OPENAI_MODEL
    """The model, or the bridge's route, when a request names only an adapter."""
    model_retries: Annotated[int, Meta(ge=0)] = 2
    """How often a failed model call is repeated. A rate limit uses none."""
    cli_login: bool = False
    """Use your own Codex or Qwen Code login in place of a key. Agents can read it."""
    bridge: Path | None = None
    """A TOML file of model routes, which then take every model call."""

    isolation: Literal["auto", "bubblewrap", "landlock", "none"] = "auto"
    """What confines agents."""
    network: Literal["proxy", "host"] = "proxy"
    """Give each agent a network of its own behind a proxy, or the host's."""
    allow_hosts: tuple[str, ...] = ()
    """Private hosts that agents may reach: names, addresses or ranges, with optional ports."""
    readable_paths: tuple[Path, ...] = ()
    """More paths that agents can read."""
    writable_paths: tuple[Path, ...] = ()
    """More paths that agents can write."""
    passthrough_env: tuple[str, ...] = ()
    """More of the server's variables that agents get. A key or a token stops the start."""
    allow_private_urls: bool = False
    """Admit private and loopback hosts for webhooks and credentials."""
    webhook_allow_http: bool = False
    """Admit `http` URLs for webhooks and credentials."""

    max_turns: Count = 8
    """Turns that run at once on this server. The rest queue."""
    max_processes: Count = 16
    """Live CLIs. Past it, an idle one stops. Unless set, it rises with the limit on turns."""
    max_spares: Annotated[int, Meta(ge=0)] = 4
    """CLIs started ahead of need, within the limit on processes. 0 starts none."""
    max_queued_inputs: Count = 100
    """Inputs that wait in one session. Past it: 429."""
    max_streams: Count = 4096
    """Open streams and sockets. Past it: 429."""
    max_vaults: Count = 100
    """Vaults of one owner."""
    max_credentials: Count = 100
    """Credentials in one vault."""
    max_webhook_endpoints: Count = 100
    """Webhook endpoints of one owner."""
    max_automations: Count = 1000
    """Automations of one owner that are not completed."""
    max_stores: Count = 100_000
    """Memory stores that one owner creates, and history stores likewise."""
    max_notes: Count = 10_000
    """Notes in one memory store."""
    max_file_bytes: Count = 10 * MIB
    """One uploaded or inline file."""
    max_artifact_bytes: Count = 10 * MIB
    """One artifact, unless it is found by the search of `outputs/`."""
    max_upload_bytes: Count = 1024 * MIB
    """All of one owner's uploads, and its skills likewise."""
    max_output_bytes: Count = 64 * MIB
    """One turn's output. Past it, the turn fails."""
    max_line_bytes: Count = 64 * MIB
    """One message from a CLI. Past it, the turn fails."""
    max_memory_bytes: Count = 8192 * MIB
    """Memory of one `medium` sandbox. Past it, the command is killed."""
    max_pids: Count = 4096
    """Its processes and threads."""
    max_disk_bytes: Count = 32768 * MIB
    """Its files."""
    turn_timeout: Seconds = 1800
    """A turn's deadline."""
    idle_timeout: Seconds = 300
    """How long an idle CLI stays alive."""
    lease_timeout: Annotated[float, Meta(ge=2)] = LEASE_TIMEOUT
    """On PostgreSQL, when a silent server's work moves to the others. At least 2."""
    setup_timeout: Seconds = 600
    """The deadline for an environment's packages, and again for its setup commands."""
    # An executor that was dropped several times in a row waits up to 30 s before it reconnects.
    # After 45 s Codex gives up by itself, and goes on with the turn as if nothing were wrong.
    executor_timeout: Annotated[float, Meta(gt=0, le=40)] = 35
    """How long a running turn waits for its executor to come back. At most 40."""
    webhook_timeout: Seconds = 10
    """The deadline of one webhook delivery."""
    webhook_retry_delay: Seconds = 5
    """The wait before a delivery is repeated. It doubles each time."""

    # These have no variable. They follow from how the server was started.
    environ: dict[str, str] = {}  # the server's own, for allow lists, proxies and `*_env` keys
    has_identities: bool = False  # a policy names owners, so each gets a root of its own
    open_port: int | None = None  # the API's port, if it answers callers who have no token
    private_files: tuple[Path, ...] = ()  # the policy, bridge and config files
    server_secrets: tuple[str, ...] = ()  # the API's own tokens, for redaction
