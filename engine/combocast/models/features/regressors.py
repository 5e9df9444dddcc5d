"""External regressors as features: as they stand if known in advance, otherwise lagged."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import stdtr

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.series import Regressor
from combocast.models.features.calendar import fourier_terms, holiday_features, trend
from combocast.models.features.feature import Feature, varying
from combocast.models.patterns.gaps import interpolate
from combocast.models.patterns.ridge import fit_ridge, surprises
from combocast.models.protocols import Problem


def external_features(problem: Problem) -> list[Feature]:
    """The regressors and holidays that the recipe names, less those that never vary."""
    screen = Screen(problem)
    features = [feature for name in problem.recipe.regressors for feature in screen.features(name)]
    return features + (holiday_features(problem) if problem.recipe.holidays else [])


@dataclass(frozen=True)
class Link:
    """How a regressor moves with the target once level, trend and season are removed."""

    lag: int
    correlation: float
    significant: bool


class Screen:
    """Measures each regressor's link with the target, and so picks its lag."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._length = len(problem.y)

    def features(self, name: str) -> list[Feature]:
        lag = 0 if self._problem.regressors[name].known else self.link(name).lag
        return varying((_lagged(feature, lag) for feature in self._encoded(name)), self._length)

    def link(self, name: str) -> Link:
        lags = [0] if self._problem.regressors[name].known else self._lags()
        trials = [(lag, _lagged(feature, lag)) for feature in self._encoded(name) for lag in lags]
        if not trials:
            return Link(lags[0], 0.0, significant=False)
        columns = [self._problem.y, *(feature.values[: self._length] for _, feature in trials)]
        rest = self._unexplained(np.column_stack(columns))
        correlations = rest[:, 0] @ rest[:, 1:]
        best = int(np.abs(correlations).argmax())
        correlation = float(np.clip(correlations[best], -1, 1))
        freedom = max(self._length - self._controls[1].shape[1] - 1, 1)
        statistic = abs(correlation) * np.sqrt(freedom / max(1 - correlation**2, 1e-12))
        chance = 2 * stdtr(freedom, -statistic) * len(trials)  # the best of many tries
        return Link(trials[best][0], correlation, bool(chance < 0.01))

    def _lags(self) -> list[int]:
        longest = min(
            max(self._problem.task.horizon, 6), tuning.LONGEST_REGRESSOR_LAG, self._length // 4
        )
        return list(range(1, max(longest, 1) + 1))

    def _encoded(self, name: str) -> list[Feature]:
        encoded = _encode(name, self._problem.regressors[name], self._length, self._problem.steps)
        return varying(encoded, self._length)

    @cached_property
    def _controls(self) -> tuple[float, Floats]:
        """The level's smoothing, and an orthonormal basis for level, trend and season."""
        harmonics = min(self._length // 6, 6)
        controls = [trend(self._problem), *fourier_terms(self._problem, harmonics)]
        smoothing = fit_ridge(self._problem.y, controls).smoothing
        columns = [np.ones(self._length), *(control.values[: self._length] for control in controls)]
        return smoothing, np.linalg.qr(surprises(np.column_stack(columns), smoothing))[0]

    def _unexplained(self, columns: Floats) -> Floats:
        """What the controls leave of each column, at unit length; zeros if they leave nothing."""
        smoothing, basis = self._controls
        errors = surprises(columns - columns.mean(axis=0), smoothing)
        rest = errors - basis @ (basis.T @ errors)
        sizes = np.linalg.norm(rest, axis=0)
        scaled: Floats = rest / np.where(
            sizes > 1e-8 * np.linalg.norm(errors, axis=0), sizes, np.inf
        )
        return scaled


def _encode(name: str, regressor: Regressor, length: int, steps: int) -> list[Feature]:
    values = np.full(length + steps, np.nan)
    given = regressor.values[: length + steps if regressor.known else length]
    values[: len(given)] = given
    if np.isnan(values[:length]).all():
        return []
    group = f"regressor {name}"  # apart from our own groups, such as `trend`
    if not regressor.labels:
        return [Feature(name, group, _complete(values, length, regressor.known))]
    features = []
    for code in _commonest(values[:length]):
        flags = np.where(np.isnan(values), np.nan, values == code)
        label = f"{name}={regressor.labels[code]}"
        features.append(Feature(label, group, _complete(flags, length, regressor.known)))
    return features


def _commonest(codes: Floats) -> list[int]:
    """Ties go to the first seen, so that the labels' text decides nothing."""
    seen, first, counts = np.unique(codes[~np.isnan(codes)], return_index=True, return_counts=True)
    return [int(code) for code in seen[np.lexsort((first, -counts))][: tuning.MOST_CATEGORIES]]


def _complete(values: Floats, length: int, known: bool) -> Floats:
    """Gaps are interpolated. A future that is not known stays at the recent mean."""
    filled = interpolate(values).copy()
    if not known:
        filled[length:] = filled[:length][-7:].mean()
    return filled


def _lagged(feature: Feature, lag: int) -> Feature:
    if lag == 0:
        return feature
    values = np.append(np.full(lag, feature.values[:lag].mean()), feature.values[:-lag])
    return replace(feature, name=f"{feature.name}_lag{lag}", values=values)
