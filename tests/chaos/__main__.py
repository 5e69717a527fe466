"""Inject faults into throw-away servers under mixed traffic, and check that nothing is lost."""

import argparse
import multiprocessing
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.chaos import cluster
from tests.chaos.faults import OTHERS
from tests.chaos.rig import Rig
from tests.chaos.run import Run, schedule


def torment(kind, root, seed, faults):
    """One server's share, up to the first problem. Gives the problems, figures and slowest stop."""
    with kind(root) as rig:
        run = Run(rig, seed)
        for number, fault in enumerate(faults, 1):
            try:
                problems = run.suffer(fault)
            except Exception:
                problems = {"the round broke off": [traceback.format_exc()]}
            lines = [f"{name}: {each}" for name, found in problems.items() for each in found]
            heading = f"server {root.name}: {number}/{len(faults)} {fault.__name__}"
            print(heading, *lines, sep="\n    ", flush=True)
            if problems:
                break
    return problems, run.figures(), run.slowest_stop


def on_stop(handler):
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


def stop_workers(*_):
    for worker in multiprocessing.active_children():
        worker.terminate()


def unwind(*_):
    """Exit a worker, which stops its servers. A second signal must not break that off."""
    on_stop(lambda *_: None)
    sys.exit("The run was stopped.")


def read_options():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--kills", type=int, help="SIGKILLs among them; by default a quarter")
    parser.add_argument("--servers", type=int, default=2, help="how many share the faults")
    parser.add_argument(
        "--cluster", action="store_true", help="make each of those three servers on one PostgreSQL"
    )
    options = parser.parse_args()
    options.kills = options.faults // 4 if options.kills is None else options.kills
    if not (0 <= options.kills <= options.faults and 0 < options.servers <= options.faults):
        parser.error("--kills can be 0 to --faults, and --servers 1 to --faults")
    return options


def main():
    options = read_options()
    on_stop(stop_workers)
    kind, others = (cluster.ClusterRig, cluster.OTHERS) if options.cluster else (Rig, OTHERS)
    faults, servers = schedule(options.seed, options.faults, options.kills, others), options.servers
    root, started = Path(tempfile.mkdtemp(prefix="chaos-")).resolve(), time.monotonic()
    print(f"If anything breaks, each server's state and log stay in {root}.", flush=True)
    with ProcessPoolExecutor(servers, initializer=on_stop, initargs=[unwind]) as pool:
        shares = [
            pool.submit(torment, kind, root / str(n), f"{options.seed}/{n}", faults[n::servers])
            for n in range(servers)
        ]
    problems, figures, stops = zip(*(share.result() for share in shares), strict=True)
    if any(problems):
        sys.exit("An invariant broke: see above.")
    shutil.rmtree(root)
    print(f"\nNo invariant broke in {len(faults)} faults and {time.monotonic() - started:.0f} s.")
    for counts in (Counter(fault.__name__ for fault in faults), sum(figures, Counter())):
        for name, count in sorted(counts.items()):
            print(f"{count:8} {name}")
    print(f"{max(stops):6.1f} s for the slowest SIGTERM")


if __name__ == "__main__":
    main()
