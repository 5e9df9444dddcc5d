"""Recent histories set against their terms, which gives each term a size."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import compress, groupby

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats, Ints, mean_of
from combocast.core.frequency import Spans
from combocast.core.prior import Occasion, Scale, Sizes
from combocast.core.series import Series
from combocast.core.task import Task
from combocast.effects.blocks import blocks
from combocast.effects.calendar import TRADING_DAYS, calendar_design
from combocast.effects.drivers import driver_design
from combocast.effects.effect import Effect, Source
from combocast.effects.groups import leaning
from combocast.effects.occasions import has_occasions, miss_keys, shared_occasions, stretch
from combocast.effects.pooling import Sums, added, prior_at, sums_by_group, sums_of
from combocast.effects.regression import Regression, totals_by
from combocast.effects.smoothing import Smoother
from combocast.effects.terms import Design, traits_of

Estimate = tuple[Sizes, list[Effect]]

_STEP = 16  # periods, to a multiple of which a history is padded


class Study:
    """One series on one scale, with its terms."""

    def __init__(
        self,
        history: Series,
        task: Task,
        scale: Scale,
        occasions: tuple[Occasion, ...] | None = None,
    ) -> None:
        """Unless `occasions` are given, it has its panel's, and may be searched for its own."""
        self.history, self.scale, self.prior = history, scale, prior_at(history.end, task)
        length, self.spans = len(history.values), history.frequency.spans
        self.length = min(length, self.spans.memory)
        self.recent = slice(length - self.length, length)
        # Only its own length decides, so that its companions cannot change its rounding.
        self.width = self.length + (-self.length % _STEP if length >= 2 * self.spans.cycle else 0)
        country = history.country or task.holiday_country
        self._task, self._country = task, country
        self.dated = calendar_design(
            history.calendar, history.start, length + task.horizon, country, task.fiscal_year_start
        )
        self.driven = driver_design(history, task.horizon, as_amounts=scale == "amount")
        self.may_search = has_occasions(history.calendar, country) and occasions is None
        self.occasions = occasions or ()
        if self.may_search or occasions:
            self.prior, shared = shared_occasions(
                self.prior, scale, history.calendar, history.end, country
            )
            self.occasions = occasions or shared
        if self.occasions:
            whole = stretch(history.calendar, history.start, length + task.horizon, country)
            self.driven += whole.design(self.occasions)
        self.terms = self.dated.terms + self.driven.terms if len(history.observed) else ()

    def effects(self, sizes: Mapping[str, float]) -> list[Effect]:
        totals: dict[tuple[Source, str], Floats] = {}
        for design in (self.dated, self.driven) if sizes else ():
            for at, key in enumerate(design.keys):
                if size := sizes.get(key):
                    effect = design.terms[at].source, design.terms[at].effect
                    totals[effect] = totals.get(effect, 0) + size * design.values[at]
        return [self._effect(name, source, total) for (source, name), total in totals.items()]

    def with_occasions_in(self, misses: Floats) -> "Study | None":
        history, start = self.history, self.history.start + self.recent.start
        recent = stretch(history.calendar, start, self.length, self._country)
        found = recent.occasions(misses[-self.length :])
        occasions = tuple(dict.fromkeys([*self.occasions, *found]))
        return Study(history, self._task, self.scale, occasions) if found else None

    def is_new(self, term: int, usable: Flags) -> bool:
        """Or the history is too short to say anything of its own."""
        dated = len(self.dated.terms)
        values = self.dated.values[term] if term < dated else self.driven.values[term - dated]
        past = values[self.recent][usable[-self.length :]]
        return len(past) < tuning.FEWEST_EFFECT_POINTS or not past.any()

    def _effect(self, name: str, source: Source, total: Floats) -> Effect:
        if (source, name) == ("calendar", TRADING_DAYS):  # every month has some of each weekday
            total = total - total[: self.recent.stop].mean()
        if self.scale == "amount":
            size = mean_of(np.abs(self.history.values[None, self.recent]))
            return Effect(name, source, amount=total * size)
        factor = np.exp(total.clip(-50, 50)) if self.scale == "log" else (1 + total).clip(0.1)
        return Effect(name, source, factor=factor.clip(*tuning.FACTOR_RANGE))


def alike(studies: Iterable[Study]) -> Iterator[list[Study]]:
    return blocks(
        studies,
        kind=lambda study: (study.scale, study.width, study.terms, study.prior, study.may_search),
        cells=lambda study: study.recent.stop * len(study.terms),
    )


class Measurement:
    """Of studies that are `alike`, by series, term and period. Each ends in the last period."""

    def __init__(self, studies: list[Study]) -> None:
        self._studies, first = studies, studies[0]
        self._labels = [study.history.labels for study in studies]
        self._scale, self._spans, self._prior = first.scale, first.spans, first.prior
        self._traits, self._keys = traits_of(first.terms), first.dated.keys + first.driven.keys
        self._pooled_keys = [f"{self._scale} {key}" for key in self._keys]
        values = np.full((len(studies), first.width), np.nan)
        for row, study in zip(values, studies, strict=True):
            row[-study.length :] = study.history.values[study.recent]
        self._usable = values > 0 if self._scale == "log" else ~np.isnan(values)
        self._is_fixed = _repeat(values, 1) | _repeat(values, self._spans.cycle)
        self._measure(np.where(self._usable, values, np.nan))

    def sums(self) -> Sums:
        """What the series tell their panel."""
        sizes, noises = np.full((2, *self._varied.shape), np.nan)
        for fit in self._fits:
            sizes[fit.series, fit.places], noises[fit.series, fit.places] = fit.alone()
        misses = self._misses(np.nan_to_num(sizes))
        fuller, first = self._with_own_occasions(misses), self._studies[0]
        sizes[:, self._traits.is_long_shot] = sizes[list(fuller)] = np.nan
        sums = [sums_of(self._pooled_keys, sizes, noises, self._traits.spreads)]
        sums.append(self._by_group(sizes, noises))
        if first.may_search:
            keys, noises = miss_keys(first.history.end, first.width), mean_of(misses**2)[:, None]
            sums.append(sums_of(keys, misses, np.broadcast_to(noises, misses.shape), np.ones(1)))
        return added([*sums, *(Measurement(block).sums() for block in alike(fuller.values()))])

    def _by_group(self, sizes: Floats, noises: Floats) -> Sums:
        at = np.flatnonzero(self._traits.is_driver & ~self._traits.is_long_shot)
        keys, spreads = [self._pooled_keys[term] for term in at], self._traits.spreads[at]
        return sums_by_group(self._labels, keys, sizes[:, at], noises[:, at], spreads)

    def estimates(self) -> dict[Series, Estimate]:
        """Each series' sizes, but for those that are zero, and their effects."""
        about = map(self._prior.about, self._pooled_keys)
        beliefs = np.array([(belief.mean, belief.variance, belief.siblings) for belief in about]).T
        beliefs = leaning(beliefs, self._prior, self._pooled_keys, self._labels)
        sizes = self._own_sizes(beliefs)
        fuller = self._with_own_occasions(self._misses(sizes))
        # Only siblings can speak for what a series has never met.
        is_lent = ~self._varied & ~self._traits.is_long_shot & (beliefs[0] != 0)
        is_lent &= ~self._is_fixed[:, None] | self._traits.is_driver
        for row, term in np.argwhere(is_lent).tolist():
            is_new = self._studies[row].is_new(term, self._usable[row])
            sizes[row, term] = beliefs[0, row, term] * is_new
        found = {}
        for row, (study, own) in enumerate(zip(self._studies, sizes.tolist(), strict=True)):
            if row not in fuller:
                by_term = dict(compress(zip(self._keys, own, strict=True), own))
                sized = Sizes(self._scale, by_term, (), study.occasions)
                found[study.history] = sized, study.effects(by_term)
        for block in alike(fuller.values()):
            found |= Measurement(block).estimates()
        return found

    def _misses(self, sizes: Floats) -> Floats:
        """Unweighted, and NaN where a period says nothing."""
        fitted = (sizes * ~self._traits.gives_way)[:, None] @ self._swings
        return np.asarray(((self._rest - fitted[:, 0]) / self._roots).clip(-3, 3))

    def _with_own_occasions(self, misses: Floats) -> dict[int, Study]:
        """By row, the studies that have any, and so must be measured again."""
        searched = ((row, study) for row, study in enumerate(self._studies) if study.may_search)
        return {
            row: new for row, study in searched if (new := study.with_occasions_in(misses[row]))
        }

    def _own_sizes(self, beliefs: Floats) -> Floats:
        sizes, traits = np.zeros(self._varied.shape), self._traits
        for fit in self._fits:
            own, variances = fit.shrunk(beliefs)
            # Those that move together, as a price and a discount do, put each other in doubt.
            together = traits.is_named[fit.places] * fit.precisions * tuning.SHARED_EVIDENCE
            evidence = own**2 * np.maximum(1 / variances, together)
            # An effect with no evidence is left out whole, so that a clean series is not touched.
            stands_out = totals_by(traits.effects[fit.places], evidence) > tuning.EFFECT_EVIDENCE
            sizes[fit.series, fit.places] = own * (stands_out | traits.is_proven[fit.places])
        if self._scale == "count":  # they were measured against a level with the mean effect in it
            usual = self._means * [term.effect != TRADING_DAYS for term in self._studies[0].terms]
            sizes /= np.maximum(1 - (sizes * usual).sum(axis=1, keepdims=True), 0.1)
        return sizes

    def _measure(self, values: Floats) -> None:
        is_telling = np.fmin.reduce(values, 1) < np.fmax.reduce(values, 1)
        is_telling &= self._usable.sum(axis=1) >= tuning.FEWEST_EFFECT_POINTS
        self._any_tells = is_telling.any()
        values[~is_telling] = 1  # they get no terms, and must only not upset the arithmetic
        target, precisions = self._target(values)
        smoother = Smoother(precisions[:, None], spans := self._spans)
        age = np.arange(values.shape[1])[::-1] / self._spans.memory
        weights = precisions * 0.5 ** (age / tuning.EFFECT_HALF_LIFE)
        seen, shares = weights > 0, weights / weights.sum(axis=1, keepdims=True)
        roots = np.sqrt(shares * seen.sum(axis=1, keepdims=True))
        swings, (self._means, squares) = self._terms(smoother, roots[:, None], shares[..., None])
        self._varied = (squares - self._means**2 > 1e-9) & is_telling[:, None]
        rest = smoother.unexplained(target[:, None])[:, 0] * roots
        self._rest, self._swings = rest.copy(), swings
        self._roots = np.where(seen & is_telling[:, None], roots, np.nan)
        freedom = smoother.freedom(np.array([study.length for study in self._studies]))
        tolerance = tuning.MISS_TOLERANCE[self._scale]
        strays = target - smoother.level(target[:, None])[:, 0]

        def worst_of(rows: Ints, misses: Floats) -> tuple[Ints, Floats]:
            own = smoother if len(rows) == len(rest) else Smoother(precisions[rows, None], spans)
            # With two years, a spike and its month of the other year miss alike.
            worst = np.abs(misses * strays[rows]).argmax(axis=1)
            marks = 1.0 * (np.arange(misses.shape[1]) == worst[:, None])
            return worst, own.unexplained(marks[:, None])[:, 0] * roots[rows]

        regression = Regression(rest, seen, self._traits, freedom, tolerance, worst_of)
        self._fits = list(regression.fits(swings, self._varied))

    def _target(self, values: Floats) -> tuple[Floats, Floats]:
        """What the terms add up to, and each period's weight: small values are the noisier."""
        is_gap = np.isnan(values)
        values, usable = np.where(is_gap, 0, values), 1.0 - is_gap
        values /= (np.abs(values).sum(axis=1) / usable.sum(axis=1))[:, None]
        if self._scale == "amount":
            return values, usable
        smoother = Smoother(usable, self._spans)
        if self._scale == "count":
            expected = smoother.expected(values)
            return values / expected.clip(1e-6), usable * expected * (expected > 1e-6)
        logs = np.log(values + is_gap)
        return logs, usable * np.exp((logs - smoother.unexplained(logs)) / 2)

    def _terms(self, smoother: Smoother, roots: Floats, shares: Floats) -> tuple[Floats, Floats]:
        """Their weighted swings; and the means of their values and of their squares."""
        shape, dated = (len(self._studies), len(self._keys)), len(self._studies[0].dated.terms)
        swings, moments = np.zeros((*shape, roots.shape[2])), np.zeros((2, *shape, 1))
        if not self._any_tells:
            return swings, moments[..., 0]
        for design, sharing in groupby(enumerate(self._studies), lambda pair: pair[1].dated):
            (first, study), *others = sharing
            rows, own = slice(first, first + 1 + len(others)), slice(-study.length, None)
            *powers, plain = _recent_calendar(design, study.recent.stop, self._spans)
            np.multiply(plain, roots[rows, :, own], out=swings[rows, :dated, own])
            moments[:, rows, :dated] = [power @ shares[rows, own] for power in powers]
        if (driven := swings[:, dated:]).size:
            for values, study in zip(driven, self._studies, strict=True):
                values[:, -study.length :] = study.driven.values[:, study.recent]
            moments[:, :, dated:] = driven @ shares, driven**2 @ shares
            np.multiply(smoother.swings(driven), roots, out=driven)
        return swings, moments[..., 0]


def _repeat(values: Floats, lag: int) -> Flags:
    """The rows that do so exactly, as a fixed fee does. They keep no sibling's calendar."""
    changes = np.abs(values[:, lag:] - values[:, :-lag])
    is_long = (changes == 0).sum(axis=1) >= 3
    return np.asarray(is_long & ~(changes > 0).any(axis=1))


@lru_cache(maxsize=8)
def _recent_calendar(design: Design, length: int, spans: Spans) -> tuple[Floats, Floats, Floats]:
    """Its values, squares and swings. It is smoothed once for many series, as if none had gaps."""
    values = design.values[:, :length][:, -spans.memory :]
    return values, values**2, Smoother(np.ones(values.shape[1]), spans).swings(values)
