"""Start a throw-away PostgreSQL and some servers on this machine, behind one address."""

import argparse
import os
import signal
import sys
import time
from contextlib import ExitStack, suppress
from tempfile import TemporaryDirectory

from tests.support.balancer import Balancer
from tests.support.cluster import Cluster
from tests.support.postgres import Postgres
from tests.support.server import PINNED_CLIS

_OWN = ("ABX_AGENTS_STATE_DIR", "ABX_AGENTS_DATABASE_URL")


def settings():
    """The caller's environment, in the place of the one that tests give a server."""
    unset = dict.fromkeys(["OPENAI_BASE_URL", "OPENAI_API_KEY", "ABX_SERVER_DRAIN_TIMEOUT"])
    theirs = {name: value for name, value in os.environ.items() if name not in _OWN}
    return unset | theirs | {"PATH": f"{PINNED_CLIS}:{os.environ['PATH']}"}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.cluster", description=__doc__)
    parser.add_argument("--port", type=int, default=9000)
    parser.add_argument("--servers", type=int, default=2)
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        root = stack.enter_context(TemporaryDirectory(prefix="abx-cluster-"))
        postgres = stack.enter_context(Postgres())
        cluster = Cluster(root, None, postgres, options.servers, **settings())
        try:
            balancer = stack.enter_context(Balancer(cluster.servers, options.port))
            stack.enter_context(cluster)
        except (OSError, AssertionError) as error:
            sys.exit(str(error))
        for server in cluster:
            print(f"Server {server.process.pid} is on {server.url}, with its log in {server.root}.")
        print(f"Each request to http://127.0.0.1:{balancer.port} goes to the next of them.")
        print("Ctrl-C stops them, and deletes all that they stored.", flush=True)
        while True:
            time.sleep(3600)


if __name__ == "__main__":
    main()
