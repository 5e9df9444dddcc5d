"""The calendar's and the drivers' effects on one series, from its history and its panel's prior."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import compress

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats
from combocast.core.frequency import Spans
from combocast.core.prior import Prior, Scale, Sizes
from combocast.core.series import Series
from combocast.core.task import Task
from combocast.effects.calendar import TRADING_DAYS, calendar_design
from combocast.effects.drivers import driver_design
from combocast.effects.effect import Effect, Source, put_back, take_out
from combocast.effects.pooling import Sums, sums_of
from combocast.effects.regression import Regression
from combocast.effects.smoothing import Smoother
from combocast.effects.terms import Design, Term, numbered


def own_sums(history: Series, task: Task) -> Sums:
    """What the series tells its panel."""
    return _Study(history, task, _natural_scale(history)).sums()


def estimate(history: Series, task: Task, prior: Prior) -> tuple[Sizes, list[Effect]]:
    """Factors, unless the series goes below zero or amounts fit clearly better."""
    scale = _natural_scale(history)
    if not len(history.observed):
        return Sizes(scale, {}), []
    sizes, effects = _Study(history, task, scale).estimate(prior)
    if scale == "count" and _lose_volume(history, effects):
        return _Study(history, task, "amount").estimate(prior)
    if scale != "amount" and effects and _may_be_amounts(history, effects):
        sizes_of_amounts, amounts = _Study(history, task, "amount").estimate(prior)
        if _fit_better(history, amounts, effects):
            return sizes_of_amounts, amounts
    return sizes, effects


def effects_of(sizes: Sizes, history: Series, task: Task) -> list[Effect]:
    return _Study(history, task, sizes.scale).effects(sizes.by_term) if sizes.by_term else []


def _natural_scale(history: Series) -> Scale:
    observed = history.observed[-history.frequency.spans.memory :]
    if (observed < 0).any():
        return "amount"
    return "count" if np.count_nonzero(observed == 0) > tuning.FEW_ZEROS * len(observed) else "log"


class _Study:
    """A series' recent history on one scale, set against its terms."""

    def __init__(self, history: Series, task: Task, scale: Scale) -> None:
        self._scale, self._spans = scale, history.frequency.spans
        self._length = length = len(history.values)
        self._recent = slice(max(length - self._spans.memory, 0), length)
        values = history.values[self._recent]
        self._usable = values > 0 if scale == "log" else ~np.isnan(values)
        self._values = np.where(self._usable, values, 0)
        self._size = float(np.abs(self._values).sum() / max(self._usable.sum(), 1))
        self._dated = calendar_design(
            history.calendar,
            history.start,
            length + task.horizon,
            history.country or task.holiday_country,
            task.fiscal_year_start,
        )
        self._driven = driver_design(history, task.horizon, as_amounts=scale == "amount")

    def sums(self) -> Sums:
        if not (regression := self._measure()[0]):
            return {}
        shared = np.array([not term.family.is_long_shot for term in regression.terms])
        sizes, noises = regression.alone()
        keys = [self._key(term) for term in compress(regression.terms, shared)]
        return sums_of(keys, sizes[shared], noises[shared], regression.spreads[shared])

    def estimate(self, prior: Prior) -> tuple[Sizes, list[Effect]]:
        regression, means = self._measure()
        own, sizes = self._own_sizes(regression, means, prior) if regression else {}, {}
        for design in (self._dated, self._driven):
            for at, term in enumerate(design.terms):
                # Only siblings can speak for what this series has never met.
                size = own.get(term.key) if term.key in means else self._lent(term, prior)
                if size and (term.key in means or self._is_new(design.values[at])):
                    sizes[term.key] = size
        return Sizes(self._scale, sizes), self.effects(sizes)

    def effects(self, sizes: Mapping[str, float]) -> list[Effect]:
        totals: dict[tuple[Source, str], Floats] = {}
        for design in (self._dated, self._driven):
            for at, term in enumerate(design.terms):
                if size := sizes.get(term.key):
                    effect = term.source, term.effect
                    totals[effect] = totals.get(effect, 0) + size * design.values[at]
        return [self._effect(name, source, total) for (source, name), total in totals.items()]

    def _key(self, term: Term) -> str:
        return f"{self._scale} {term.key}"

    def _lent(self, term: Term, prior: Prior) -> float:
        return 0.0 if term.family.is_long_shot else prior.about(self._key(term)).mean

    def _is_new(self, values: Floats) -> bool:
        """Or the history is too short to say anything of its own."""
        past = values[self._recent][self._usable]
        return len(past) < tuning.FEWEST_EFFECT_POINTS or not past.any()

    def _effect(self, name: str, source: Source, total: Floats) -> Effect:
        if (source, name) == ("calendar", TRADING_DAYS):  # every month has some of each weekday
            total = total - total[: self._length].mean()
        if self._scale == "amount":
            return Effect(name, source, amount=total * self._size)
        factor = np.exp(total.clip(-50, 50)) if self._scale == "log" else (1 + total).clip(0.1)
        return Effect(name, source, factor=factor.clip(*tuning.FACTOR_RANGE))

    def _own_sizes(
        self, regression: Regression, means: Mapping[str, float], prior: Prior
    ) -> Mapping[str, float]:
        terms = regression.terms
        beliefs = [prior.about(self._key(term)) for term in terms]
        sizes, variances = regression.shrunk(beliefs)
        is_driver = np.array([term.source == "driver" for term in terms])
        # Drivers that move together, such as a price and a discount, put each other in doubt.
        together = is_driver * regression.precisions * tuning.SHARED_EVIDENCE
        sizes *= _stand_out(terms, sizes**2 * np.maximum(1 / variances, together))
        if self._scale == "count":  # they were measured against a level with the mean effect in it
            usual = [means[term.key] * (term.effect != TRADING_DAYS) for term in terms]
            sizes /= max(1 - float(sizes @ usual), 0.1)
        return {term.key: size for term, size in zip(terms, sizes.tolist(), strict=True)}

    def _measure(self) -> tuple[Regression | None, dict[str, float]]:
        """With the mean of each term that has varied."""
        seen, driven = self._values[self._usable], self._driven.values[:, self._recent]
        has_terms = self._dated.terms or self._driven.terms
        if not has_terms or len(seen) < tuning.FEWEST_EFFECT_POINTS or seen.min() == seen.max():
            return None, {}
        target, weights = self._target()
        smoother = Smoother(weights, self._spans)
        swings = _calendar_swings(self._dated, self._recent.start, self._length, self._spans)
        if self._driven.terms:
            swings += Design(self._driven.terms, smoother.unexplained(driven))
        age = np.arange(len(weights))[::-1] / self._spans.memory
        weights = weights * 0.5 ** (age / tuning.EFFECT_HALF_LIFE)
        weights /= weights[weights > 0].mean()
        moments = [_moments(one, weights) for one in (self._dated.values[:, self._recent], driven)]
        means, variances = np.concatenate(moments, axis=1)
        rest, tolerance = smoother.unexplained(target), tuning.MISS_TOLERANCE[self._scale]
        varied = variances > 1e-9
        regression = Regression(rest, weights, swings, varied, smoother.freedom, tolerance)
        keys = [term.key for term in compress(swings.terms, varied.tolist())]
        named = dict(zip(keys, means[varied].tolist(), strict=True))
        return (regression, named) if regression.terms else (None, {})

    def _target(self) -> tuple[Floats, Floats]:
        """What the terms add up to, and each period's weight: small values are the noisier."""
        values, usable = self._values / self._size, self._usable.astype(float)
        if self._scale == "amount":
            return values, usable
        smoother = Smoother(usable, self._spans)
        if self._scale == "count":
            expected = smoother.expected(values)
            return values / expected.clip(1e-6), usable * expected * (expected > 1e-6)
        logs = np.log(np.where(self._usable, values, 1))
        return logs, usable * np.exp((logs - smoother.unexplained(logs)) / 2)


@lru_cache(maxsize=8)
def _calendar_swings(design: Design, start: int, stop: int, spans: Spans) -> Design:
    """The calendar is the same for many series, so it is smoothed once, as if they had no gaps."""
    smoother = Smoother(np.ones(stop - start), spans)
    return Design(design.terms, smoother.unexplained(design.values[:, start:stop]))


def _moments(rows: Floats, weights: Floats) -> Floats:
    """Each row's mean and variance."""
    shares = weights / weights.sum()
    means = rows @ shares
    return np.array([means, np.einsum("ij,ij,j->i", rows, rows, shares) - means**2])


def _stand_out(terms: Sequence[Term], evidence: Floats) -> Flags:
    """An effect with no evidence is left out whole, so that a clean series is not touched."""
    effects = numbered((term.source, term.effect) for term in terms)
    return (np.bincount(effects, evidence) > tuning.EFFECT_EVIDENCE)[effects]


def _lose_volume(history: Series, factors: Sequence[Effect]) -> bool:
    """As they do where nothing happens but for the causes: there is no level to multiply."""
    seen = ~np.isnan(history.values)
    level = np.full(len(seen), take_out(factors, history.values)[seen].mean())
    return bool(
        put_back(factors, level, slice(len(seen)))[seen].mean() < history.observed.mean() / 2
    )


def _may_be_amounts(history: Series, factors: Sequence[Effect]) -> bool:
    """A quick look at whether the effects have kept their size while the level moved."""
    values, seen = np.nan_to_num(history.values), ~np.isnan(history.values)
    lift = put_back(factors, np.ones(len(seen)), slice(len(seen))) - 1
    calm = Smoother(seen / (1 + (lift / 0.05) ** 2), history.frequency.spans)
    level = calm.expected(values.clip(0) / (1 + lift))
    weights = seen * (level > 0) / level.clip(1e-3 * level.mean() + 1e-300)
    excess = (values - level) * weights
    shapes = [lift * weights, lift * level * weights]
    errors = [excess @ excess - (one @ excess) ** 2 / (one @ one + 1e-300) for one in shapes]
    return _is_clearly_less(errors[0], errors[1], int(seen.sum()))


def _fit_better(history: Series, amounts: Sequence[Effect], factors: Sequence[Effect]) -> bool:
    seen, values = ~np.isnan(history.values), history.observed
    smoother = Smoother(seen.astype(float), history.frequency.spans)
    fits = []
    for effects in (amounts, factors):
        baseline = smoother.expected(np.nan_to_num(take_out(effects, history.values)).clip(0))
        fits.append(put_back(effects, baseline, slice(len(seen)))[seen])
    sizes = fits[1] + np.abs(values) + 0.01 * np.abs(values).mean()
    errors = [np.sum(((fit - values) / sizes) ** 2) for fit in fits]
    return _is_clearly_less(errors[0], errors[1], len(values))


def _is_clearly_less(error: float, other: float, points: int) -> bool:
    return bool(error < other * min(0.9, np.exp(-tuning.AMOUNT_EVIDENCE / points)))
