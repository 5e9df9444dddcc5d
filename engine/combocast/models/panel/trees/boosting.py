"""Boosted trees that correct the baseline."""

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
from combocast.core.arrays import Floats
from combocast.core.candidate import Fact
from combocast.models.panel.trees.baseline import Baseline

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
    rows: int
    trees: int
    learning_rate: float


BUDGETS = {effort: Budget(*budget) for effort, budget in tuning.TREE_BUDGETS.items()}


@dataclass(frozen=True, eq=False)
class Loss:
    """Pseudo-Huber, bent per row: sparse series aim at their mean, the others at their median."""

    misses: Floats
    sizes: Floats  # of a likely error, as MASE would count it
    stress: Floats
    bends: Floats

    @classmethod
    def of(cls, baseline: Baseline, actual: Floats, years_ahead: Floats) -> Self:
        windows, at = baseline.windows, baseline.at
        is_live, is_sparse = baseline.scale > 0, windows.is_sparse[at]
        actual = actual / np.where(is_live, baseline.scale, np.inf)
        misses = ((actual - baseline.forecast) / baseline.unit).clip(
            -tuning.LARGEST_MISS, tuning.LARGEST_MISS
        )
        as_in_mase = baseline.unit / (windows.naive_error[at] + baseline.unit / 8)
        # A wide bend flattens the loss, so sparse rows need more weight to be heard.
        stress = np.where(
            is_sparse, tuning.MEAN_LIKE / 2, _tilt(baseline.forecast, actual, years_ahead)
        )
        bends = np.where(is_sparse, tuning.MEAN_LIKE, tuning.MEDIAN_LIKE)
        return cls(misses, as_in_mase, np.where(is_live, stress, 0), bends)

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


def _tilt(forecast: Floats, actual: Floats, years_ahead: Floats) -> Floats:
    """Past growth flatters the future, so overshooting costs more the further ahead it is."""
    overshoot = (np.abs(forecast) + 0.02) / (np.abs(actual) + 0.02)
    most = np.minimum(1 + tuning.TILT_PER_YEAR * years_ahead, tuning.MOST_TILT)
    tilt: Floats = np.clip(overshoot, 1 / most, most)
    return tilt


def grow(
    inputs: NDArray[np.float32], keys: int, loss: Loss, budget: Budget, horizons: float, seed: int
) -> "Booster":
    """The first `keys` columns are categories. Less evidence earns fewer trees."""
    import lightgbm

    settings = _SETTINGS | {"objective": loss, "learning_rate": budget.learning_rate, "seed": seed}
    data = lightgbm.Dataset(inputs, loss.misses, categorical_feature=list(range(keys)))
    trees = round(budget.trees * sqrt(min(horizons / tuning.AMPLE_HORIZONS, 1)))
    with redirect_stdout(StringIO()):  # LightGBM 4.3 prints despite `verbose`, with our own loss
        return lightgbm.train(settings, data, max(trees, 1))


def importances(booster: "Booster", names: list[str]) -> tuple[Fact, ...]:
    """The leading features' shares of the gain."""
    gains = booster.feature_importance("gain")
    leading = np.argsort(-gains, kind="stable")[:_IMPORTANCES_SHOWN]
    return tuple(
        Fact("importance", names[at], float(gains[at] / gains.sum())) for at in leading if gains[at]
    )
