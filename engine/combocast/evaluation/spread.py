"""One series' spread: what its history leads one to expect, corrected by its own backtests."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats, mean_of
from combocast.core.distribution import shared_variance
from combocast.core.outcome import Outcome
from combocast.core.series import Series
from combocast.evaluation.roughness import dispersion_of, is_intermittent, roughness_of

Luck = tuple[float, float]  # the part that all witnesses share, and the part that is each one's own


def believed(difference: float, witnesses: float, luck: Luck) -> float:
    """None of a difference that is within luck's reach, and nearly all of one far beyond it."""
    reach = luck[0] + luck[1] / witnesses**0.5 if witnesses else np.inf
    return difference - reach**2 / difference if abs(difference) > reach else 0.0


@dataclass(frozen=True, eq=False)
class Record:
    """A series' forecasts, with a row per fold and a last one for the future."""

    series: Series
    forecasts: Floats  # NaN where a fold has no actual
    factors: Floats  # by which effects multiplied them
    actuals: Floats  # the folds' alone. NaN where there is none, or it was shut.
    foreseen: Floats  # the network's spreads of the baseline, or NaN
    was_surprised: bool  # by a value in a period that a fold took to be shut

    @classmethod
    def of(cls, outcome: Outcome, series: Series, sign: int) -> "Record":
        """With every amount times `sign`. The forecast may run on beyond the backtests' horizon."""
        assert outcome.forecast is not None
        origins, series = outcome.folds.origins, series.undisturbed.times(sign)
        forecasts = np.full((len(origins) + 1, len(outcome.forecast)), np.nan)
        factors, foreseen = np.ones_like(forecasts), np.full_like(forecasts, np.nan)
        made = {**outcome.backtest, series.end: outcome.forecast}
        for row, origin in enumerate((*origins, series.end)):
            forecasts[row, : len(made[origin])] = sign * made[origin]
            for table, stored in ((factors, outcome.factors), (foreseen, outcome.spreads)):
                values = stored.get(origin, table[row])
                table[row, : len(values)] = values
        actuals = np.array([series.after(origin, forecasts.shape[1]) for origin in origins])
        actuals = actuals.reshape(forecasts[:-1].shape)
        forecasts[:-1][np.isnan(actuals)] = np.nan
        is_scored = ~np.isnan(forecasts[:-1]) & (factors[:-1] != 0)
        was_surprised = bool(np.nan_to_num(actuals[~is_scored]).any())
        actuals = np.where(is_scored, actuals, np.nan)
        return cls(series, forecasts, factors, actuals, foreseen, was_surprised)

    @cached_property
    def is_intermittent(self) -> bool:
        return is_intermittent(self.series) and not self.series.swings

    @cached_property
    def centres(self) -> Floats:
        """The forecasts, but demand that has all but stopped may yet come back."""
        if not self.is_intermittent:
            return self.forecasts
        least = tuning.REVIVAL * np.abs(self.series.observed).mean() * np.minimum(self.factors, 1)
        return np.asarray(np.maximum(self.forecasts, least))

    @cached_property
    def spreads(self) -> Floats:
        """A few backtests are mostly luck, so they have a small say unless they differ widely."""
        if not (points := int(np.count_nonzero(~np.isnan(self._misses)))):
            return self._expected
        ratio, evidence = self.error_ratio, np.sqrt(points)
        if ratio == 0:
            return self._expected * self.was_surprised
        say = evidence / (evidence + tuning.HISTORY_EVIDENCE)
        change = say * np.log(ratio) + (1 - say) * believed(
            np.log(ratio), points, tuning.SERIES_LUCK
        )
        # Folds that lie in a lull say nothing of how demand would come back.
        changes = np.where(self.centres > self.forecasts, max(change, 0), change)
        return np.asarray(self._expected * np.exp(changes))

    @cached_property
    def error_ratio(self) -> float:
        """The folds' errors over those that the history led one to expect."""
        if not self.is_intermittent:
            return float(np.abs(self._misses[~np.isnan(self._misses)]).mean())
        variance = np.where(np.isnan(self._misses), 0, self._expected[:-1] ** 2)
        squared = np.sum(self._known_misses**2 * variance)
        return float(np.sqrt(squared / variance.sum())) or 1.0

    @cached_property
    def growth(self) -> float | None:
        """The power of the step by which the folds' errors outgrew the expected ones."""
        counts = np.count_nonzero(~np.isnan(self._misses), axis=0)
        means = np.abs(self._known_misses).sum(axis=0) / np.maximum(counts, 1)
        usable = means > 0
        if self.is_intermittent or usable.sum() < 3:
            return None
        counts, log_steps = counts[usable], np.log(self.steps[usable])
        leverage = counts * (log_steps - counts @ log_steps / counts.sum())
        return float(np.clip(leverage @ np.log(means[usable]) / (leverage @ log_steps), -1, 1))

    @cached_property
    def persistence(self) -> tuple[float, float]:
        """The share of the folds' variance that lasted, and how many whole folds say so."""
        misses, seen = self._known_misses, 1.0 * ~np.isnan(self._misses)
        firsts, seconds = np.stack([misses, misses**2, seen]), np.stack([misses, seen, misses**2])
        shared, *most = shared_variance(firsts, seconds).sum(axis=1)
        if not sum(most):
            return 0.0, 0.0
        *pairs, whole = shared_variance(np.vstack([seen, np.ones(seen.shape[1])]))
        return float(2 * shared / sum(most)), float(sum(pairs) / whole)

    @property
    def steps(self) -> Floats:
        return np.arange(1.0, self.forecasts.shape[1] + 1)

    @cached_property
    def _misses(self) -> Floats:
        expected = self._expected[:-1]
        errors = self.actuals - self.forecasts[:-1]
        errors[np.abs(errors) <= 1e-9 * np.abs(self.actuals)] = 0
        return errors / np.where(expected > 0, expected, np.nan)

    @cached_property
    def _known_misses(self) -> Floats:
        return np.where(np.isnan(self._misses), 0, self._misses)

    @cached_property
    def _expected(self) -> Floats:
        spreads = (
            self._of_orders() if self.is_intermittent else self._with_network(self._of_amounts())
        )
        return np.where(self.factors == 0, 0, spreads)

    def _with_network(self, spreads: Floats) -> Floats:
        """Its view and the history's err in different ways, so they meet part of the way."""
        foreseen = self.foreseen * self.factors
        have_views = (foreseen > 0) & (spreads > 0)
        ratios = np.divide(foreseen, spreads, out=np.ones_like(spreads), where=have_views)
        limit = tuning.MOST_DISAGREEMENT
        return np.asarray(spreads * np.clip(ratios, 1 / limit, limit) ** tuning.NETWORK_SAY)

    def _of_amounts(self) -> Floats:
        rough = roughness_of(self.series, self.forecasts[-1])
        if not rough.level:
            return np.zeros_like(self.forecasts)
        change = np.sqrt(rough.jitter * rough.swing) ** tuning.ROUGHNESS_POWER
        if not np.isnan(self.actuals).all():  # so that errors on a constant history still count
            change = max(change, 1e-6)
        observed = max(len(self.series.observed), 2)
        ahead = (1 + self.steps / self.series.frequency.per_year) ** tuning.GROWTH_BY_YEARS
        short = (1 + self.steps / observed) ** tuning.GROWTH_BY_HISTORY * np.exp(1 / observed)
        # Errors follow the season and the effects in full, but a change of level only in part.
        moved = rough.scale(mean_of(np.abs(self.forecasts)))[:, None] / rough.level
        size = rough.scale(self.forecasts) / np.maximum(moved, 1e-3) ** tuning.LEVEL_DAMPING
        lifted = np.maximum(self.factors, 1) ** tuning.LIFT_DOUBT
        return np.asarray(tuning.SPREAD_PER_CHANGE * change * ahead * short * size * lifted)

    def _of_orders(self) -> Floats:
        rates = self.centres
        years = self.steps / self.series.frequency.per_year
        drift = tuning.RATE_DOUBT + tuning.RATE_DRIFT * years
        return np.asarray(np.sqrt(dispersion_of(self.series) * rates + drift * rates**2))
