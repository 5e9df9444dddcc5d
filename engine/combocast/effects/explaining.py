"""From a history to its baseline and effects. Nothing but that history and a prior goes in."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from combocast.core import tuning
from combocast.core.prior import Search, Sizes
from combocast.core.series import Regressor, Series
from combocast.core.siblings import Season
from combocast.core.task import Task
from combocast.effects.closures import closures, skipped_hours
from combocast.effects.effect import Effect, Explanation, take_out, without
from combocast.effects.estimation import effects_of, estimate, own_sums
from combocast.effects.events import Stated
from combocast.effects.launches import with_borrowed_past
from combocast.effects.lengths import period_lengths
from combocast.effects.lulls import before_lull, outages
from combocast.effects.pooling import Sums, prior_at, sums_of
from combocast.effects.rhythms import rhythms
from combocast.effects.seasons import borrowed_seasons, seasons_of
from combocast.effects.shocks import Shocks, overshoots, shocks_in


def explain_all(histories: Sequence[Series], task: Task) -> list[Explanation]:
    """Of one frequency, with any starts and ends. None depends on the others."""
    drafts = {history: _Draft(history, task) for history in _alike_together(histories)}
    begun = [draft for draft in drafts.values() if draft.has_begun]
    calm = [before_lull(draft.busy) for draft in begun]
    estimates = estimate(calm, task)
    for draft, history in zip(begun, calm, strict=True):
        draft.take_causes(*estimates[history])
    _search(begun, task)
    return [drafts[history].explanation() for history in histories]


def explain(history: Series, task: Task, sizes: Sizes | None = None) -> Explanation:
    """The `sizes` from an earlier explanation of the same history spare most of the work."""
    if not sizes:
        return explain_all([history], task)[0]
    draft = _Draft(history, task, may_close="closures" not in sizes.absent)
    if draft.has_begun:
        draft.take_causes(sizes, effects_of(sizes, before_lull(draft.busy), task))
        _search([draft], task, sizes.absent)
    return draft.explanation()


def contribute_all(histories: Sequence[Series], task: Task) -> Sums:
    """The series' part of their panel's prior, at the end that they share."""
    if not histories:
        return {}
    busy = [
        _without_given_effects(history.upright, task)[0] for history in _alike_together(histories)
    ]
    shocks = shocks_in(busy)
    jumps = (shocks[history].jump if history in shocks else None for history in busy)
    directions = np.sign([[jump.size if jump else 0.0] for jump in jumps])
    of_jumps = sums_of([_jumps(histories[0])], directions, np.zeros_like(directions), np.ones(1))
    return own_sums(map(before_lull, busy), task) | of_jumps


def seasons_to_lend(histories: Sequence[Series], task: Task) -> list[Season]:
    """Without the effects that the panel's prior gives to a new series, which has those already."""
    upright = [history.upright for history in _alike_together(histories)]
    busy = [_without_given_effects(history, task)[0] for history in upright]
    new = [_as_if_new(history) for history in busy]
    lent = estimate(new, task)
    rests = (take_out(lent[short][1], long.values) for short, long in zip(new, busy, strict=True))
    return [season for seasons in map(seasons_of, upright, rests) for season in seasons]


def _as_if_new(history: Series) -> Series:
    """With too few values for any size of its own."""
    values = history.values.copy()
    values[np.flatnonzero(~np.isnan(values))[: 1 - tuning.FEWEST_EFFECT_POINTS]] = np.nan
    return replace(history, values=values)


def _alike_together(histories: Iterable[Series]) -> list[Series]:
    """Those of one length share a block, and those that also start together a calendar."""
    return sorted(
        histories, key=lambda series: (len(series.values), series.start, series.country or "")
    )


def _search(drafts: list["_Draft"], task: Task, absent: Sequence[Search] = ()) -> None:
    """For a rhythm in what the causes leave, and then for shocks."""
    if "rhythm" not in absent:
        beats = rhythms((draft.rest for draft in drafts), task.horizon)
        for draft in drafts:
            draft.take_rhythm(beats.get(draft.rest, []))
    if "shocks" not in absent:
        shocks = shocks_in(draft.rest for draft in drafts)
        for draft in drafts:
            if draft.rest in shocks:
                draft.take_shocks(shocks[draft.rest])


class _Draft:
    """An explanation in the making. `rest` is what its causes and its rhythm have left so far."""

    def __init__(self, own: Series, task: Task, may_close: bool = True) -> None:
        self._task, self._sign = task, own.sign
        self._own = own.times(self._sign)
        self._history, self._ramp, self._launch_doubt = with_borrowed_past(self._own, task.horizon)
        self.has_begun = len(self._history.observed) > 0  # by this origin
        self._beats: list[Effect] = []
        self._shocks: list[Effect] = []
        self._doubt = 0.0
        if self.has_begun:
            self.busy, self._given = _without_given_effects(self._history, task, may_close)

    def take_causes(self, sizes: Sizes, effects: list[Effect]) -> None:
        campaigns = self.busy.regressors.keys() - self._own.regressors
        self._causes = [
            replace(cause, source="event") if cause.name in campaigns else cause
            for cause in effects
        ]
        rest, lent = without(self._causes, self.busy), prior_at(self.busy.end, self._task).seasons
        seasons = borrowed_seasons(rest, lent, self._task.horizon)
        self._causes[:0], self._sizes, self.rest = seasons, sizes, without(seasons, rest)

    def take_rhythm(self, beats: list[Effect]) -> None:
        self._beats, self.rest = beats, without(beats, self.rest)

    def take_shocks(self, shocks: Shocks) -> None:
        lasting = 0.0
        if jump := shocks.jump:
            siblings = prior_at(self.rest.end, self._task).about(_jumps(self.rest)).mean
            lasting = jump.chance_to_last(max(float(np.sign(jump.size)) * siblings, 0.0))
        self._shocks = shocks.effects(self._task.horizon, lasting)
        self._doubt = shocks.doubt(lasting)

    def explanation(self) -> Explanation:
        upright = self._finished() if self.has_begun else Explanation(self._history)
        return upright.mirrored() if self._sign < 0 else upright

    def _finished(self) -> Explanation:
        own, given, shocks, steps = self._own, self._given, self._shocks, self._task.horizon
        found = [*shocks, *self._beats, *self._causes]
        strays = overshoots(self.busy, take_out(shocks, self.rest.values), steps) if found else []
        searches: dict[Search, object] = {
            "closures": [effect for effect in given if effect.source == "closure"],
            "rhythm": self._beats,
            "shocks": shocks or self._doubt,
        }
        absent = tuple(search for search in searches if not searches[search])
        effects = (*strays, *found, *self._ramp, *given)
        used = {effect.name for effect in effects if effect.source in ("driver", "closure")}
        return Explanation(
            self._history,
            effects,
            {
                name: _why_left_out(regressor, len(own.values))
                for name, regressor in own.regressors.items()
                if name not in used
            },
            self._doubt,
            self._launch_doubt,
            replace(self._sizes, absent=absent),
        )


def _without_given_effects(
    history: Series, task: Task, may_close: bool = True
) -> tuple[Series, list[Effect]]:
    """Stated events and idle periods. Campaigns of unknown size join the regressors."""
    has_givens = history.events or history.calendar.fiscal or task.time_zone
    if not has_givens and np.count_nonzero(history.values > 0) == len(history.values):
        return history, []  # as for most series, so it is worth a short cut
    stated = Stated(history, task.horizon, history.side(task.negative_forecast))
    rest = without(stated.passing, history)
    country = history.country or task.holiday_country
    shut = closures(rest, task.horizon, country, stated.hidden) if may_close else []
    shut += skipped_hours(history, task.horizon, task.time_zone)
    rest = without(shut, rest)
    inner = [*period_lengths(rest, task.horizon), *stated.lasting, *outages(rest, task.horizon)]
    busy = replace(without(inner, rest), regressors=history.regressors | stated.campaigns)
    return busy, [*inner, *shut, *stated.passing]


def _jumps(history: Series) -> str:
    return f"jump at {history.end}"


def _why_left_out(regressor: Regressor, length: int) -> str:
    past = regressor.values[:length]
    if np.isnan(past).all():
        return "it has no value in the history"
    if np.nanmin(past) == np.nanmax(past) and not regressor.labels:
        return "constant"
    if not regressor.known:
        return "it is not known in advance, and its past values say nothing about later periods"
    return "no relation to the target once trend and season are removed"
