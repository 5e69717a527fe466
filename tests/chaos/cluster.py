"""Three servers behind a round-robin proxy, and the faults that only they can have."""

import time

import psutil

from tests.chaos import faults
from tests.chaos.clients import Client
from tests.chaos.faults import mid_turn
from tests.chaos.rig import Rig
from tests.support.balancer import Balancer, Relay
from tests.support.cluster import Cluster
from tests.support.postgres import Postgres
from tests.support.server import eventually

SERVERS = 3
LEASE_SECONDS = 8


class ClusterRig(Rig):
    def start_servers(self, stack):
        self.directory = self.root / "servers"
        self.postgres = postgres = stack.enter_context(Postgres())
        # Two slots each, so that turns queue and sessions move.
        options = self.options() | {"ABX_AGENTS_MAX_TURNS": 2, "ABX_AGENTS_MAX_PROCESSES": 3}
        options["ABX_AGENTS_LEASE_TIMEOUT"] = LEASE_SECONDS
        cluster = Cluster(self.directory, self.witness.url, postgres, SERVERS, **options)
        self.links = {}  # each server's own way to the database
        for server in cluster:
            link = self.links[server] = stack.enter_context(Relay(lambda: [postgres.port]))
            url = server.env["ABX_AGENTS_DATABASE_URL"]
            server.configure(
                ABX_AGENTS_DATABASE_URL=url.replace(f":{postgres.port}/", f":{link.port}/")
            )
        self.servers = stack.enter_context(cluster).servers
        self.server = self.servers[0]
        self.front = stack.enter_context(Balancer(self.servers))

    def aim_at(self, session_id):
        holders = self.server.column(
            f"SELECT pid FROM servers JOIN sessions ON holder = epoch WHERE id = '{session_id}'"
        )
        # A short turn may have ended, and its CLI with it.
        running = (each for each in self.servers if str(each.process.pid) in holders)
        self.server = next(running, self.server)

    def services(self):
        return super().services() | {link.port for link in self.links.values()}

    def is_member(self, server):
        sql = f"SELECT count(*) FROM servers WHERE pid = {server.process.pid}"
        return next(each for each in self.servers if each is not server).column(sql) != ["0"]

    def await_all(self):
        def is_ready(server):
            answer = Client(server).once("GET", "/health", headers={"Connection": "close"})
            return answer and answer.is_success

        eventually(lambda: all(map(is_ready, self.servers)), "every server to be ready")


def lose_server(run, user):
    """It comes back only after the others have taken its work."""
    with mid_turn(run, user):
        (server := run.rig.server).kill()
        eventually(lambda: not run.rig.is_member(server), "the lease to run out")
    server.start()


def freeze_server(run, user):
    with mid_turn(run, user):
        run.rig.server.freeze()
        try:
            _await_takeover(run.rig)
            time.sleep(user.random.uniform(0, 1))
        finally:
            run.rig.server.thaw()
    run.rig.await_all()


def pause_server(run, user):
    """For less than its lease."""
    with mid_turn(run, user, "deltas=1 sleep=0.5 deltas=20"):
        run.rig.server.freeze()
        time.sleep(user.random.uniform(0.2, 1.5))
        run.rig.server.thaw()


def cut_off_server(run, user):
    """From the database alone. Users still reach it."""
    with mid_turn(run, user):
        (link := run.rig.links[run.rig.server]).cut()
        try:
            _await_takeover(run.rig)
        finally:
            link.mend()
    run.rig.await_all()


def restart_database(run, user):
    with mid_turn(run, user, "interval=0.01 deltas=200"):
        run.rig.postgres.restart()
    run.rig.await_all()


def stop_database(run, user):
    """For longer than every lease."""
    with mid_turn(run, user):
        run.rig.postgres.stop()
        time.sleep(LEASE_SECONDS)
        run.rig.postgres.start()
    run.rig.await_all()


OTHERS = (
    lose_server,
    freeze_server,
    pause_server,
    cut_off_server,
    restart_database,
    stop_database,
    faults.drain_server,
    *faults.OTHERS,
)
HARMLESS = (pause_server,)


def _await_takeover(rig):
    """By then none of the server's CLIs may be alive."""
    eventually(lambda: not rig.is_member(rig.server), "the lease to run out")
    alive = [
        each
        for each in rig.process.children(recursive=True)
        if each.status() != psutil.STATUS_ZOMBIE
    ]
    assert not alive, f"{alive} outlived their server's lease."
