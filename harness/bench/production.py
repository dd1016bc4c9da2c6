"""A month of a production cluster, from its table to a plan."""

from __future__ import annotations

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import pandas
import simulated
from bench import Bench, Row
from everyday import ratio

PLAN = "--on 2026-11-27 --load 3 --timezone America/New_York --nodes nodes.toml --out plan"


def pandas_seconds(table: Path) -> float:
    def once() -> float:
        started = time.perf_counter()
        pandas.read_csv(table)
        return time.perf_counter() - started

    return statistics.median(once() for _ in range(3))


def nodes(path: Path, count: int) -> None:
    path.write_text(f'[[nodes]]\ncount = {count}\ncpu = 16\nmemory = "64Gi"\nprice = 1\n')


def production(bench: Bench) -> Iterator[Row]:
    """The simulated cluster is the module `cluster` that the tests use, on PYTHONPATH."""
    yield ["Work", "Takes"]
    nodes(bench.folder / "nodes.toml", 30)
    for services in (60, 600, 2000):
        subprocess.run(
            [sys.executable, "-m", "cluster", f"{services}.csv", str(services)], cwd=bench.folder, check=True
        )
    peer = pandas_seconds(bench.folder / "600.csv")
    for line, repeats in [("import csv 600.csv --out 600.sktrace", 3), (f"plan 600.sktrace {PLAN}", 1)]:
        ours = bench.skx(line, repeats)
        yield [f"`{line.split()[0]}`, 600 services", f"{ours} / {peer:.3g} s = {ours.seconds / peer:.3g}"]

    bench.skx("import csv 60.csv --out 60.sktrace", 1)
    for line in [
        "generate {0}.sktrace --out out",
        "check {0}.sktrace",
        "replay {0}.sktrace --nodes nodes.toml --wait-limit 30s",
    ]:
        yield [f"`{line.split()[0]}`, 600 services and 60", ratio(bench.skx, line, ("600", "60"))]
    for runs in (3, 30):
        bench.skx(f"dsb social-network --samples {runs} --out {runs}-runs", 1)
    yield ["`check`, 30 runs and 3", ratio(bench.skx, "check {0}-runs", ("30", "3"))]
    for workloads in (200, 2000):
        simulated.hourly(bench.folder / "table.csv", workloads, 1)
        bench.skx(f"import csv table.csv --out {workloads}-wide.sktrace", 1)
        nodes(bench.folder / f"{workloads}-few.toml", workloads // 10)
    line = "replay {0}-wide.sktrace --nodes {0}-few.toml"
    yield ["`replay` on too few nodes, 2,000 workloads and 200", ratio(bench.skx, line, ("2000", "200"))]
    for line in ["import csv 2000.csv --out 2000.sktrace", f"plan 2000.sktrace {PLAN}"]:
        yield [f"`{line.split()[0]}`, 2,000 services", str(bench.skx(line, 1))]
    simulated.restless(bench.folder / "table.csv", 2000, 28)
    imported = bench.skx("import csv table.csv --assume cpu=1 --out restless.sktrace", 1)
    yield ["`import`, 20 million changes", str(imported)]
    yield ["`plan`, 20 million changes", str(bench.skx(f"plan restless.sktrace {PLAN}", 1))]
