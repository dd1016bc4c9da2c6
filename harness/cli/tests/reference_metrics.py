"""Checks `skx score` against the reference implementation of the metrics, which PYTHONPATH must reach.

usage: reference_metrics.py SKX SCRATCH_FOLDER
"""

import json
import subprocess
import sys
from pathlib import Path

import check_realism
import histories
import realism


def compare(skx, folder, prefix, cut, real, samples, span):
    names = [folder / f"sample-{index}.sktrace" for index in range(len(samples))]
    for name, sample in zip(names, samples):
        histories.write_trace(sample, span, name)
    histories.write_trace(prefix, cut, folder / "prefix.sktrace")
    histories.write_trace(real, span, folder / "real.sktrace")
    command = [skx, "score", folder / "real.sktrace", *names, "--prefix", folder / "prefix.sktrace", "--json"]
    found = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)["metrics"]
    for metric, expected in realism.score(prefix, real, samples, span).items():
        assert abs(found[metric] - expected) < 1e-6, f"{metric}: {found[metric]} is not {expected}"


def main(skx, folder):
    for name in ("flink", "alibaba"):
        history, splits = check_realism.data_set(name)
        cut, span = splits[0]
        prefix = {key: series for key, series in histories.window(history, 0, cut).items() if series[1].max() > 0}
        real = histories.window({key: history[key] for key in prefix}, cut, cut + span)
        for generate in [*map(check_realism.baseline, realism.BASELINES), check_realism.product(skx, [])]:
            compare(skx, folder, prefix, cut, real, generate(prefix, cut, span)[:6], span)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
