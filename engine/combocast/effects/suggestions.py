"""Stretches of the last year that look like events, for people to confirm."""

from collections.abc import Iterator

import numpy as np

from combocast.core import tuning
from combocast.core.candidate import Fact
from combocast.effects.effect import Explanation, take_out
from combocast.effects.lulls import empty_runs, runs_of

LIKELY_EVENTS = "likely_events"


def likely_events(explanation: Explanation) -> Iterator[Fact]:
    """Each is named by its kind. Its value is its size, and its text its first and last dates."""
    history, effects = explanation.history, explanation.effects
    explained = [effect for effect in effects if effect.source in ("closure", "event")]
    values = take_out(explained, history.values)
    shocks = [effect for effect in effects if effect.source == "shock" and np.ndim(effect.amount)]
    excess = sum((np.asarray(one.amount)[: len(values)] for one in shocks), np.zeros(len(values)))
    found = []
    for run in empty_runs(values, history.frequency, 2, tuning.STOCK_OUT_EVIDENCE):
        usual = np.nanmean(values[max(run[0] - history.frequency.spans.level, 0) : run[0] + 1])
        found.append(("constrained", run[0], run[-1], -len(run) * usual))
        excess[run] = 0
    found += [
        ("one_off", start, stop - 1, excess[start:stop].sum())
        for start, stop in runs_of(excess != 0)
    ]
    for kind, first, last, size in found:
        if size and last >= len(values) - history.frequency.per_year:
            dates = history.calendar.dates(history.start + np.array([first, last]))
            yield Fact(LIKELY_EVENTS, kind, float(size), "/".join(map(str, dates)))
