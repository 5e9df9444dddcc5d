"""The calendar's and the drivers' effects on a series, from its history and its panel's prior."""

from collections.abc import Iterable, Sequence

import numpy as np

from combocast.core import tuning
from combocast.core.prior import Scale, Sizes
from combocast.core.series import Series
from combocast.core.task import Task
from combocast.effects.effect import Effect, put_back, take_out
from combocast.effects.pooling import Sums, added
from combocast.effects.smoothing import Smoother
from combocast.effects.studies import Estimate, Measurement, Study, alike


def own_sums(histories: Iterable[Series], task: Task) -> Sums:
    """What the series tell their panel."""
    studies = (Study(history, task, _natural_scale(history)) for history in histories)
    return added(Measurement(block).sums() for block in alike(studies) if block[0].terms)


def estimate(histories: Iterable[Series], task: Task) -> dict[Series, Estimate]:
    """Factors, unless a series goes below zero or amounts fit clearly better."""
    found: dict[Series, Estimate] = {}
    for block in alike(Study(history, task, _natural_scale(history)) for history in histories):
        found |= (factors := _estimates(block))
        doubted = (history for history in factors if _is_in_doubt(history, *factors[history]))
        for again in alike(Study(history, task, "amount") for history in doubted):
            for history, (sizes, amounts) in _estimates(again).items():
                is_lost = _lose_volume(history, *factors[history])
                if is_lost or _fit_better(history, amounts, factors[history][1]):
                    found[history] = sizes, amounts
    return found


def effects_of(sizes: Sizes, history: Series, task: Task) -> list[Effect]:
    if not sizes.by_term:
        return []
    return Study(history, task, sizes.scale, sizes.occasions).effects(sizes.by_term)


def _estimates(block: list[Study]) -> dict[Series, Estimate]:
    if block[0].terms:
        return Measurement(block).estimates()
    return {study.history: (Sizes(study.scale, {}), []) for study in block}


def _natural_scale(history: Series) -> Scale:
    if not np.count_nonzero(history.values <= 0):
        return "log"
    observed = history.observed[-history.frequency.spans.memory :]
    if (observed < 0).any():
        return "amount"
    return "count" if np.count_nonzero(observed == 0) > tuning.FEW_ZEROS * len(observed) else "log"


def _is_in_doubt(history: Series, sizes: Sizes, effects: Sequence[Effect]) -> bool:
    if sizes.scale == "amount" or not effects:
        return False
    return _lose_volume(history, sizes, effects) or _may_be_amounts(history, effects)


def _lose_volume(history: Series, sizes: Sizes, factors: Sequence[Effect]) -> bool:
    """As they do where nothing happens but for the causes: there is no level to multiply."""
    if sizes.scale != "count":
        return False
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
