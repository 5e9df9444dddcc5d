"""Other future effects on the same baseline. No model is fitted again."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from combocast.agent.combo import without_fitting
from combocast.core.arrays import Floats
from combocast.core.outcome import Member, Outcome
from combocast.core.series import Combo, Keys, Regressor, Series
from combocast.core.siblings import Rivals
from combocast.core.signs import on_side
from combocast.core.task import Task
from combocast.effects.drivers import with_a_future
from combocast.effects.effect import Explanation, Move
from combocast.effects.rivals import others_of
from combocast.evaluation.backtest import Backtester
from combocast.evaluation.components import components_of
from combocast.evaluation.grids import divided
from combocast.models.recipes.guidance import bounded, shared_bounds

Doubt = Literal["far", "no_effect"]

_FAR = 0.5  # of the range that a driver has had, or for one that hardly moves:
_LEAST_FAR = 0.1  # of its size
_DUST = 1e-12


@dataclass(frozen=True)
class DriverChange:
    keys: Keys  # None for all of a key's values
    regressor: str
    steps: range  # of the horizon, from 0
    value: float | str | None = None  # a category's is its label
    percent: float | None = None


class WhatIf:
    """For one series, whose blend keeps its members, their weights and their baselines."""

    def __init__(self, series: Series, outcome: Outcome, task: Task) -> None:
        self._series, self._outcome, self._task = series, outcome, task
        self._weights = {member.candidate: member.weight for member in outcome.members}
        self._bases: dict[frozenset[str], tuple[Backtester, list[Member]]] = {}

    def outcome(
        self, combo: Combo, drivers: Sequence[DriverChange] = (), rivals: Rivals | None = None
    ) -> tuple[Outcome, list[tuple[str, Doubt]]]:
        """What a job would make of `combo`, which has other events, with doubts about drivers."""
        if rivals:
            combo = replace(combo, series=replace(combo.series, rivals=rivals))
        outcome, doubts = self._blended(combo, drivers) if self._weights else (self._outcome, [])
        if combo.discontinued and (ended := without_fitting(combo, self._task)):
            outcome = replace(ended, components=outcome.components)
        return outcome, doubts

    def _blended(
        self, combo: Combo, drivers: Sequence[DriverChange]
    ) -> tuple[Outcome, list[tuple[str, Doubt]]]:
        stored, weights, end = self._outcome, self._weights, self._series.end
        was, members = self._base({change.regressor for change in drivers})
        regressors, length = dict(was.series.regressors), len(was.series.values)
        for change in drivers:
            regressors[change.regressor] = _changed(regressors[change.regressor], change, length)
        events = combo.series.events
        if stored.review is not None:  # it was made after the version's moves, and before these
            own = {(event.name, event.to) for event in self._series.events}
            events = tuple(sorted(events, key=lambda x: (x.name, x.to) not in own))
        now = Backtester(replace(combo.series, regressors=regressors, events=events), self._task)
        supposed = [_put_back(now, member, member.baseline) for member in members]
        forecast = np.asarray(sum(member.weight * member.forecast for member in supposed))
        before, after, components = components_of(was, members), components_of(now, supposed), {}
        dust = _DUST * np.abs(now.explanation(end).history.observed).max()
        for name in stored.components | before | after:
            amounts = stored.components.get(name, 0) + after.get(name, 0) - before.get(name, 0)
            components[name] = np.where(np.abs(amounts) > dust, amounts, 0.0)
        factors = {origin: factor for origin, factor in stored.factors.items() if origin != end}
        outcome = replace(
            stored,
            forecast=forecast,
            components=components,
            factors=factors | now.factors(weights),
            guessed=now.guessed(weights),
        )
        outcome = replace(outcome, review=self._review_under(was, now, members, forecast))
        explained = (now.explanation_for(candidate, end).effects for candidate in weights)
        used = {effect.name for effects in explained for effect in effects}
        named = {change.regressor: regressors[change.regressor] for change in drivers}
        return outcome, list(_doubts(named, used, length))

    def _review_under(
        self, was: Backtester, now: Backtester, members: Sequence[Member], forecast: Floats
    ) -> Floats | None:
        """It corrects the baseline, so what multiplies that multiplies it. Then it is moved."""
        if (review := self._outcome.review) is None:
            return None
        end, stored = self._series.end, np.asarray(self._outcome.forecast)
        left = np.clip(divided(stored + review, stored, 0), 0, 1)  # so that no member crosses zero
        side, dust = self._series.side(self._task.negative_forecast), _DUST * np.abs(review).max()
        revised, is_reached = np.zeros(len(review)), np.zeros(len(review), bool)
        for member in members:
            baseline = np.asarray(member.baseline)
            then, under = (x.explanation_for(member.candidate, end) for x in (was, now))
            issued = stored + review + left * (member.forecast - stored)
            # It was made of a forecast that was within bounds, and the baseline need not be.
            change = _behind(then, (review != 0) * (issued - then.put_back(baseline)))
            early, late = _split_at_new_moves(under, then)
            made = late.put_back(early.put_back(baseline) + early.carried(change))
            is_reached |= np.abs(made - under.put_back(baseline)) > dust
            revised += member.weight * on_side(made, side)
        factors = now.factors(self._weights).get(end, np.ones(len(review)))
        return np.asarray(
            is_reached * (bounded(shared_bounds(members), revised, factors) - forecast)
        )

    def _base(self, changed: Collection[str]) -> tuple[Backtester, list[Member]]:
        """A driver that had no future gets its recent mean, so that there is one to change."""
        series = self._series
        unknown = frozenset(name for name in changed if not series.regressors[name].known)
        if unknown not in self._bases:
            length, steps = len(series.values), self._task.horizon
            given = {
                name: with_a_future(series.regressors[name], length, steps) for name in unknown
            }
            was = Backtester(replace(series, regressors=series.regressors | given), self._task)
            self._bases[unknown] = was, [self._as_stored(was, x) for x in self._outcome.members]
        return self._bases[unknown]

    def _as_stored(self, was: Backtester, member: Member) -> Member:
        """With a baseline from which these effects lead to its own forecast."""
        outcome, end, baseline = self._outcome, self._series.end, member.baseline
        if baseline is None:
            baseline = np.asarray(outcome.forecast) - sum(outcome.components.values())
        gap = member.forecast - was.put_back(member, baseline, end).forecast
        behind = _behind(was.explanation_for(member.candidate, end), gap)
        return _put_back(was, member, baseline + behind)


def _put_back(backtester: Backtester, member: Member, baseline: Floats | None) -> Member:
    fitted = backtester.put_back(member, np.asarray(baseline), backtester.series.end)
    return replace(member, forecast=fitted.forecast, baseline=baseline)


def _split_at_new_moves(now: Explanation, was: Explanation) -> tuple[Explanation, Explanation]:
    """The scenario's moves follow the version's, and only closures follow them."""
    moves = [at for at, effect in enumerate(now.effects) if isinstance(effect, Move)]
    new = moves[sum(isinstance(effect, Move) for effect in was.effects) :]
    cut = min(new, default=len(now.effects))
    return replace(now, effects=now.effects[:cut]), replace(now, effects=now.effects[cut:])


def _behind(explanation: Explanation, change: Floats) -> Floats:
    """The change to the baseline that does this to the forecast."""
    for effect in reversed(explanation.effects):
        alone = replace(explanation, effects=(effect,))
        factors = alone.factors(len(change))
        own = divided(change, np.minimum(factors, 1) if isinstance(effect, Move) else factors, 0)
        change = own + change - alone.carried(own)  # less what has moved in
    return change


def rivals_if(
    combos: Sequence[Combo], changes_of: Callable[[Keys], Sequence[DriverChange]], steps: int
) -> dict[Combo, Rivals]:
    """For those whose rivals' drivers change. `combos` has the whole of each group."""
    groups = defaultdict(list)
    for combo in combos:
        if combo.series.rivals:
            groups[combo.series.rivals.group].append((combo, combo.series.rivals))
    found = {}
    for group in groups.values():
        members = [_supposed(combo.series, changes_of(combo.stored_labels)) for combo, _ in group]
        for (combo, was), now in zip(
            group, others_of(members, group[0][1].drivers, steps), strict=True
        ):
            if any((now[name] != was.drivers[name]).any() for name in now):
                found[combo] = replace(was, drivers=now)
    return found


def _supposed(series: Series, changes: Sequence[DriverChange]) -> Series:
    regressors = dict(series.regressors)
    for change in changes:
        if (regressor := regressors[change.regressor]).known:
            regressors[change.regressor] = _changed(regressor, change, len(series.values))
    return replace(series, regressors=regressors)


def _changed(regressor: Regressor, change: DriverChange, length: int) -> Regressor:
    values, labels = regressor.values.copy(), regressor.labels
    ahead = slice(length + change.steps.start, length + change.steps.stop)
    if isinstance(change.value, str):
        labels = tuple(dict.fromkeys([*labels, change.value]))
        values[ahead] = labels.index(change.value)
    elif change.percent is None:
        values[ahead] = change.value
    else:
        values[ahead] *= 1 + change.percent / 100
    return Regressor(values, True, labels)


def _doubts(
    changed: dict[str, Regressor], used: Collection[str], length: int
) -> Iterator[tuple[str, Doubt]]:
    for name, regressor in changed.items():
        past, future = regressor.values[:length], regressor.values[length:]
        if name not in used:
            yield name, "no_effect"
        if np.isnan(past).all():
            continue
        low, high = np.nanmin(past), np.nanmax(past)
        reach = 0 if regressor.labels else max(_FAR * (high - low), _LEAST_FAR * abs(high))
        if ((future < low - reach) | (future > high + reach)).any():
            yield name, "far"
