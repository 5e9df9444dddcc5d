"""Each effect's part of a blend: no more than a floor, a cap or zero leaves of it."""

from collections.abc import Sequence

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.outcome import Member
from combocast.core.signs import on_side
from combocast.evaluation.backtest import Backtester
from combocast.models.recipes.guidance import bounded


def components_of(backtester: Backtester, members: Sequence[Member]) -> dict[str, Floats]:
    """`members` are the backtester's final fits."""
    series = backtester.series
    cut = [one for one in members if one.candidate.recipe.bounds or not one.forecast.all()]
    parts = backtester.components({one.candidate: one.weight for one in members if one not in cut})
    for member in cut:
        assert member.baseline is not None
        explanation = backtester.explanation_for(member.candidate, series.end)
        if not (whole := explanation.components(member.baseline)):
            continue
        running = np.cumsum([member.baseline, *whole.values()], axis=0)
        is_yet_open = np.abs(running) > tuning.DUST * np.abs(running).max()
        factors = explanation.factors(len(member.baseline)) + is_yet_open
        running = bounded(member.candidate.recipe, running, factors)
        running = on_side(running, series.side(backtester.task.negative_forecast))
        for name, amounts in zip(whole, np.diff(running, axis=0), strict=True):
            parts[name] = parts.get(name, 0) + member.weight * amounts
    return parts
