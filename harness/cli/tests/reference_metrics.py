"""Checks `skx score` against the reference implementation of the metrics, which PYTHONPATH must reach.

usage: reference_metrics.py SKX    (in an empty folder)
"""

import json
import subprocess
import sys
from pathlib import Path

import benchmark
import cluster_realism
import histories
import numpy as np

CLUSTER_SCORES = ("synchrony", "synchrony_real", "coupling", "total", "outside")


def sized_deployment(name, replicas, plain=histories.deployment):
    """Each workload has requests of its own, so that totals of requests are not those of replicas."""
    deployment = plain(name, replicas)
    cpu, memory, gpu = requests_of(name).values()
    resources = {"requests": {"cpu": str(cpu), "memory": f"{memory}Gi", "nvidia.com/gpu": str(gpu)}}
    deployment["spec"]["template"]["spec"]["containers"][0]["resources"] = resources
    return deployment


def requests_of(name):
    number = sum(name.encode())
    return {"cpu": 1 + number % 5, "memory": 1 + number % 7, "gpu": 1 + number % 2}


def expected_scores(task, samples):
    expected = benchmark.score(task, samples)
    for resource in ("cpu", "memory", "gpu"):

        def requested(history, resource=resource):
            return {name: (times, values * requests_of(name)[resource]) for name, (times, values) in history.items()}

        scores = cluster_realism.score(requested(task.tail), [requested(sample) for sample in samples], task.span)
        expected |= {f"{resource}.{name}": scores[name] for name in CLUSTER_SCORES}
        if task.other_runs:
            expected[f"{resource}.echo"] = expected["echo"]
    return expected


def compare(skx, task, samples):
    def written(name, history, seconds):
        histories.write_trace(history, seconds, Path(f"{name}.sktrace"))
        return f"{name}.sktrace"

    command = [skx, "score", "--json", written("real", task.tail, task.span)]
    command += [written(f"sample-{index}", sample, task.span) for index, sample in enumerate(samples)]
    command += ["--prefix", written("prefix", task.prefix, task.cut)]
    for index, (history, seconds) in enumerate(task.other_runs):
        command += ["--prior", written(f"run-{index}", history, seconds)]
    found = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    for metric, expected in expected_scores(task, samples).items():
        value = found["metrics"][metric]
        if value is None:
            # Where it can find no copy, the reference gives 0.
            assert np.isnan(expected) or (metric.startswith("copied") and expected == 0), f"{metric} is n/a"
        else:
            assert abs(value - expected) < 1e-6, f"{metric}: {value} is not {expected}"


def main(skx):
    product = benchmark.product(skx, [])
    for name in ("flink", "alibaba", "boutique", "dsb"):
        tasks = benchmark.tasks(name)
        for task in tasks[:2] if name in ("boutique", "dsb") else tasks[:1]:
            for generate in [*benchmark.rivals(tasks).values(), product]:
                samples = generate(task)[: 6 if name == "alibaba" else None]
                plain, histories.deployment = histories.deployment, sized_deployment
                compare(skx, task, samples)
                histories.deployment = plain


if __name__ == "__main__":
    with np.errstate(divide="ignore", invalid="ignore"):
        main(sys.argv[1])
