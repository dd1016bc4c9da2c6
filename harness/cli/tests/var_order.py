"""The order that the rival `var` chooses, on simulated replicas whose order is known."""

import numpy as np
from var import fit

for seed in range(20):
    random = np.random.default_rng(seed)
    noise = random.integers(1, 30, size=(400, 3))
    leader = noise[:, 0]
    for jitter, lags in [(random.integers(2, size=400), 3), (0, 1)]:
        # An exact copy leaves no residual, and so no BIC. The order is then 1, however the processor rounds.
        series = np.column_stack([noise, np.roll(leader, 3) + jitter]).astype(np.float64)
        coefficients, _ = fit(series, 4)
        assert len(coefficients) == 1 + 4 * lags, (seed, lags, len(coefficients))
