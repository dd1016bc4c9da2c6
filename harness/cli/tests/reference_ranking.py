"""Makes ranking.csv again from trials.csv, with SciPy and statsmodels.

usage: reference_ranking.py SKX    (in an empty folder)
"""

import csv
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy import stats
from statsmodels.stats.multitest import multipletests

EXPERIMENT = """
seeds = 2
samples = 3
cuts = [0.5, 0.7]
config = "paper"
set.scope = "workload"
metrics = [{{ type = "shape", measures = ["replicas"] }}, {{ type = "total", measures = ["replicas"] }}, "contraction"]
[[datasets]]
name = "runs"
source = {{ type = "dsb", app = "hotel-reservation", profile = "bursts", runs = {runs} }}
[[variants]]
sweep.contract.fraction = [0.5, 0.9]
sweep.ordering.type = ["min-fill", "nested-dissection", "random"]
baseline.ordering.type = "nested-dissection"
"""
LEVEL_OF = {
    "variant": lambda name: name,
    "contract.fraction": lambda name: name.split("/")[0],
    "ordering.type": lambda name: name.split("/")[1],
}
# `outside` and `edges_added` have ties, and for `visit_mass` higher is better.
SIGNS = {"shape": 1, "outside": 1, "edges_added": 1, "visit_mass": -1}


def significant(values, digits):
    return np.array([float(f"{value:.{digits}e}") for value in values])


def wilcoxon(differences):
    nonzero = differences[differences != 0]
    if len(nonzero) < 2:
        return 1.0
    method = "asymptotic" if len(nonzero) > 50 else stats.PermutationMethod(n_resamples=np.inf)
    return stats.wilcoxon(nonzero, method=method).pvalue


def check(rows, trials, factor, metric, with_tests):
    values = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        if trial["metric"] == metric and trial["value"]:
            values[LEVEL_OF[factor](trial["variant"])][trial["recording"]].append(float(trial["value"]))
    losses = {
        level: significant([SIGNS[metric] * np.mean(own[name]) for name in sorted(own)], 10)
        for level, own in values.items()
    }
    rows = {row["level"]: row for row in rows if (row["factor"], row["metric"]) == (factor, metric)}
    assert rows.keys() == losses.keys(), (factor, metric)
    table = np.array(list(losses.values()))
    levels, count = table.shape
    critical = stats.studentized_range.ppf(0.95, levels, np.inf) * np.sqrt(levels * (levels + 1) / (12 * count))
    for level, rank in zip(losses, stats.rankdata(table, axis=0).mean(1)):
        row = rows[level]
        assert abs(float(row["mean_rank"]) - rank) < 1e-6 and int(row["recordings"]) == count, row
        assert abs(float(row["critical_difference"]) - critical) < 1e-5, row
        if levels > 2:
            assert_close(row["friedman_p_value"], stats.friedmanchisquare(*table).pvalue, row)
    if with_tests:
        against = next(iter(rows.values()))["against"]
        others = [level for level in losses if level != against]
        raw = [wilcoxon(significant(losses[level] - losses[against], 7)) for level in others]
        for level, p_value in zip(others, multipletests(raw, method="holm")[1]):
            assert_close(rows[level]["p_value"], p_value, rows[level])


def assert_close(written, expected, row):
    assert abs(float(written) - expected) <= (1e-6 if expected >= 1e-4 else 1e-3 * expected), (expected, row)


def main(skx):
    # The first has exact tests, and the second the normal approximation.
    for runs in (11, 60):
        Path("runs.toml").write_text(EXPERIMENT.format(runs=runs))
        subprocess.run([skx, "run", "runs.toml", "--out", "out"], check=True, stdout=subprocess.DEVNULL)
        rows, trials = (
            list(csv.DictReader(Path("out", name).read_text().splitlines())) for name in ("ranking.csv", "trials.csv")
        )
        for factor in LEVEL_OF:
            for metric in SIGNS:
                # Ties can leave 20 to 50 differences, which have too many choices of signs for SciPy to count.
                check(rows, trials, factor, metric, with_tests=runs < 20 or metric == "shape")


if __name__ == "__main__":
    main(sys.argv[1])
