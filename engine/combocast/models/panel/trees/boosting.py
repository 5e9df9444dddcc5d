"""Boosted trees that correct the network's forecast."""

from collections import Counter
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import astuple, dataclass
from functools import cached_property
from io import StringIO
from math import sqrt
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats
from combocast.core.candidate import Fact
from combocast.models.panel.trees.features import Baseline
from combocast.models.panel.trees.library import lightgbm

if TYPE_CHECKING:
    from lightgbm import Booster

_IMPORTANCES_SHOWN = 8
_SETTINGS: dict[str, Any] = {
    **tuning.TREE_SETTINGS,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


@dataclass(frozen=True)
class Budget:
    windows: int
    trees: int
    learning_rate: float


USUAL, THOROUGH = Budget(*tuning.USUAL_TREES), Budget(*tuning.THOROUGH_TREES)


@dataclass(frozen=True, eq=False)
class Loss:
    """Pseudo-Huber, bent per row: sparse series aim at their mean, the others at their median."""

    misses: Floats
    sizes: Floats  # of a likely error, as MASE would count it
    stress: Floats
    bends: Floats

    @classmethod
    def of(cls, baseline: Baseline, actual: Floats, years_ahead: Floats) -> Self:
        """By step and window."""
        misses = baseline.in_units(actual - baseline.forecast)
        misses = misses.clip(-tuning.LARGEST_MISS, tuning.LARGEST_MISS)
        as_in_mase = 1 / (baseline.in_units(baseline.naive_error) + 1 / 8)
        cushion = 0.02 * np.where(baseline.window.varies, baseline.window.scale, 1)
        tilt = _tilt(
            (np.abs(baseline.forecast) + cushion) / (np.abs(actual) + cushion), years_ahead
        )
        # A wide bend flattens the loss, so sparse rows need more weight to be heard.
        stress = np.where(baseline.is_sparse, tuning.MEAN_LIKE / 2, tilt) * (baseline.unit > 0)
        bends = np.where(baseline.is_sparse, tuning.MEAN_LIKE, tuning.MEDIAN_LIKE) + 0 * stress
        return cls(misses, as_in_mase, stress, bends)

    def only(self, rows: Flags) -> Self:
        return type(self)(*(column.ravel()[rows] for column in astuple(self)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate(column) for column in zip(*map(astuple, parts), strict=True)))

    @cached_property
    def weights(self) -> Floats:
        weights: Floats = self.stress * self.sizes / self.sizes.mean()
        return weights

    def __call__(self, predicted: Floats, _: object) -> tuple[Floats, Floats]:
        """The gradient, and the curvature of reweighted least squares."""
        error = predicted - self.misses
        curvature = self.weights / np.sqrt(error**2 + self.bends**2)
        return error * curvature, curvature


def _tilt(overshoot: Floats, years_ahead: Floats) -> Floats:
    """Past growth flatters the future, so overshooting costs more the further ahead it is."""
    most = np.minimum(1 + tuning.TILT_PER_YEAR * years_ahead, tuning.MOST_TILT)
    tilt: Floats = np.clip(overshoot, 1 / most, most)
    return tilt


def grow(
    inputs: NDArray[np.float32], keys: int, loss: Loss, budget: Budget, horizons: float, seed: int
) -> "Booster":
    """The first `keys` columns are categories. Less evidence earns fewer trees."""
    settings = _SETTINGS | {"objective": loss, "learning_rate": budget.learning_rate, "seed": seed}
    data = lightgbm().Dataset(inputs, loss.misses, categorical_feature=list(range(keys)))
    trees = round(budget.trees * sqrt(min(horizons / tuning.AMPLE_HORIZONS, 1)))
    with redirect_stdout(StringIO()):  # LightGBM 4.3 prints despite `verbose`, with our own loss
        booster: Booster = lightgbm().train(settings, data, max(trees, 1))
    return booster


def importances(booster: "Booster", names: list[str]) -> tuple[Fact, ...]:
    """The leading features' shares of the gain."""
    gains: Counter[str] = Counter()
    for name, gain in zip(names, booster.feature_importance("gain").tolist(), strict=True):
        gains[name] += gain
    leading = gains.most_common(_IMPORTANCES_SHOWN)
    return tuple(Fact("importance", name, gain / gains.total()) for name, gain in leading if gain)
