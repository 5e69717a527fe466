"""Measure the server against the bare CLIs, and print a table. Exits with 1 if a row is missed."""

import argparse
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import uvloop

from benchmarks import cluster, download, large, load, reads, size, survey, turns
from benchmarks.figures import HEADER, Figure
from benchmarks.rig import Rig, service

ROWS = {
    "later-turn": turns.later_turn,
    "first-turn": turns.first_turn,
    "long-answer": turns.long_answer,
    "read": reads.read_session,
    "many-sessions": size.many_sessions,
    "long-session": size.long_session,
    "load": load.load,
    "streaming": load.streaming_cpu,
    "large-text": large.large_text,
    "peak-memory": large.peak_memory,
    "schemas": large.tool_schemas,
    "download": download.download,
    "survey": survey.survey,
    "cli-memory": turns.cli_memory,
    "postgresql": cluster.later_turn,
    "scaling": cluster.scaling,
    "takeover": cluster.takeover,
    "database-cost": cluster.database_cost,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}")
    parser.add_argument("--quick", action="store_true", help="a few samples: shows that it runs")
    parser.add_argument("--write", action="store_true", help="update docs/performance.md")
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]!r}; choose from {', '.join(ROWS)}")
    if options.write and (options.rows or options.quick):
        parser.error("--write takes a full run")
    if (busy := os.getloadavg()[0]) > os.cpu_count() / 2:
        print(f"The load average is {busy:.1f}, so expect noisy figures.", file=sys.stderr)

    figures = uvloop.run(_measure(options.rows or list(ROWS), options.quick))
    if options.write:
        from benchmarks import report  # matplotlib stays out of the process while it measures

        report.write(figures)
    return 0 if options.quick or all(figure.met for figure in figures) else 1


async def _measure(names: list[str], quick: bool) -> list[Figure]:
    figures = []
    print(HEADER, flush=True)
    with service("model") as model:
        for name in names:
            with TemporaryDirectory(prefix="abx-bench-") as scratch:
                rig = Rig(Path(scratch), f"http://127.0.0.1:{model.port}/v1", quick)
                async for figure in ROWS[name](rig):
                    print(figure.line, flush=True)
                    figures.append(figure)
    return figures


if __name__ == "__main__":
    sys.exit(main())
