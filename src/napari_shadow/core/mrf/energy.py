"""A binary energy with unary and pairwise terms. True is shadow."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Energy:
    unaries: np.ndarray  # N x 2: the cost of each label
    pairs: np.ndarray  # P x 2 nodes
    tables: np.ndarray  # P x 2 x 2: the cost of each pair of labels

    def __call__(self, labels: np.ndarray) -> float:
        states = labels.astype(np.intp)
        first, second = states[self.pairs.T]
        unary = self.unaries[np.arange(len(states)), states].sum()
        return float(unary + self.tables[np.arange(len(first)), first, second].sum())

    def polynomial(self) -> tuple[np.ndarray, np.ndarray]:
        """u and q such that the energy is a constant + Σ uᵢxᵢ + Σ qᵢⱼxᵢxⱼ."""
        (e00, e01), (e10, e11) = self.tables.transpose(1, 2, 0)
        count = len(self.unaries)
        linear = self.unaries[:, 1] - self.unaries[:, 0]
        linear = linear + np.bincount(self.pairs[:, 0], e10 - e00, count)
        linear = linear + np.bincount(self.pairs[:, 1], e01 - e00, count)
        return linear, e00 + e11 - e01 - e10

    def symmetric_form(self) -> tuple[np.ndarray, np.ndarray]:
        """u and w such that the energy is a constant + Σ uᵢxᵢ + Σ wᵢⱼ[xᵢ ≠ xⱼ]."""
        linear, quadratic = self.polynomial()
        halves = np.bincount(self.pairs.ravel(), np.repeat(quadratic / 2, 2), len(linear))
        return linear + halves, -quadratic / 2
