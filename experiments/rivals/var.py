"""A vector autoregression on replica counts, as a rival for skx's generators.

Replicas are read on an even grid, and each step is regressed on the steps before it. A sample runs the fitted model
forward with residuals drawn from the fit, a whole step's at a time, so that workloads keep their correlation.

Options: `max_lags` bounds the order, which BIC chooses; `steps` bounds the grid's length over the prefix; and
`group` is the most workloads in one model, since hundreds at once have more coefficients than the data has values.
"""

import csv
import json
import math
import sys
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from statsmodels.tsa.api import VAR, AutoReg

Matrix = NDArray[np.float64]
Workload = tuple[str, str, str]
Histories = dict[Workload, list[tuple[int, int]]]

DEFAULTS = {"max_lags": 4, "steps": 1000, "group": 8}
# A fit is trusted with this many steps of data for each coefficient of one equation.
STEPS_PER_COEFFICIENT = 5
# Further decimals of a replica come from floating point alone.
DECIMALS = 6


def read_histories(path: Path) -> Histories:
    histories: Histories = defaultdict(list)
    with path.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if row["kind"] in ("Deployment", "StatefulSet"):
                histories[row["namespace"], row["workload"], row["kind"]].append(
                    (int(row["time"]), int(row["replicas"]))
                )
    return histories


def grid_step(histories: Histories, span: int, most_steps: int) -> int:
    """The data's own sampling step, or the least multiple of it that gives no more than `most_steps`."""
    gaps = [later[0] - earlier[0] for rows in histories.values() for earlier, later in pairwise(rows[1:-1])]
    sampled = max(math.gcd(*gaps), 1)
    return sampled * max(math.ceil(span / most_steps / sampled), 1)


def on_grid(rows: list[tuple[int, int]], times: NDArray[np.int64]) -> Matrix:
    replicas = np.array([0] + [count for _, count in rows], dtype=np.float64)
    return replicas[np.searchsorted([time for time, _ in rows], times, side="right")]


def fit(series: Matrix, max_lags: int) -> tuple[Matrix, Matrix]:
    """The coefficients, with the constant first and then each lag, and the residuals."""
    steps, width = series.shape
    max_lags = max(min(max_lags, steps // (STEPS_PER_COEFFICIENT * width)), 1)
    if width == 1:
        fits = [AutoReg(series[:, 0], lags, hold_back=max_lags).fit() for lags in range(1, max_lags + 1)]
        best = min(fits, key=lambda found: found.bic)
        return best.params[:, None], best.resid[:, None]
    model = VAR(series)
    # Workloads in lockstep, or one that is fitted exactly, leave BIC undefined. Rounding would then choose the order,
    # and not alike on every processor.
    has_bic = np.linalg.matrix_rank(model.fit(max_lags).resid, tol=10.0**-DECIMALS) == width
    lags = max(model.select_order(max_lags).bic, 1) if has_bic else 1
    found = model.fit(lags)
    return found.params, found.resid


def simulate(series: Matrix, steps: int, samples: int, max_lags: int, random: np.random.Generator) -> Matrix:
    """Replicas by step, sample and workload."""
    coefficients, residuals = fit(series, max_lags)
    width = series.shape[1]
    lags = (len(coefficients) - 1) // width
    recent = np.tile(series[: -lags - 1 : -1].ravel(), (samples, 1))
    # The bounds keep an explosive fit within reach of the data, and a workload that never stopped running.
    lowest, highest = np.minimum(series.min(axis=0), 1), 2 * series.max(axis=0)
    paths = np.empty((steps, samples, width))
    for step in range(steps):
        shocks = residuals[random.integers(len(residuals), size=samples)]
        paths[step] = np.clip(coefficients[0] + recent @ coefficients[1:] + shocks, lowest, highest)
        recent = np.hstack([paths[step], recent[:, :-width]])
    # A count that lies at one half must not go by its last bits.
    return np.rint(paths.round(DECIMALS))


def main(folder: Path) -> None:
    job: dict[str, Any] = json.loads((folder / "job.json").read_text(encoding="utf-8"))
    options = DEFAULTS | job["options"]
    if unknown := options.keys() - DEFAULTS.keys():
        sys.exit(f"unknown options: {', '.join(sorted(unknown))}")
    histories = read_histories(folder / "prefix.csv")
    start, samples = job["start"], job["samples"]
    span = start - min(rows[0][0] for rows in histories.values())
    step = grid_step(histories, span, options["steps"])
    times = start - step * np.arange(span // step, -1, -1)
    series = {workload: on_grid(rows, times) for workload, rows in histories.items()}

    # statsmodels refuses a series that is constant at any lag, so such a workload stays as it is.
    def moves(values: Matrix) -> bool:
        inner = values[options["max_lags"] : -options["max_lags"]]
        return len(inner) > STEPS_PER_COEFFICIENT and bool(np.ptp(inner) > 0)

    moving = sorted((own for own in series if moves(series[own])), key=lambda own: -series[own].std())
    size = max(min(options["group"], len(times) // STEPS_PER_COEFFICIENT), 1)
    random = np.random.default_rng(job["seed"])
    with (folder / "samples.csv").open("w", newline="", encoding="utf-8") as file:
        out = csv.writer(file)
        out.writerow(["trace", "time", "namespace", "workload", "kind", "replicas"])
        # A sample needs a row even if nothing in it changes.
        first = next(iter(series))
        out.writerows([sample, start, *first, int(series[first][-1])] for sample in range(samples))
        for group in (moving[index : index + size] for index in range(0, len(moving), size)):
            past = np.column_stack([series[workload] for workload in group])
            paths = simulate(past, job["duration"] // step, samples, options["max_lags"], random)
            changed = np.diff(paths, axis=0, prepend=np.tile(past[-1], (1, samples, 1)))
            for index, sample, column in zip(*np.nonzero(changed)):
                out.writerow([sample, start + (index + 1) * step, *group[column], int(paths[index, sample, column])])


if __name__ == "__main__":
    main(Path(sys.argv[-1]))
