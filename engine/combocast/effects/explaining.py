"""From a history to its baseline and effects. Nothing but that history and a prior goes in."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from combocast.core.prior import Prior, Search, Sizes
from combocast.core.series import Regressor, Series
from combocast.core.task import Task
from combocast.effects.closures import closures, skipped_hours
from combocast.effects.effect import Effect, Explanation, take_out, without
from combocast.effects.estimation import effects_of, estimate, own_sums
from combocast.effects.events import Stated
from combocast.effects.launches import with_borrowed_past
from combocast.effects.lengths import period_lengths
from combocast.effects.pooling import Sums, added, sums_of
from combocast.effects.rhythms import rhythm
from combocast.effects.shocks import Shocks, before_lull, outages, overshoots


def explain_all(histories: Sequence[Series], task: Task) -> list[Explanation]:
    return [explain(history, task) for history in histories]


def contribute_all(histories: Sequence[Series], task: Task) -> Sums:
    return added(contribute(history, task) for history in histories)


def explain(own: Series, task: Task, sizes: Sizes | None = None) -> Explanation:
    """With the latest of the task's priors that owes nothing to later periods.

    The `sizes` from an earlier explanation of the same history spare most of the work.
    """
    if own.sign < 0:
        return explain(own.upright, task, sizes).mirrored()
    known = [origin for origin in task.priors if origin <= own.end]
    prior = task.priors[max(known)] if known else Prior()
    history, ramp, launch_doubt = with_borrowed_past(own, task.horizon)
    if not len(history.observed):  # it began after this origin
        return Explanation(history)
    absent = sizes.absent if sizes else ()
    busy, given = _without_given_effects(history, task, may_close="closures" not in absent)
    if sizes:
        estimated = effects_of(sizes, before_lull(busy), task)
    else:
        sizes, estimated = estimate(before_lull(busy), task, prior)
    campaigns = busy.regressors.keys() - own.regressors
    causes = [replace(one, source="event") if one.name in campaigns else one for one in estimated]
    rest = without(causes, busy)
    beats = [] if "rhythm" in absent else rhythm(rest, task.horizon)
    rest = without(beats, rest)
    shocks, doubt = ([], 0.0) if "shocks" in absent else _shocks(rest, task.horizon, prior)
    found = [*shocks, *beats, *causes]
    strays = overshoots(busy, take_out(shocks, rest.values), task.horizon) if found else []
    searches: dict[Search, object] = {
        "closures": [effect for effect in given if effect.source == "closure"],
        "rhythm": beats,
        "shocks": shocks or doubt,
    }
    used = {one.name for one in (*causes, *given) if one.source in ("driver", "closure")}
    return Explanation(
        history,
        (*strays, *found, *ramp, *given),
        {
            name: _why_left_out(one, len(own.values))
            for name, one in own.regressors.items()
            if name not in used
        },
        doubt,
        launch_doubt,
        replace(sizes, absent=tuple(search for search in searches if not searches[search])),
    )


def contribute(history: Series, task: Task) -> Sums:
    """A series' part of its panel's prior at the end of `history`."""
    busy, _ = _without_given_effects(history.upright, task)
    jump = Shocks(busy).jump
    direction = np.sign([jump.size if jump else 0.0])
    sums = own_sums(before_lull(busy), task)
    return sums | sums_of([_jumps(history)], direction, np.zeros(1), np.ones(1))


def _without_given_effects(
    history: Series, task: Task, may_close: bool = True
) -> tuple[Series, list[Effect]]:
    """Stated events and idle periods. Campaigns of unknown size join the regressors."""
    stated = Stated(history, task.horizon)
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


def _shocks(history: Series, steps: int, prior: Prior) -> tuple[list[Effect], float]:
    """With the doubt about the level that they leave."""
    shocks, lasting = Shocks(history), 0.0
    if jump := shocks.jump:
        siblings_alike = float(np.sign(jump.size)) * prior.about(_jumps(history)).mean
        lasting = jump.chance_to_last(max(siblings_alike, 0.0))
    return shocks.effects(steps, lasting), shocks.doubt(lasting)


def _why_left_out(regressor: Regressor, length: int) -> str:
    past = regressor.values[:length]
    if np.isnan(past).all():
        return "it has no value in the history"
    if np.nanmin(past) == np.nanmax(past) and not regressor.labels:
        return "constant"
    if not regressor.known:
        return "it is not known in advance, and its past values say nothing about later periods"
    return "no relation to the target once trend and season are removed"
