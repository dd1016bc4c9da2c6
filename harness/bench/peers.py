"""The peers that are Python libraries, on the chains that the Rust benchmarks have saved."""

from __future__ import annotations

import os
import statistics
import timeit
from collections.abc import Callable
from typing import Any

# The Rust side has one thread too. These are read when the libraries load.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", NUMBA_NUM_THREADS="1")

import numpy as np
import quantecon
from scipy import sparse
from scipy.sparse.linalg import splu


def matrix_of(chain: dict[str, Any]) -> Any:
    edges, size = np.array(chain["edges"]), len(chain["row_starts"]) - 1
    return sparse.csr_matrix((edges[:, 1], edges[:, 0].astype(np.int32), chain["row_starts"]), shape=(size, size))


def median_seconds(work: Callable[[], Any], repeats: int) -> float:
    return statistics.median(timeit.repeat(work, number=1, repeat=repeats))


def scipy_complement(saved: dict[str, Any]) -> tuple[float, float]:
    """The time for P_CC + P_CE (I - P_EE)^-1 P_EC with the best of SuperLU's orderings, and its distance from skx's."""
    whole, kept = matrix_of(saved["chain"]), np.array(saved["survivors"])
    gone = np.setdiff1d(np.arange(whole.shape[0]), kept)

    def complement(ordering: str) -> Any:
        inner = (sparse.identity(len(gone)) - whole[gone][:, gone]).tocsc()
        factors, leaving = splu(inner, permc_spec=ordering), whole[gone][:, kept].toarray(order="F")
        return whole[kept][:, kept] + whole[kept][:, gone] @ factors.solve(leaving)

    difference = float(np.abs(complement("COLAMD") - matrix_of(saved["contracted"])).max())
    if difference > 1e-9:
        raise RuntimeError(f"skx and SciPy differ by {difference}")
    return min(
        median_seconds(lambda: complement("COLAMD"), 3), median_seconds(lambda: complement("MMD_AT_PLUS_A"), 3)
    ), difference


def quantecon_seconds(saved: dict[str, Any]) -> float:
    chain = quantecon.MarkovChain(matrix_of(saved["chain"]))
    start, generator = saved["chain"]["starts"][0], np.random.default_rng(1)
    # The first call compiles, and makes the cumulative rows.
    chain.simulate(10, init=start, random_state=generator)
    return median_seconds(lambda: chain.simulate(saved["steps"], init=start, random_state=generator), 5)
