"""Writes a run's figures into docs/performance.md, as a table and a plot."""

# ruff: noqa: RUF001

import os
import platform
import re
import sqlite3
from pathlib import Path

import msgspec
import psutil
from matplotlib.figure import Figure as Canvas

from benchmarks.figures import HEADER, Figure
from tests.support.server import PINNED_CLIS, REPOSITORY

PAGE = REPOSITORY / "docs" / "performance.md"
PLOT = PAGE.with_suffix(".png")
_MET, _MISSED = "#2f6f9f", "#c0392b"


def write(figures: list[Figure]) -> None:
    _fill("figures", figures)
    _plot([figure for figure in figures if figure.target is not None])


def write_survey(figures: list[Figure]) -> None:
    _fill("survey", figures)


def _fill(section: str, figures: list[Figure]) -> None:
    table = "\n".join([HEADER, *(figure.line for figure in figures)])
    generated = re.compile(rf"(?<=<!-- {section} -->\n).*(?=<!-- /{section} -->)", re.DOTALL)
    PAGE.write_text(generated.sub(lambda _: f"\n{table}\n\n{_machine()}\n\n", PAGE.read_text()))


def _machine() -> str:
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"Measured on {os.cpu_count()} cores ({processor[1] if processor else platform.machine()}) "
        f"with {psutil.virtual_memory().total / 2**30:.0f} GiB of memory, under Linux, "
        f"Python {platform.python_version()} and SQLite {sqlite3.sqlite_version},\n"
        f"with Codex {_version('@openai/codex')} and Qwen Code {_version('@qwen-code/qwen-code')}."
    )


def _version(package: str) -> str:
    return msgspec.json.decode((PINNED_CLIS.parent / package / "package.json").read_bytes())[
        "version"
    ]


def _plot(figures: list[Figure]) -> None:
    """One scale for all: a speed-up is shown as the fraction of the baseline's time."""
    canvas = Canvas(figsize=(11, 1.2 + 0.32 * len(figures)), layout="constrained")
    axes = canvas.subplots()
    places = range(len(figures))
    shares = [figure.ours / figure.baseline for figure in figures]
    limits = [1 / figure.target if figure.faster else figure.target for figure in figures]
    colours = [_MET if figure.met else _MISSED for figure in figures]
    axes.axvline(1, color="grey", linewidth=0.8)
    axes.hlines(places, 1, shares, colours, linewidth=2)
    axes.scatter(shares, places, 36, colours, zorder=3, label="measured")
    axes.scatter(limits, places, 170, "black", marker="|", zorder=4, label="target: left of here")
    axes.set_xscale("log")
    ticks = (0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5)
    axes.set_xticks(ticks, [f"{tick:g}×" for tick in ticks])
    axes.set_xlabel("Cost over the baseline (less is better)")
    axes.set_yticks(places, [figure.measure for figure in figures], fontsize=9)
    axes.secondary_yaxis("right").set_yticks(places, [f.verdict for f in figures], fontsize=9)
    axes.invert_yaxis()
    axes.minorticks_off()
    axes.grid(axis="y", color="#eeeeee")
    axes.set_axisbelow(True)
    axes.legend(loc="lower left", frameon=False)
    canvas.savefig(PLOT, dpi=110)
