"""A built skx and a folder to run it in."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from processes import Usage, measure

Row = list[str]
DATA = Path(os.environ["SKX_DATA_DIR"]).resolve()
BUILD = ["--release", "--workspace", "--bin", "skx", "--bench", "stages"]
TRACES = {2: "dsb-2-services.json", 4: "dsb-4-services.json", 27: "dsb-scaling.sktrace"}


def build() -> dict[str, str]:
    command = ["cargo", "build", "--message-format=json-render-diagnostics", *BUILD]
    messages = map(json.loads, subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines())
    return {message["target"]["name"]: message["executable"] for message in messages if message.get("executable")}


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder, self.programs = folder, build()
        (folder / "data").symlink_to(DATA)

    def skx(self, line: str, repeats: int = 3, status: int = 0) -> Usage:
        return measure([self.programs["skx"], *line.split()], self.folder, repeats, status)

    def generate(self, services: int, options: str, repeats: int = 3, status: int = 0) -> Usage:
        return self.skx(f"generate data/simkube/{TRACES[services]} --out out --json {options}", repeats, status)

    def saved(self, name: str) -> Any:
        return json.loads((self.folder / f"{name}.json").read_text())

    def criterion_seconds(self) -> dict[str, dict[str, float]]:
        environment = {**os.environ, "SKX_BENCH_DIR": str(self.folder)}
        subprocess.run([self.programs["stages"], "--bench"], env=environment, stdout=sys.stderr, check=True)
        seconds: dict[str, dict[str, float]] = {}
        for file in sorted(self.folder.glob("criterion/*/*/new/benchmark.json"), key=os.path.getmtime):
            names, estimates = json.loads(file.read_text()), json.loads(file.with_name("estimates.json").read_text())
            seconds.setdefault(names["group_id"], {})[names["function_id"]] = (
                estimates["median"]["point_estimate"] / 1e9
            )
        return seconds
