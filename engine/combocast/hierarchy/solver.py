"""Weighted least squares with bounds on the leaves, at any size.

The unknowns are one multiplier per total, so the work grows with the summing matrix's entries and
no dense matrix is formed. Given the multipliers, each leaf moves by its variance times the sum of
its totals' multipliers, and stops at its bounds. Newton's method finds them in a few steps.
"""

from dataclasses import dataclass
from functools import cached_property
from inspect import signature

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg

from combocast.core.arrays import Floats

_TOLERANCE = 1e-11
_ROUGHLY = 1e-6  # enough for a step that the next one will correct
_RIDGE = 1e-9  # keeps a step finite where totals repeat or all their leaves are at a bound
_MOST_STEPS = 100
_RELATIVE = "rtol" if "rtol" in signature(cg).parameters else "tol"  # its name in scipy 1.11


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """A leaf with no variance stays where it is; a total with none is met exactly."""

    sums: csr_array  # a row per total, each with some leaf that can move
    total_variance: Floats
    leaf_variance: Floats

    def solve(
        self, totals: Floats, leaves: Floats, lower: Floats | float, upper: Floats | float
    ) -> Floats:
        """The bounded leaves that are nearest both to `leaves` and, once summed, to `totals`."""

        def unbounded(multipliers: Floats) -> Floats:
            return np.asarray(leaves + self.leaf_variance * (self._parents @ multipliers))

        def gap(multipliers: Floats) -> Floats:
            summed = self.sums @ np.clip(unbounded(multipliers), lower, upper)
            return np.asarray(totals - summed - self.total_variance * multipliers)

        def slope(length: float, start: Floats, step: Floats) -> float:
            return float(step @ gap(start + length * step))

        multipliers = np.zeros(len(totals))
        sizes = np.abs(totals) + self.sums @ np.abs(leaves) + np.sqrt(self.total_variance)
        tolerance = _TOLERANCE * sizes
        for _ in range(_MOST_STEPS):
            if (np.abs(remaining := gap(multipliers)) <= tolerance).all():
                break
            moved = unbounded(multipliers)
            step = self.multipliers(remaining, (moved >= lower) & (moved <= upper), _ROUGHLY)
            if slope(0, multipliers, step) <= 0:  # only rounding is left
                break
            if slope(1, multipliers, step) < 0:
                from scipy.optimize import brentq  # slow to load, and seldom needed

                step *= brentq(slope, 0, 1, (multipliers, step), xtol=1e-30, rtol=1e-9, disp=False)
            multipliers = multipliers + step
        return np.clip(unbounded(multipliers), lower, upper)

    def multipliers(
        self, gap: Floats, free: np.ndarray | bool = True, precision: float = _TOLERANCE
    ) -> Floats:
        """Those that close `gap` if only the `free` leaves move, and without bounds."""
        variance = self.leaf_variance * free
        own = np.maximum(self.total_variance, _RIDGE * (self.sums @ self.leaf_variance))
        unit = 1 / np.sqrt(own + self.sums @ variance)  # totals of every size then count alike

        def effect(scaled: Floats) -> Floats:
            step = unit * scaled
            return np.asarray(unit * (own * step + self.sums @ (variance * (self._parents @ step))))

        system = LinearOperator((len(gap), len(gap)), effect, dtype=float)
        scaled, _ = cg(system, unit * gap, atol=0.0, maxiter=1000, **{_RELATIVE: precision})
        return np.asarray(unit * scaled)

    @cached_property
    def _parents(self) -> csr_array:
        return self.sums.T.tocsr()
