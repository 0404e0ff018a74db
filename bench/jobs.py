"""The rows of the benchmark. Each job runs iopkit beside a peer or a baseline, and checks both answers."""

import lzma
import re
import shutil
import statistics
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import captures
import families
import irregular
import reports
from measure import Disagreement, Run, Skipped, agree, costs, faster, figure, line, need, verdict

ROOT = Path(__file__).resolve().parent.parent
IRREGULAR_STATES = 4**9
RELATIONS = ["strong-bisim", "branching-bisim", "weak-bisim", "traces"]
Rows = Iterator[str]


@dataclass
class Bench:
    program: Path
    merc: Path
    folder: Path
    osmocom: Path | None
    capture: Path | None

    def iopkit(self, folder: Path, *arguments: str | Path) -> Run:
        return Run([self.program, *arguments, "--format", "json"], folder)

    def made(self, name: str, make: Callable[[Path], object]) -> Path:
        """An input, which is kept for later runs."""
        path, draft = self.folder / name, self.folder / f"{name}.draft"
        if not path.exists():
            make(draft)
            draft.rename(path)
        return path

    def family(self, name: str, size: int) -> Path:
        make = families.main if name in ("window", "duplex", "chain", "product", "suite") else irregular.main
        return self.made(f"{name}-{size}", lambda draft: make(name, str(size), str(draft)))

    def on_system(self, name: str, size: int, command: str, *arguments: str) -> Run:
        folder = self.family(name, size)
        return self.iopkit(folder, command, *(folder / "args.txt").read_text().split(), *arguments)


def check(bench: Bench, name: str, size: int, search: str) -> Rows:
    need("spin", "gcc")
    folder = bench.family(name, size)
    if not (folder / "pan").exists():
        subprocess.run(["spin", "-a", "system.pml"], cwd=folder, check=True, capture_output=True)
        compiler = [
            "gcc",
            "-O2",
            "-w",
            "-DSAFETY",
            "-DNOFAIR",
            "-DNOBOUNDCHECK",
            "-DVECTORSZ=4096",
            "-o",
            "pan",
            "pan.c",
        ]
        subprocess.run(compiler, cwd=folder, check=True)
    ours, spin = bench.on_system(name, size, "check"), Run(["./pan", *search.split()], folder)
    is_whole = not re.search("max search depth too small|Search not completed", spin.output)
    agree("clean", (ours.answer()["verdict"], "errors: 0" in spin.output and is_whole), ("pass", True))
    yield faster(f"`check`, {name} {size}", ours, "SPIN's verifier", spin, 3, 0.5)


def compare(bench: Bench, shape: str, left: str, relations: list[str]) -> Rows:
    if not bench.merc.exists():
        raise Skipped("merc is not built: cargo build --release --manifest-path bench/merc-peer/Cargo.toml")
    folder = bench.family(shape, 9 if shape == "product" else IRREGULAR_STATES)
    files = [f"{left}.aut", "spec.aut"]
    title = ("product 9" if shape == "product" else f"{shape} model") + (
        ", one wrong output" if left == "mutant" else ""
    )
    for relation in relations:
        ours, merc = (
            bench.iopkit(folder, "compare", "--relation", relation, *files),
            Run([bench.merc, relation, *files], folder),
        )
        agree(f"exit status for {relation}", ours.status, merc.status)
        agree(relation, ours.answer()["holds"], left == "impl")
        yield faster(f"`compare` {relation}, {title}", ours, "merc", merc, 2)
        if relation == "traces":
            ioco = bench.iopkit(folder, "compare", "--relation", "ioco", *files)
            agree("ioco", ioco.answer()["holds"], left == "impl")
            yield costs(f"`compare` ioco, {title}", ioco, "our `traces`", ours, 2)


def generated(bench: Bench, name: str, size: int, method: str = "bilateral") -> Run:
    purpose = {"window": "U1!full", "chain": "U0?ask0 . U0!told1"}[name]
    run = bench.on_system(name, size, "gen", "--purpose", purpose, "--method", method, "-o", method)
    agree(f"{method} tests for {name} {size}", run.answer().get("tests"), 1)
    return run


def methods(bench: Bench, size: int, speed: float) -> Rows:
    bilateral, baseline = generated(bench, "window", size), generated(bench, "window", size, "global")
    yield faster(f"bilateral `gen`, window {size}", bilateral, "global method", baseline, speed)


def generation_growth(bench: Bench, name: str, size: int) -> Rows:
    large, small = generated(bench, name, 10 * size), generated(bench, name, size)
    yield costs(f"bilateral `gen`, {name} {10 * size}", large, f"{name} {size}", small, 15)


def cover(bench: Bench, pack: str, implementations: dict[str, str]) -> Rows:
    folder = bench.folder / f"project-{pack}"
    shutil.rmtree(folder, ignore_errors=True)
    subprocess.run([bench.program, "init", pack, folder], check=True, capture_output=True)
    making = bench.iopkit(folder, "gen", "--cover", "transitions", "-o", "suite")
    tests = making.answer()["tests"]
    running = bench.iopkit(
        folder, "run", "suite", *(f"--impl={party}={name}" for party, name in implementations.items())
    )
    if running.status == 2 and "is not installed" in running.errors:
        raise Skipped(running.errors.removeprefix("error: ").strip())
    passes = [
        result["seconds"]
        for result in running.answer()["results"]
        if result["outcome"] == "pass" and result["seconds"]
    ]
    if not passes:
        raise Disagreement("no test passed")
    names = " + ".join(implementations.values())
    yield costs(
        f"`gen --cover transitions`, {pack} ({tests} tests)", making, f"running them on {names}", running, 0.1
    )
    slow = sum(seconds >= 1 for seconds in passes)
    yield line(
        f"the median passing test, {pack}",
        f"{figure(1000 * statistics.median(passes))} ms",
        "",
        "the slowest",
        f"{figure(max(passes))} s",
        "",
        f"{slow} of {len(passes)} take a second or more",
        "only tests of silence or timers wait",
        "",
    )


def titan(bench: Bench) -> tuple[Path, list[Path], Run]:
    """Titan's parser, on the files that need no preprocessor."""
    need("ttcn3_compiler")
    if not bench.osmocom:
        raise Skipped("pass a checkout of osmo-ttcn3-hacks with --osmocom")
    files = sorted(
        path.relative_to(bench.osmocom) for path in bench.osmocom.rglob("*.ttcn") if not path.is_symlink()
    )
    run = Run(["ttcn3_compiler", "-p", "-w", *files], bench.osmocom)
    agree("files that Titan parsed", run.errors.count("Parsing TTCN-3 module"), len(files))
    return bench.osmocom, files, run


def parse(bench: Bench) -> Rows:
    folder, files, peer = titan(bench)
    ours = bench.iopkit(folder, "audit", "--syntax-only", *files)
    agree("syntax errors", ours.answer()["syntax_errors"], [])
    yield faster(f"parsing Osmocom, {len(files)} files", ours, "Titan `compiler -p`", peer, 20)


def audit(bench: Bench) -> Rows:
    folder, _, peer = titan(bench)
    ours = bench.iopkit(folder, "audit", ".")
    agree("syntax errors", ours.answer()["syntax_errors"], [])
    yield faster(
        f"`audit`, Osmocom ({ours.answer()['tests']['total']:,} tests)",
        ours,
        "Titan, parsing only",
        peer,
        1,
        1,
    )


def audit_growth(bench: Bench) -> Rows:
    runs = []
    for size in (100_000, 10_000):
        folder = bench.family("suite", size)
        runs.append(bench.iopkit(folder, "audit", "."))
        named = {test for finding in runs[-1].answer()["findings"] for test in finding["tests"]}
        agree(
            "planted faults that were missed",
            set((folder / "planted.txt").read_text().split()) - named,
            set(),
        )
    yield costs("`audit`, suite 100000", runs[0], "suite 10000", runs[1], 12, 12)


def traffic(bench: Bench, frames: int, sessions: int = 1) -> Path:
    return bench.made(f"mqtt-{frames}-{sessions}.pcap", lambda draft: captures.write(draft, frames, sessions))


def judged(bench: Bench, capture: Path) -> Run:
    run = bench.iopkit(
        bench.folder, "judge", "--protocol", "mqtt", "--port", str(captures.PORT), "--capture", capture
    )
    agree("verdict", run.answer()["verdict"], "pass")
    return run


def judge(bench: Bench) -> Rows:
    need("tshark")
    given = bench.capture or traffic(bench, 200_000)
    packed = given.suffix == ".xz"
    capture = (
        bench.made(given.stem, lambda draft: draft.write_bytes(lzma.decompress(given.read_bytes())))
        if packed
        else given
    )
    ours = judged(bench, capture)
    fields = ["-T", "fields", "-e", "mqtt.msgtype", "-e", "mqtt.msgid"]
    tshark = Run(
        ["tshark", "-n", "-r", capture, "-d", f"tcp.port=={captures.PORT},mqtt", *fields], bench.folder
    )
    kinds = (row.split("\t")[0] for row in tshark.output.splitlines())
    agree("messages", ours.answer()["messages"], sum(kind.count(",") + 1 for kind in kinds if kind))
    yield faster(
        f"`judge`, {ours.answer()['frames']:,} frames", ours, "tshark, decoding only", tshark, 40, 0.1
    )


def judge_growth(bench: Bench) -> Rows:
    long, short = judged(bench, traffic(bench, 2_000_000)), judged(bench, traffic(bench, 200_000))
    yield costs("`judge`, 2 million frames", long, "200,000 frames", short, None, 1.1)
    crowded = judged(bench, traffic(bench, 2_000_000, 10_000))
    agree("sessions", crowded.answer()["sessions"], 10_000)
    yield costs("`judge`, 2 million frames in 10,000 open sessions", crowded, "in one session", long, 2)


def report_growth(bench: Bench) -> Rows:
    """Each format's file is written beside the text."""
    paths = [
        bench.made(f"results-{runs}.json", partial(reports.write_results, runs=runs, events=20))
        for runs in (100_000, 10_000)
    ]
    flags = [f"--{kind}=/dev/null" for kind in ("html", "junit", "sarif", "markdown")]
    large, small = (Run([bench.program, "merge", path, *flags], bench.folder) for path in paths)
    agree(
        "summary",
        large.output.splitlines()[-1],
        "100,000 runs: 80,000 passed, 20,000 failed on 10,000 faults",
    )
    yield costs("every report of 100,000 runs", large, "10,000 runs", small, 15, 12)


def editor_growth(bench: Bench) -> Rows:
    runs = []
    for machines in (1000, 100):
        path = bench.made(f"session-{machines}", partial(reports.write_session, machines=machines, edits=20))
        runs.append(Run(["sh", "-c", 'exec "$0" lsp < "$1"', bench.program, path], bench.folder))
        agree("answers", runs[-1].output.count("message ASK0"), 20)
    yield costs("`lsp`, 20 edits of 1,000 machines", runs[0], "100 machines", runs[1], 15)


def relay(_bench: Bench) -> Rows:
    need("socat", "cargo")
    done = subprocess.run(
        ["cargo", "bench", "-q", "-p", "iopkit", "--bench", "relay"],
        cwd=ROOT,
        capture_output=True,
        text=True,
        check=False,
    )
    found = re.search(r"direct ([\d.]+) µs, socat ([\d.]+) µs, iopkit ([\d.]+) µs", done.stdout)
    if not found:
        raise Disagreement(done.stderr.strip()[-200:])
    direct, socat, ours = map(float, found.groups())
    share = (ours - direct) / (socat - direct)
    yield line(
        "delay that the relay adds to a round trip",
        f"{figure(ours - direct)} µs",
        "",
        "socat",
        f"{figure(socat - direct)} µs",
        "",
        f"{figure(share)}× the time",
        "at most 1× the time",
        verdict(share <= 1),
    )


JOBS: dict[str, Callable[[Bench], Rows]] = {
    "check-duplex-5": lambda bench: check(bench, "duplex", 5, "-m600000 -w22"),
    "check-duplex-6": lambda bench: check(bench, "duplex", 6, "-m6000000 -w25"),
    "check-chain-100": lambda bench: check(bench, "chain", 100, "-m600000 -w22"),
    "compare-product": lambda bench: compare(bench, "product", "impl", RELATIONS),
    "compare-random": lambda bench: compare(bench, "random", "impl", RELATIONS),
    "compare-redundant": lambda bench: compare(bench, "redundant", "impl", RELATIONS),
    "compare-labels": lambda bench: compare(bench, "labels", "impl", RELATIONS),
    "compare-mutant": lambda bench: compare(bench, "random", "mutant", RELATIONS[:3]),
    "gen-window-9": lambda bench: methods(bench, 9, 100),
    "gen-window-10": lambda bench: methods(bench, 10, 1000),
    "gen-growth-window": lambda bench: generation_growth(bench, "window", 100),
    "gen-growth-chain": lambda bench: generation_growth(bench, "chain", 100),
    "cover-mqtt": lambda bench: cover(bench, "mqtt", {"client": "paho", "broker": "mosquitto"}),
    "cover-coap": lambda bench: cover(bench, "coap", {"client": "libcoap", "server": "libcoap"}),
    "cover-sip": lambda bench: cover(bench, "sip", {"caller": "baresip", "callee": "baresip"}),
    "parse-osmocom": parse,
    "audit-osmocom": audit,
    "audit-growth": audit_growth,
    "judge-tshark": judge,
    "judge-growth": judge_growth,
    "report-growth": report_growth,
    "editor-growth": editor_growth,
    "relay": relay,
}
