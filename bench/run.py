#!/usr/bin/env python3
"""Run iopkit beside its peers, check that the answers agree, and print a Markdown table.

Times are medians of wall time, and memory is the peak resident set. The exit status is 1 if an answer
differs; a missed target only shows in the table.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from jobs import JOBS, ROOT, Bench
from measure import GNU_TIME, HEADING, Disagreement, Skipped


def arguments() -> argparse.Namespace:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__, epilog=f"jobs: {', '.join(JOBS)}")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help="run only the jobs whose names start so")
    parser.add_argument("--iopkit", type=path, help="the program to measure (default: a new release build)")
    parser.add_argument("--merc", type=path, default=ROOT / "bench/merc-peer/target/release/merc-peer")
    parser.add_argument("--osmocom", type=path, help="a checkout of osmo-ttcn3-hacks")
    parser.add_argument(
        "--capture", type=path, help="a legal MQTT capture on port 18831, plain or .xz (default: generated)"
    )
    parser.add_argument(
        "--inputs", type=path, default=ROOT / "target/bench", help="where generated inputs are kept"
    )
    options = parser.parse_args()
    if unknown := [start for start in options.jobs if not any(name.startswith(start) for name in JOBS)]:
        parser.error(f"no job starts with {', '.join(unknown)}")
    if not Path(GNU_TIME).exists():
        parser.error(f"{GNU_TIME} (GNU time) is needed to measure memory")
    return options


def main() -> bool:
    options = arguments()
    if not options.iopkit:
        subprocess.run(["cargo", "build", "--release", "-p", "iopkit"], cwd=ROOT, check=True)
    options.inputs.mkdir(parents=True, exist_ok=True)
    bench = Bench(
        options.iopkit or ROOT / "target/release/iopkit",
        options.merc,
        options.inputs,
        options.osmocom,
        options.capture,
    )
    remarks, all_agree = [], True
    print(HEADING, flush=True)
    for name in (name for name in JOBS if name.startswith(tuple(options.jobs) or "")):
        try:
            for row in JOBS[name](bench):
                print(row, flush=True)
        except Skipped as reason:
            remarks.append(f"- `{name}` was skipped: {reason}")
        except (Disagreement, subprocess.CalledProcessError) as reason:
            remarks.append(f"- `{name}` FAILED: {reason}")
            all_agree = False
    print("", *remarks, sep="\n")
    return all_agree


if __name__ == "__main__":
    sys.exit(not main())
