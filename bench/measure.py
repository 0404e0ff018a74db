"""Timing commands side by side, and the table that shows the figures."""

import json
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

GNU_TIME = "/usr/bin/time"
# A command is run again until it has had this many seconds or this many runs.
SECONDS_EACH = 4.0
MOST_RUNS = 30

HEADING = """| Job | Time | Memory | Beside | Time | Memory | Ratio | Target | Met |
|---|--:|--:|---|--:|--:|---|---|---|"""


class Skipped(Exception):
    """A peer or an input is missing."""


class Disagreement(Exception):
    """A tool failed or gave another answer, so its time means nothing."""


def need(*programs: str) -> None:
    if missing := [program for program in programs if not shutil.which(program)]:
        raise Skipped(f"{', '.join(missing)} is not installed")


def agree(what: str, ours: object, theirs: object) -> None:
    if ours != theirs:
        raise Disagreement(f"{what}: {ours} against {theirs}")


@dataclass
class Run:
    """One command with its figures. The first run gives its answer and its peak memory, and warms the caches."""

    command: Sequence[str | Path]
    folder: Path

    def __post_init__(self) -> None:
        with tempfile.NamedTemporaryFile("r") as usage:
            # A child of Python would inherit Python's own peak memory.
            start = time.perf_counter()
            done = subprocess.run(
                [GNU_TIME, "-q", "-f", "%M", "-o", usage.name, *self.command],
                cwd=self.folder,
                capture_output=True,
                text=True,
                errors="replace",
                check=False,
            )
            self.first = time.perf_counter() - start
            self.megabytes = int(usage.read().split()[-1]) / 1024
        self.status, self.output, self.errors = done.returncode, done.stdout, done.stderr
        self.samples: list[float] = []

    def wants_more(self) -> bool:
        return (
            self.first < 2 * SECONDS_EACH
            and sum(self.samples) < SECONDS_EACH
            and len(self.samples) < MOST_RUNS
        )

    def again(self) -> None:
        start = time.perf_counter()
        status = subprocess.call(
            self.command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        self.samples.append(time.perf_counter() - start)
        agree("exit status of a repeated run", status, self.status)

    @property
    def seconds(self) -> float:
        return statistics.median(self.samples or [self.first])

    def answer(self) -> Any:
        """The JSON that iopkit printed."""
        if self.status not in (0, 1, 3):
            raise Disagreement(f"iopkit ended with status {self.status}: {self.errors.strip()[:200]}")
        return json.loads(self.output)


def time_together(*runs: Run) -> None:
    """Takes turns, so that a busy spell of the machine slows every command."""
    while pending := [run for run in runs if run.wants_more()]:
        for run in pending:
            run.again()


def figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def cells(run: Run) -> list[str]:
    duration = f"{figure(run.seconds)} s" if run.seconds >= 1 else f"{figure(run.seconds * 1000)} ms"
    return [duration, f"{figure(run.megabytes)} MB"]


def line(*columns: str) -> str:
    return f"| {' | '.join(columns)} |"


def verdict(is_met: bool) -> str:
    return "yes" if is_met else "**no**"


def faster(job: str, ours: Run, name: str, peer: Run, speed: float, memory: float | None = None) -> str:
    """The row for a target of at least `speed` times as fast, in at most `memory` of the peer's memory."""
    time_together(ours, peer)
    gain, share = peer.seconds / ours.seconds, ours.megabytes / peer.megabytes
    target = f"{figure(speed)}× as fast" + (f", {memory}× the memory" if memory else "")
    return line(
        job,
        *cells(ours),
        name,
        *cells(peer),
        f"{figure(gain)}× as fast, {share:.2g}× the memory",
        target,
        verdict(gain >= speed and share <= (memory or share)),
    )


def costs(
    job: str, ours: Run, name: str, base: Run, most_time: float | None, most_memory: float | None = None
) -> str:
    """The row for a target of at most so many times the time or the memory of another run."""
    time_together(ours, base)
    ratios = [
        (ours.seconds / base.seconds, most_time, "time"),
        (ours.megabytes / base.megabytes, most_memory, "memory"),
    ]
    return line(
        job,
        *cells(ours),
        name,
        *cells(base),
        ", ".join(f"{figure(ratio)}× the {what}" for ratio, _, what in ratios),
        ", ".join(f"at most {most}× the {what}" for _, most, what in ratios if most),
        verdict(all(ratio <= (most or ratio) for ratio, most, _ in ratios)),
    )
