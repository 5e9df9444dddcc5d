"""What an expert's options do. They act around a model, so every model takes them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats
from combocast.core.candidate import Guidance, moments_of
from combocast.core.errors import ModelError
from combocast.core.outcome import Member
from combocast.core.series import Series
from combocast.models.patterns.gaps import interpolate
from combocast.models.patterns.shrunk_season import shrunk_season


def check_guidance(guidance: Guidance, series: Series, horizon: int) -> None:
    """It looks at the series' dates and never at its values, which include the holdout's."""
    if guidance.damping < 1 and horizon == 1:
        raise ModelError("a forecast of one period has no trend to damp")
    if not guidance.cuts_history:
        return
    first, last = series.calendar.dates([series.start, series.end])
    for span, covered in _unwanted(guidance, series).items():
        if not covered.any():
            raise ModelError(f"{span} leaves nothing out: the history is from {first} to {last}")
    if np.count_nonzero(~_is_unwanted(guidance, series)) < tuning.FEWEST_KEPT:
        raise ModelError(f"under {tuning.FEWEST_KEPT} periods would be left, up to {last}")


def kept_history(guidance: Guidance, history: Series, fewest: int = 1) -> Series:
    """All of it where too little would be left, as in a fold from before the `start`."""
    if not guidance.cuts_history:
        return history
    kept = replace(
        history, values=np.where(_is_unwanted(guidance, history), np.nan, history.values)
    )
    is_enough = len(kept.observed) >= max(fewest, tuning.FEWEST_KEPT)
    return kept.since_first_value() if is_enough else history


def _is_unwanted(guidance: Guidance, series: Series) -> Flags:
    return np.asarray(np.any([*_unwanted(guidance, series).values()], axis=0))


def _unwanted(guidance: Guidance, series: Series) -> dict[str, Flags]:
    dates = series.calendar.dates(series.start + np.arange(len(series.values)))
    spans = {span: moments_of(span) for span in guidance.leave_out}
    covered = {span: (dates >= first) & (dates < end) for span, (first, end) in spans.items()}
    if guidance.start:
        covered[f"start={guidance.start}"] = dates < moments_of(guidance.start)[0]
    return covered


def bounded(guidance: Guidance, forecast: Floats, factors: Floats) -> Floats:
    """No floor reopens a period that the effects have shut."""
    if not guidance.bounds:
        return forecast
    return np.where(factors == 0, forecast, np.clip(forecast, guidance.floor, guidance.cap))


def shared_bounds(members: Sequence[Member]) -> Guidance:
    """Those of a blend, which has none unless all its members have the same."""
    every = [member.candidate.recipe.bounds for member in members]
    return Guidance.model_validate(
        every[0] if every and every.count(every[0]) == len(every) else {}
    )


def damped(guidance: Guidance, forecast: Floats, history: Series) -> Floats:
    """The trend is the slope of the forecast without its season. The first step stays."""
    if guidance.damping == 1 or len(forecast) == 1:
        return forecast
    period, steps = history.frequency.season, np.arange(len(forecast))
    past = interpolate(history.sign * history.values, period)[None]
    season = shrunk_season(past, period, len(steps))
    ahead = replace(season, effects=season.effects[:, -len(steps) :])
    adjusted = ahead.remove(history.sign * forecast[None])
    # The model's season may be stronger or weaker. Only a whole cycle tells that from a slope.
    terms = [steps, np.ones(len(steps)), ahead.effects[0] * (len(steps) >= period)]
    slope = np.linalg.lstsq(np.transpose(terms), adjusted[0], rcond=None)[0][0]
    lost = slope * np.cumsum(1 - guidance.damping**steps)
    return np.asarray(history.sign * ahead.restore(adjusted - lost)[0])
