"""A new series borrows the history of others like it, until it has enough of its own."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.event import Event
from combocast.core.series import Series
from combocast.effects.counterfactual import Counterfactual
from combocast.effects.effect import Effect
from combocast.effects.events import as_it_is_now
from combocast.effects.smoothing import Smoother


def typical_history(siblings: Sequence[Series], own: Sequence[Event]) -> Floats:
    """Their shared movement at their median level, since a mean would follow the largest.

    Their events are taken out, but for those that the new series has too, and will take out itself.
    """
    shared = {event for event in own if event.amount is None}
    siblings = [
        replace(one, events=tuple(x for x in one.events if x not in shared)) for one in siblings
    ]
    siblings = [replace(sibling, values=as_it_is_now(sibling)) for sibling in siblings]
    # Refunds among sales would cancel them. A stated amount has the last word on the sign.
    stated = sum(event.amount or 0 for event in own if event.kind == "launch")
    sign = -1 if (stated or sum(series.sign for series in siblings)) < 0 else 1
    siblings = [series.upright.times(sign) for series in siblings]
    frequency, end = siblings[0].frequency, siblings[0].end
    length = min(max(len(sibling.values) for sibling in siblings), frequency.spans.memory)
    ordered = sorted(siblings, key=lambda one: one.values.tobytes())
    values = np.array([sibling.after(end - length, length) for sibling in ordered])
    seen, filled = ~np.isnan(values), np.nan_to_num(values)
    levels = np.array(
        [
            Smoother(weights * 1.0, frequency.spans).level(y)
            for weights, y in zip(seen, np.abs(filled), strict=True)
        ]
    )
    level = pd.DataFrame(levels).where(seen).median().to_numpy()
    total = (levels * seen).sum(axis=0)
    return np.asarray(level * filled.sum(axis=0) / np.where(total > 0, total, 1))


def with_borrowed_past(history: Series, steps: int) -> tuple[Series, list[Effect], float]:
    """As if it had always sold at full strength; its ramp; and the doubt about its level."""
    launch, like = history.launch, history.like
    if launch is None or like is None or np.isnan(like).all():
        return history, [], 0.0
    length = max(len(like), len(history.values))
    start = history.end + 1 - length
    like = np.append(np.full(length - len(like), np.nan), like)
    sold = np.flatnonzero(np.nan_to_num(history.values))
    first = min([launch.first, *(history.start + sold[:1]).tolist()])  # it may have come early
    ramp = replace(launch, first=first).shape(start + np.arange(length + steps))
    own = history.after(start - 1, length) / np.where(ramp > 0, ramp, np.nan)[:length]
    seen = np.flatnonzero(~np.isnan(own))

    scale = (100 if launch.percent is None else launch.percent) / 100
    if launch.amount is not None:
        now = as_it_is_now(replace(history, start=start, values=like))
        scale = launch.amount / (_size(now[~np.isnan(now)], history) or np.inf)
    guessed, _ = Counterfactual(like, length, history.frequency).at(seen)
    expected = float(np.where(np.isnan(like[seen]), guessed, like[seen]) @ ramp[seen])
    evidence = ramp[seen].sum() / history.frequency.spans.patience if expected else 0.0
    left = tuning.LAUNCH_EVIDENCE / (tuning.LAUNCH_EVIDENCE + evidence)
    scale = left * scale + (1 - left) * float(own[seen] @ ramp[seen]) / (expected or np.inf)

    before = np.full(history.start - start, np.nan)
    regressors = {
        name: replace(regressor, values=np.append(before, regressor.values))
        for name, regressor in history.regressors.items()
    }
    # The top of the ramp tells more than its foot, whose values were scaled up with their noise.
    values = like * scale
    trusted = ramp[seen] * ~np.isnan(values[seen]) + np.isnan(values[seen])
    values[seen] = trusted * own[seen] + (1 - trusted) * np.nan_to_num(values[seen])
    ramp[:length] = 1
    borrowed = replace(history, start=start, values=values, regressors=regressors)
    return borrowed, [Effect(launch.name, "event", ramp)], tuning.LAUNCH_DOUBT * left


def _size(observed: Floats, series: Series) -> float:
    recent = observed[-round(series.frequency.per_year) :]
    return float(np.abs(recent).mean()) if len(recent) else 0.0
