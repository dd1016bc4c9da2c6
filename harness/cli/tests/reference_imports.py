"""Checks the imported DeathStarBench and Boutique runs against the reference, which PYTHONPATH must reach.

usage: reference_imports.py SKX    (in a folder that has only `data`)
"""

import subprocess
import sys
from pathlib import Path

import histories
import msgpack
import numpy as np


def compare(skx, arguments, expected, count):
    folder = Path(arguments[0])
    subprocess.run([skx, "import", *arguments, "--out", folder], check=True, capture_output=True)
    assert sorted(path.stem for path in folder.iterdir()) == sorted(expected) and len(expected) == count
    for run, (history, seconds) in expected.items():
        path = folder / f"{run}.sktrace"
        events = msgpack.unpackb(path.read_bytes(), strict_map_key=False)["events"]
        # The reference reads every object as a workload, the HPAs too.
        found = {name: own for name, own in histories.read_trace(path).items() if not name.endswith("-hpa")}
        assert events[-1]["ts"] - events[0]["ts"] == seconds and found.keys() == history.keys(), run
        for name, series in histories.window(history, 0, seconds).items():
            assert np.array_equal(found[name], series), (run, name)


def main(skx):
    logs = ["hpa-log", *Path("data/dsb-social").glob("*.zip"), "--min-workloads", "25"]
    compare(skx, logs, histories.read_runs(Path("data/dsb-social/runs.csv")), 13)
    files = sorted(Path("data/boutique-hpa").glob("*/*.csv"))
    rows = (row for file in files for row in histories.pod_count_rows(file.parent.name, file.stem, file.read_text()))
    options = ["--each=folder", "--column=replicas=pods", "--ignore=cpu,memory", "--zero-is-missing"]
    compare(skx, ["csv", "data/boutique-hpa", *options], histories.runs_of(rows), 4)


if __name__ == "__main__":
    main(sys.argv[1])
