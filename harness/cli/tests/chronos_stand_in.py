"""Stands in for the package `chronos`, with quantiles that are known."""

from statistics import NormalDist
from types import SimpleNamespace

import numpy as np


class Chronos2Pipeline:
    quantiles = (0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99)

    @classmethod
    def from_pretrained(cls, model, device_map):
        return cls()

    def predict(self, groups, prediction_length):
        levels = np.array([[NormalDist(50, 10).inv_cdf(level)] for level in self.quantiles])
        found = [np.tile(levels, (len(group), 1, prediction_length)) for group in groups]
        return [SimpleNamespace(numpy=own.copy) for own in found]
