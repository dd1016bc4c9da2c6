"""Chronos-2, a pretrained forecaster, as a rival for skx's generators.

It needs `pip install chronos-forecasting`, and the model in the local cache: `hf download amazon/chronos-2`. This
program itself stays off the network.

Chronos-2 gives quantiles for each step and workload, and no paths. A path here takes, at each step, the quantile at a
rank that wanders. The ranks come from a Gaussian copula with the prefix's own correlations over time and between
workloads, so the model's quantiles are kept as they are.

Options: `model` is a name or a folder; `steps` bounds the grid's length over the prefix; and `group` is the most
workloads that the model sees together.

Reference: Ansari and others, 2025, arXiv:2510.15821.
"""

import csv
import json
import math
import os
import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]
Workload = tuple[str, str, str]

# On the benchmark's tuning sets, a finer grid makes the forecasts worse, since the model must then look far ahead.
DEFAULTS = {"model": "amazon/chronos-2", "steps": 120, "group": 32}


def read_grid(path: Path, end: int, most_steps: int) -> tuple[dict[Workload, Matrix], int]:
    """Each workload's replicas at even times up to `end`, and the seconds between those."""
    changes: dict[Workload, list[tuple[int, int]]] = defaultdict(list)
    with path.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if row["kind"] in ("Deployment", "StatefulSet"):
                changes[row["namespace"], row["workload"], row["kind"]].append((int(row["time"]), int(row["replicas"])))
    span = end - min(rows[0][0] for rows in changes.values())
    # The data's own sampling step, or a multiple of it.
    sampled = max(math.gcd(*(b[0] - a[0] for rows in changes.values() for a, b in pairwise(rows[1:-1]))), 1)
    step = sampled * max(math.ceil(span / most_steps / sampled), 1)
    grid = np.arange(end - span // step * step, end + 1, step)
    series = {}
    for workload, rows in changes.items():
        times, replicas = np.array(rows).T
        series[workload] = np.append(0.0, replicas)[np.searchsorted(times, grid, side="right")]
    return series, step


def predict(model: str, groups: list[Matrix], steps: int) -> tuple[Matrix, list[float]]:
    """Quantiles by workload, level and step, and their levels."""
    os.environ["HF_HUB_OFFLINE"] = "1"
    import torch
    from chronos import Chronos2Pipeline

    # skx runs a trial on each core.
    torch.set_num_threads(1)
    pipeline = Chronos2Pipeline.from_pretrained(model, device_map="cpu")
    found = pipeline.predict([group.astype(np.float32) for group in groups], prediction_length=steps)
    return np.sort(np.concatenate([own.numpy() for own in found]), axis=1).astype(np.float64), pipeline.quantiles


def wandering_scores(past: Matrix, steps: int, random: np.random.Generator) -> Matrix:
    """Standard normal scores by workload and step, with the spectra and cross-spectra of `past`."""
    length = 2 * max(past.shape[1], steps)
    spectrum = np.fft.rfft(past - past.mean(axis=1, keepdims=True), length)
    # One white noise through each workload's own filter.
    filtered = np.fft.irfft(spectrum * np.fft.rfft(random.standard_normal(length)), length)
    scores: Matrix = filtered[:, :steps] / (past.std(axis=1, keepdims=True) * math.sqrt(past.shape[1]))
    return scores


def at_scores(quantiles: Matrix, levels: list[float], scores: Matrix) -> Matrix:
    """By workload and step, the quantile at each normal score. The outermost quantiles bound it."""
    place = np.interp(scores, [NormalDist().inv_cdf(level) for level in levels], np.arange(len(levels)))
    below = np.minimum(place.astype(int), len(levels) - 2)
    low, high = (np.take_along_axis(quantiles, index[:, None], axis=1)[:, 0] for index in (below, below + 1))
    values: Matrix = low + (place - below) * (high - low)
    return values


def main(folder: Path) -> None:
    job: dict[str, Any] = json.loads((folder / "job.json").read_text(encoding="utf-8"))
    options = DEFAULTS | job["options"]
    if unknown := options.keys() - DEFAULTS.keys():
        sys.exit(f"unknown options: {', '.join(sorted(unknown))}")
    start, size = job["start"], options["group"]
    series, step = read_grid(folder / "prefix.csv", start, options["steps"])
    steps = job["duration"] // step
    moving = sorted((own for own in series if np.ptp(series[own]) > 0), key=lambda own: -series[own].std())
    with (folder / "samples.csv").open("w", newline="", encoding="utf-8") as file:
        out = csv.writer(file)
        out.writerow(["trace", "time", "namespace", "workload", "kind", "replicas"])
        # A sample needs a row even if nothing in it changes.
        first = next(iter(series))
        out.writerows([sample, start, *first, int(series[first][-1])] for sample in range(job["samples"]))
        if not moving or not steps:
            return
        past = np.array([series[workload] for workload in moving])
        quantiles, levels = predict(options["model"], np.split(past, range(size, len(past), size)), steps)
        # A workload that never stopped running keeps a replica.
        lowest = np.minimum(past.min(axis=1, keepdims=True), 1)
        random = np.random.default_rng(job["seed"])
        for sample in range(job["samples"]):
            path = np.maximum(np.rint(at_scores(quantiles, levels, wandering_scores(past, steps, random))), lowest)
            for row, index in zip(*np.nonzero(np.diff(path, prepend=past[:, -1:]))):
                out.writerow([sample, start + (index + 1) * step, *moving[row], int(path[row, index])])


if __name__ == "__main__":
    main(Path(sys.argv[-1]))
