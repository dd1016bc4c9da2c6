"""Holds `skx advise` to statsmodels' adfuller, and judges its advice on Google's usage with NumPy."""

import csv
import gzip
import json
import subprocess
import sys
import warnings
from collections import defaultdict

import numpy as np
from statsmodels.tsa.stattools import adfuller

GOOGLE = "data/google-2011/usage.csv.gz"
warnings.simplefilter("ignore")


def advise(path):
    return json.loads(subprocess.run([sys.argv[1], "advise", path, "--json"], capture_output=True, check=True).stdout)


def compare(found, values):
    statistic, p_value, lags, *_ = adfuller(values)
    assert abs(found["statistic"] - statistic) < 1e-5 * max(1, abs(statistic)), (found, statistic)
    assert abs(found["p_value"] - p_value) < 1e-5 and found["lags"] == lags, (found, p_value, lags)
    assert (found["verdict"] == "stationary") == (p_value < 0.05)


series, days = defaultdict(list), {}
with gzip.open(GOOGLE, "rt") as file:
    for row in csv.DictReader(file):
        series[row["container"]].append([float(row["cpu"]), float(row["memory"])])
        days[row["image"], int(row["time"]) // 86400] = row["container"]
series = {name: np.array(rows).T for name, rows in series.items()}
advice = advise(GOOGLE)
for container in advice["containers"][::4]:
    for resource, values in zip(["cpu", "memory"], series[container["container"]], strict=True):
        compare(container[resource], values)

for index, (resource, least, target) in enumerate([("cpu", 0.5, 0.92), ("memory", 0.7, 0.95)]):
    in_band, above = [], []
    for profile in advice["profiles"]:
        for window in profile["windows"]:
            if following := days.get((profile["image"], window["end"] // 86400 + 1)):
                values, request = series[following][index], window[resource]
                figures = [values.mean(), np.percentile(values, 95)]
                in_band.append(all(least * request <= figure <= request for figure in figures))
                above.append(figures[1] > request)
    counts = advice["backtest"][resource]
    assert [len(in_band), sum(in_band), sum(above)] == [counts["judged"], counts["in_band"], counts["p95_above"]]
    assert np.mean(in_band) >= target, (resource, np.mean(in_band))

random = np.random.default_rng(1)
made = {}
for count in [20, 21, 35, 100, 1000]:
    noise = random.normal(size=count)
    made |= {
        f"noise-{count}": 10 + noise,
        f"walk-{count}": 200 + noise.cumsum(),
        f"trend-{count}": 10 + noise + np.arange(count) / 10,
        f"bursts-{count}": np.exp(2 * noise),
    }
made["steps"] = np.repeat(random.integers(1, 5, size=12), 25).astype(float)
with open("made.csv", "w") as file:
    file.write("time,container,cpu\n")
    file.writelines(f"{60 * at},{name},{value}\n" for name, values in made.items() for at, value in enumerate(values))
for container in advise("made.csv")["containers"]:
    compare(container["cpu"], made[container["container"]])
