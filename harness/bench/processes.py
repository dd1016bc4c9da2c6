"""The time and peak memory of a whole process."""

from __future__ import annotations

import statistics
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Usage:
    seconds: float
    peak: int
    printed: str

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.peak / 1e6:,.0f} MB"


def measure(command: list[str], folder: Path, repeats: int, status: int) -> Usage:
    """The median time and the greatest peak. GNU time starts the command, since a child of this large process would
    count its memory too."""
    seconds, peaks, printed = [], [], ""
    for _ in range(repeats):
        for stale in folder.glob("out/*") if "generate" in command else []:
            stale.unlink()
        timed, started = ["time", "--format=%M", *command], time.perf_counter()
        ended = subprocess.run(timed, cwd=folder, capture_output=True, text=True, check=False)
        seconds.append(time.perf_counter() - started)
        if ended.returncode != status:
            raise RuntimeError(f"{command} ended with status {ended.returncode}: {ended.stderr}")
        peaks.append(1024 * int(ended.stderr.split()[-1]))
        printed = ended.stdout
    return Usage(statistics.median(seconds), max(peaks), printed)
