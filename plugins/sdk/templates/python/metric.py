"""A metric for skx: how far the samples' peak of replicas is from the real one, as a share of the real one.

skx runs this with a folder as its last argument, which has prefix.csv, tail.csv and samples.csv.
"""

import csv
import json
import sys
from collections import defaultdict
from pathlib import Path
from statistics import mean


def peaks(path: Path) -> list[int]:
    """The most replicas that each trace has at once. A trace's rows are in time order."""
    current: dict[str, dict[tuple[str, str, str], int]] = defaultdict(dict)
    totals: dict[str, dict[str, int]] = defaultdict(dict)
    with path.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            replicas = current[row["trace"]]
            replicas[row["namespace"], row["workload"], row["kind"]] = int(row["replicas"])
            totals[row["trace"]][row["time"]] = sum(replicas.values())
    return [max(by_time.values()) for by_time in totals.values()]


def main(folder: Path) -> None:
    real, samples = max(peaks(folder / "tail.csv"), default=0), peaks(folder / "samples.csv")
    # None is for what cannot be measured. Only the scores go to stdout; print anything else to stderr.
    error = mean(abs(peak - real) / real for peak in samples) if real and samples else None
    print(json.dumps({"peak_error": error}))


if __name__ == "__main__":
    main(Path(sys.argv[-1]))
