"""A server to hurt, and the loopback services around it."""

from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from agent_sandbox.runtime.store.sqlite import READERS
from tests.chaos.witness import Witness
from tests.support.mcp import McpServer
from tests.support.receiver import Receiver
from tests.support.server import EVERYTHING, MODEL_KEY, PINNED_CLIS, SYSTEM_PATH, Server, eventually

MCP_SECRET = "planted-mcp-header-5d0c1f7e9a"
ENV_SECRET = "planted-variable-8b2e4a6c3d"
WEBHOOKS = {
    "agent.session.created": "agent.session.created",
    "agent.session.in_progress": "agent.session.in_progress",
    "agent.session.idle": "agent.session.idle",
    "agent.session.failed": "agent.session.failed",
    "agent.session.requires_action": "agent.session.action_required",
}
"""The webhook that each event of a stream makes due."""

_SQLITE_POOL = 2 * (READERS + 2) + 2  # descriptors: two for each connection, -shm and the sync


class Rig(ExitStack):
    def __init__(self, root):
        super().__init__()
        self.root = root

    def __enter__(self):
        with ExitStack() as stack:
            self.witness = stack.enter_context(Witness(self.root / "bin"))
            self.receiver = stack.enter_context(Receiver())
            self.mcp = stack.enter_context(McpServer(token=MCP_SECRET))
            self.start_servers(stack)
            self.push(stack.pop_all())
        return self

    def start_servers(self, stack):
        self.directory = self.root / "server"
        server = Server(self.directory, self.witness.url, **self.options())
        self.servers = [stack.enter_context(server)]
        self.server = server  # the one that a fault hits
        self.front = server  # what users connect to

    def aim_at(self, session_id):
        """Make `server` the one that runs this session."""

    def options(self):
        return dict(
            checked=False,
            PATH=f"{self.witness.directory}:{PINNED_CLIS}:{SYSTEM_PATH}",
            ABX_AGENTS_READABLE_PATHS=f"{self.witness.directory},{PINNED_CLIS.parent}",
            # Few slots and a short idle time, so that turns queue and CLIs are evicted and resumed.
            ABX_AGENTS_MAX_TURNS=4,
            ABX_AGENTS_MAX_PROCESSES=5,
            ABX_AGENTS_MAX_SPARES=1,
            ABX_AGENTS_IDLE_TIMEOUT=0.8,
            ABX_SERVER_DRAIN_TIMEOUT=50,
            ABX_AGENTS_WEBHOOK_TIMEOUT=0.5,
            ABX_AGENTS_WEBHOOK_RETRY_DELAY=0.05,
            **EVERYTHING,
        )

    def prepare(self):
        """Subscribe to every webhook, and note the descriptors of a server with nothing to do."""
        endpoint = self.server.client.webhooks.create(
            name="chaos", url=self.receiver.url, event_types=list(WEBHOOKS.values())
        )
        self.secrets = [MODEL_KEY, MCP_SECRET, ENV_SECRET, endpoint.signing_secret]
        self.server.client.close()
        eventually(
            lambda: all(self._are_pooled(self.process)), "the server to close the connection"
        )
        self.idle_descriptors = self.descriptors()

    @property
    def process(self):
        return psutil.Process(self.server.process.pid)

    def agents(self):
        """Every process that a server of this rig has started, also one that outlived it."""
        found = set(self._descendants())
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if f"{self.root}/" in _whereabouts(process) or self._is_supervisor(process):
                    found.add(process)
        return found

    def clis(self, session_id=""):
        """The CLIs that the present servers run, or that of one session."""
        found = []
        for process in self._descendants():
            with suppress(psutil.Error):
                words = process.cmdline()
                is_cli = "app-server" in words[:4] or process.exe().endswith("/node")
                if is_cli and f"/homes/{session_id}" in _whereabouts(process):
                    found.append(process)
        return found

    def descriptors(self):
        """How many the servers have open, apart from their pooled connections."""

        def count(process):
            database = [file for file in process.open_files() if "/state.db" in file.path]
            pooled = sum(self._are_pooled(process)) + min(len(database), _SQLITE_POOL)
            return process.num_fds() - pooled

        return sum(map(count, self._processes()))

    def services(self):
        """The ports to which a server may keep connections."""
        ports = {each.server_port for each in (self.witness, self.receiver, self.mcp)}
        return ports | {self.server.postgres.port} if self.server.postgres else ports

    def _are_pooled(self, process):
        services = self.services()
        return [each.raddr.port in services for each in process.net_connections() if each.raddr]

    def _processes(self):
        return [psutil.Process(each.process.pid) for each in self.servers]

    def _descendants(self):
        return [child for each in self._processes() for child in each.children(recursive=True)]

    def _is_supervisor(self, process):
        return str(self.witness.directory / "codex") in process.cmdline()


def _whereabouts(process):
    """Text that names a CLI's home on the host. In a sandbox, only its mounts do."""
    environ = process.environ()
    home = environ.get("CODEX_HOME") or environ.get("QWEN_HOME", "")
    if home.startswith("/agent/"):
        with suppress(OSError):
            return Path(f"/proc/{process.pid}/mountinfo").read_text()
    return home
