"""Measure the server against the bare CLIs, and print a table. Exits with 1 if a row is missed."""

import argparse
import os
import sys
from collections.abc import AsyncIterator, Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import uvloop

from benchmarks import cluster, download, large, load, reads, size, survey, turns
from benchmarks.figures import HEADER, Figure
from benchmarks.rig import Rig, service

Row = Callable[[Rig], AsyncIterator[Figure]]

ROWS = {
    "later-turn": turns.later_turn,
    "first-turn": turns.first_turn,
    "resumed-turn": turns.resumed_turn,
    "certificates": turns.with_certificates,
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
    "cli-memory": turns.cli_memory,
    "postgresql": cluster.later_turn,
    "scaling": cluster.scaling,
    "takeover": cluster.takeover,
    "database-cost": cluster.database_cost,
}
SURVEY = {"survey": survey.survey}  # it has a table of its own, and runs only if it is named


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    known = ROWS | SURVEY
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(known)}")
    parser.add_argument("--quick", action="store_true", help="a few samples: shows that it runs")
    parser.add_argument("--write", action="store_true", help="update docs/performance.md")
    options = parser.parse_args()
    if unknown := [name for name in options.rows if name not in known]:
        parser.error(f"there is no row {unknown[0]!r}; choose from {', '.join(known)}")
    if options.write and (options.rows not in ([], list(SURVEY)) or options.quick):
        parser.error("--write takes a full run, or the survey")
    if (busy := os.getloadavg()[0]) > os.cpu_count() / 2:
        print(f"The load average is {busy:.1f}, so expect noisy figures.", file=sys.stderr)

    rows = {name: known[name] for name in options.rows} or ROWS
    figures = uvloop.run(_measure(rows, options.quick))
    if options.write:
        from benchmarks import report  # matplotlib stays out of the process while it measures

        (report.write_survey if rows == SURVEY else report.write)(figures)
    return 0 if options.quick or all(figure.met for figure in figures) else 1


async def _measure(rows: dict[str, Row], quick: bool) -> list[Figure]:
    figures = []
    print(HEADER, flush=True)
    with service("model") as model:
        for name, row in rows.items():
            started = perf_counter()
            with TemporaryDirectory(prefix="abx-bench-") as scratch:
                rig = Rig(Path(scratch), f"http://127.0.0.1:{model.port}/v1", quick)
                async for figure in row(rig):
                    print(figure.line, flush=True)
                    figures.append(figure)
            print(f"{name} took {perf_counter() - started:.0f} s", file=sys.stderr)
    return figures


if __name__ == "__main__":
    sys.exit(main())
