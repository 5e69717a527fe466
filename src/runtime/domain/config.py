"""The runtime's settings.

The settings module fills each field from `ABX_AGENTS_<FIELD>`, unless a comment names another
source. `docs/settings.md` says what they mean.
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
    STEERING = "steering"
    STRUCTURED_OUTPUT = "structured_output"
    ATTACHMENTS = "attachments"
    MULTI_AGENT = "multi_agent"
    HOSTED_ENVIRONMENTS = "hosted_environments"
    HISTORY = "history"
    AGENT_OPTIONS = "agent_options"
    MEMORY = "memory"
    OUTCOMES = "outcomes"
    BUDGETS = "budgets"
    DURABLE_VAULTS = "durable_vaults"
    EXECUTORS = "executors"
    AUTOMATIONS = "automations"
    WEBHOOK_OPTIONS = "webhook_options"
    CHAT_COMPLETIONS = "chat_completions"
    SDK_ITEMS = "sdk_items"


class Config(Struct, frozen=True, kw_only=True):
    state_dir: Path
    workspace: Path
    responses_workspace: Path | None = None
    database_url: str | None = None
    peer_url: str | None = None
    secret_key: str | None = None
    features: frozenset[Feature] = frozenset()
    default: str | None = None  # or from the file that ABX_AGENTS_CONFIG names
    traces: bool = False
    retention: timedelta | None = None

    model_url: str = "https://api.openai.com/v1"  # OPENAI_BASE_URL
    model_key: str | None = None  # OPENAI_API_KEY or CODEX_API_KEY
    model: str | None = None  # OPENAI_MODEL
    model_retries: Annotated[int, Meta(ge=0)] = 2
    cli_login: bool = False
    bridge: Path | None = None

    isolation: Literal["auto", "bubblewrap", "landlock", "none"] = "auto"
    network: Literal["proxy", "host"] = "proxy"
    allow_hosts: tuple[str, ...] = ()
    readable_paths: tuple[Path, ...] = ()
    writable_paths: tuple[Path, ...] = ()
    passthrough_env: tuple[str, ...] = ()
    allow_private_urls: bool = False
    webhook_allow_http: bool = False

    max_turns: Count = 8
    max_processes: Count = 16
    max_spares: Annotated[int, Meta(ge=0)] = 4
    max_queued_inputs: Count = 100
    max_streams: Count = 4096
    max_vaults: Count = 100
    max_credentials: Count = 100
    max_webhook_endpoints: Count = 100
    max_automations: Count = 1000
    max_stores: Count = 100_000
    max_notes: Count = 10_000
    max_file_bytes: Count = 10 * MIB
    max_artifact_bytes: Count = 10 * MIB
    max_upload_bytes: Count = 1024 * MIB
    max_output_bytes: Count = 64 * MIB
    max_line_bytes: Count = 64 * MIB
    max_memory_bytes: Count = 8192 * MIB
    max_pids: Count = 4096
    max_disk_bytes: Count = 32768 * MIB
    turn_timeout: Seconds = 1800
    idle_timeout: Seconds = 300
    lease_timeout: Annotated[float, Meta(ge=2)] = LEASE_TIMEOUT
    setup_timeout: Seconds = 600
    # An executor that was dropped several times in a row waits up to 30 s before it reconnects.
    # After 45 s Codex gives up by itself, and goes on with the turn as if nothing were wrong.
    executor_timeout: Annotated[float, Meta(gt=0, le=40)] = 35
    webhook_timeout: Seconds = 10
    webhook_retry_delay: Seconds = 5

    # These have no variable. They follow from how the server was started.
    environ: dict[str, str] = {}  # the server's own, for allow lists, proxies and `*_env` keys
    has_identities: bool = False  # a policy names owners, so each gets a root of its own
    open_port: int | None = None  # the API's port, if it answers callers who have no token
    private_files: tuple[Path, ...] = ()  # the policy, bridge and config files
    server_secrets: tuple[str, ...] = ()  # the API's own tokens, for redaction
