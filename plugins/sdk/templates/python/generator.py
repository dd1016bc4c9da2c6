"""A generator for skx: each workload repeats its own past waits and replica counts, in a random order.

skx runs this with a folder as its last argument, and reads samples.csv from there afterwards.
"""

import csv
import json
import random
import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

Workload = tuple[str, str, str]


def read_histories(path: Path) -> dict[Workload, list[tuple[int, int]]]:
    """The times and replicas of each workload. prior.csv has other recordings, in the same columns."""
    histories = defaultdict(list)
    with path.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if row["kind"] in ("Deployment", "StatefulSet"):
                workload = row["namespace"], row["workload"], row["kind"]
                histories[workload].append((int(row["time"]), int(row["replicas"])))
    return histories


def main(folder: Path) -> None:
    job = json.loads((folder / "job.json").read_text(encoding="utf-8"))
    start, end = job["start"], job["start"] + job["duration"]
    memory = job["options"].get("memory", 100)
    # The same job must give the same samples.
    draw = random.Random(job["seed"])
    histories = read_histories(folder / "prefix.csv")

    with (folder / "samples.csv").open("w", newline="", encoding="utf-8") as file:
        out = csv.writer(file)
        out.writerow(["trace", "time", "namespace", "workload", "kind", "replicas"])
        for sample in range(job["samples"]):
            for workload, rows in histories.items():
                steps = [(after[0] - before[0], after[1]) for before, after in pairwise(rows)][-memory:]
                time, replicas = start, rows[-1][1]
                while time <= end:
                    out.writerow([sample, time, *workload, replicas])
                    if not steps:
                        break
                    wait, replicas = draw.choice(steps)
                    time += max(wait, 1)


if __name__ == "__main__":
    main(Path(sys.argv[-1]))
