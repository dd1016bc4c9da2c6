"""The work that users do every day, and the default beside a generator in Python."""

from __future__ import annotations

import csv
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import simulated
from bench import TRACES, Bench, Row
from processes import Usage, measure

# Runs a line of arguments with one build of skx, a number of times.
Skx = Callable[[str, int], Usage]
RECORDING = f"data/simkube/{TRACES[27]}"


def cold_build(folder: Path) -> float:
    """The seconds of `cargo build --release` in a new clone, without the downloads."""
    subprocess.run(["git", "clone", "--quiet", ".", folder], check=True)
    subprocess.run(["cargo", "fetch", "--quiet", "--locked"], cwd=folder, check=True)
    return measure(["cargo", "build", "--release", "--locked"], folder, 1, 0).seconds


def make_inputs(bench: Bench) -> None:
    for name, workloads, days in [
        ("resized", 100, 7),
        ("36-days", 100, 36),
        ("365-days", 100, 365),
        ("500-wide", 500, 1),
        ("5000-wide", 5000, 1),
    ]:
        simulated.hourly(bench.folder / "table.csv", workloads, days, resized=name == "resized")
        bench.skx(f"import csv table.csv --out {name}.sktrace", 1)
    for days in (3, 30):
        simulated.usage(bench.folder / f"{days}-days.csv", 10, days)
    for workloads in (500, 5000):
        nodes = f'[[nodes]]\nname = "node"\ncount = {3 * workloads // 4}\ncpu = 16\nmemory = "64Gi"\n'
        (bench.folder / f"{workloads}-wide.toml").write_text(nodes)


def ratio(skx: Skx, line: str, values: tuple[str, str]) -> str:
    """The time of `line` with the first value in place of each {0}, over its time with the second.

    The two take turns, and the pair with the median ratio counts, because a machine's speed drifts.
    """
    pairs = [[skx(line.format(value), 1).seconds for value in values] for _ in range(3)]
    first, second = sorted(pairs, key=lambda pair: pair[0] / pair[1])[1]
    return f"{first:.3g} s / {second:.3g} s = {first / second:.3g}"


def paper_warning(program: str, folder: Path) -> str:
    command = [program, "generate", RECORDING, "--config", "paper", "--out", "out"]
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as running:
        warned = [time.perf_counter() - started for line in running.stderr or [] if "may reach" in line]
    warning = f"Warns after {warned[0]:.2f} s" if warned else "No warning"
    return f"{warning}; takes {measure(command, folder, 1, 0)}"


def figures(program: str, folder: Path) -> Iterator[tuple[str, str]]:
    def skx(line: str, repeats: int) -> Usage:
        return measure([program, *line.split()], folder, repeats, 0)

    line = f"generate {RECORDING} --events 200000 --jobs 1 --out out --config {{0}}"
    yield "The default beside the paper's method", ratio(skx, line, ("default", "paper --set scope=workload"))
    yield "Resized requests", str(skx("generate resized.sktrace --out out", 3))
    line = "generate 5000-wide.sktrace --duration 30d --out out --jobs {0}"
    yield "One wide sample, on one core and on two", ratio(skx, line, ("1", "2"))
    yield "`generate`, a year and 36 days", ratio(skx, "generate {0}-days.sktrace --out out", ("365", "36"))
    yield "`graph`, a year and 36 days", ratio(skx, "graph {0}-days.sktrace --out graph.html", ("365", "36"))
    yield "`advise`, 30 days and 3", ratio(skx, "advise {0}-days.csv", ("30", "3"))
    line = "replay {0}-wide.sktrace --nodes {0}-wide.toml --placement least-fragmentation"
    yield "`replay`, 5,000 Deployments and 500", ratio(skx, line, ("5000", "500"))
    yield "`--config paper` on 27 services", paper_warning(program, folder)


def everyday(bench: Bench) -> Iterator[Row]:
    yield ["Work", "Takes"]
    yield ["A cold build", f"{cold_build(bench.folder / 'clone'):.0f} s"]
    make_inputs(bench)
    yield from map(list, figures(bench.programs["skx"], bench.folder))


def rival(bench: Bench) -> Iterator[Row]:
    yield ["Continuation", "skx's default", "`var.py`", "Times as fast"]
    script = Path("experiments/rivals/var.py").resolve()
    bench.skx("import alibaba-gpu-2025 data/alibaba-gpu-2025/disaggregated_DLRM_trace.csv --out alibaba.sktrace", 1)
    for name, trace, hours in [
        ("The DeathStarBench recording", RECORDING, 1),
        ("Alibaba 2025", "alibaba.sktrace", 168),
    ]:
        bench.skx(f"export {trace} --out prefix.csv", 1)
        with (bench.folder / "prefix.csv").open(newline="", encoding="utf-8") as file:
            end = max(int(row["time"]) for row in csv.DictReader(file))
        job = {"start": end, "duration": 3600 * hours, "samples": 20, "seed": 1, "options": {}}
        (bench.folder / "job.json").write_text(json.dumps(job))
        ours = bench.skx(f"generate {trace} --continue --duration {hours}h --samples 20 --jobs 1 --out out")
        theirs = measure([sys.executable, str(script), "."], bench.folder, 3, 0)
        yield [f"{name}, {hours} h", str(ours), str(theirs), f"{theirs.seconds / ours.seconds:.2g}"]
