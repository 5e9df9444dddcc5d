"""A series and its forecast in the few figures that a review is shown, and writes back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil
from typing import Self

import numpy as np

from combocast.agent.notes.surprise import means_of
from combocast.agent.picture import index_unit
from combocast.agent.search import ToolError
from combocast.agent.tools import ToolResult
from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.candidate import Guidance
from combocast.core.outcome import Outcome
from combocast.core.series import Series
from combocast.core.signs import on_side
from combocast.models.recipes.guidance import bounded, shared_bounds

_MOST_AHEAD, _MOST_BEHIND = 28, 65  # figures
_LONGEST_LINE, _USUAL_LINE = 24, 13
_MOST_COMPONENTS = 6


@dataclass(frozen=True, eq=False)
class View:
    series: Series  # as it was known at the origin
    forecast: Floats
    factors: Floats  # by which effects multiplied it
    components: Mapping[str, Floats]
    is_index: bool = False  # so that no figure is in the series' own units
    bounds: Guidance = field(default_factory=Guidance)

    @classmethod
    def at(cls, origin: int, series: Series, outcome: Outcome, is_index: bool = False) -> Self:
        """Before the end of history, it is a fold's, and holds nothing from after that."""
        is_fold = origin < series.end
        made = outcome.backtest[origin] if is_fold else outcome.forecast
        forecast = np.array([]) if made is None else made
        factors = outcome.factors.get(origin, np.ones_like(forecast))[: len(forecast)]
        parts = outcome.components
        if is_fold:  # a fold keeps only their product
            parts = {"effects": forecast - forecast / np.where(factors == 0, 1, factors)}
        return cls(
            series.until(origin), forecast, factors, parts, is_index, shared_bounds(outcome.members)
        )

    @cached_property
    def width(self) -> int:
        """Periods to a figure. A long horizon is shown by whole days or weeks, where it can be."""
        frequency, least = self.series.frequency, ceil(len(self.forecast) / _MOST_AHEAD)
        cycle = min((x for x in frequency.seasons if x < frequency.year_lag), default=1)
        return cycle * ceil(least / cycle) if least > 1 else 1

    @cached_property
    def unit(self) -> float:
        """A launch has only its forecast to go by."""
        series = self.series
        scaled = series if series.observed.any() else replace(series, values=self.forecast)
        return index_unit(scaled) if self.is_index else 1.0

    def shown(self, label: Callable[[int], str]) -> ToolResult:
        series, frequency, width = self.series, self.series.frequency, self.width
        line = min(frequency.seasons) if width == 1 else 1
        line = line if 1 < line <= _LONGEST_LINE else _USUAL_LINE
        figures = min(_MOST_BEHIND, max(frequency.charted_history, frequency.year_lag) // width)
        behind = min(ceil(figures / line) * line, ceil(len(series.values) / width)) * width

        def lines(first: int, values: Floats) -> list[str]:
            """They break at the origin, so that like periods stand under each other."""
            texts = self._texts(values)
            breaks = range((series.end + 1 - first) // width % line, len(texts), line)
            starts = sorted({0, *breaks})
            return [
                f"{label(first + start * width)}: {' '.join(texts[start:stop])}"
                for start, stop in zip(starts, [*starts[1:], len(texts)], strict=True)
            ] * bool(texts)

        end, year, steps = series.end, frequency.year_lag, len(self.forecast)
        lead = ceil(frequency.panel_recent / width) * width
        last_year = series.after(end - year - lead, lead + steps)
        has_last_year = behind < year and not np.isnan(last_year).all()
        parts = sorted(self.components.items(), key=lambda part: -np.abs(part[1]).sum())
        facts = {
            "units": self.is_index and "an index",
            "each_figure": width > 1 and f"the mean of {width} {frequency.name}s",
            "a_year_before": has_last_year and lines(end + 1 - year - lead, last_year),
            "history": lines(end + 1 - behind, series.after(end - behind, behind)),
            "forecast": lines(end + 1, self.forecast),
            "forecast_includes": {
                name: " ".join(self._texts(amounts, 2))
                for name, amounts in parts[:_MOST_COMPONENTS]
                if np.abs(amounts).max() > tuning.SHOWN_EFFECT * np.abs(self.forecast).max()
            },
        }
        return {name: fact for name, fact in facts.items() if fact}

    def change_to(self, figures: Sequence[float], side: int) -> Floats:
        """What to add at each step. Within a figure the shape stays, and what is shut stays so."""
        shown = self._texts(self.forecast)
        if len(figures) != len(shown):
            raise ToolError(f"Give {len(shown)} figures, one for each that you were shown.")
        peak = np.abs([*self.series.observed, *self.forecast]).max()
        if max(map(abs, figures)) * self.unit > tuning.RANGES_OF_ROOM * peak:
            raise ToolError("A figure is far beyond anything in the history. Check its units.")
        revised = self.forecast.copy()
        for at, (new, text) in enumerate(zip(figures, shown, strict=True)):
            steps = slice(at * self.width, (at + 1) * self.width)
            if new != float(text):  # or else it was only copied
                revised[steps] = _with_mean(revised[steps], new * self.unit, self.factors[steps])
        revised = bounded(self.bounds, revised, self.factors)
        return on_side(revised, side) - on_side(self.forecast, side)

    def _texts(self, values: Floats, digits: int = 3) -> list[str]:
        return [figure(mean / self.unit, digits) for mean in means_of(self.width, values)]


def _with_mean(values: Floats, mean: float, factors: Floats) -> Floats:
    was, is_open = values.mean(), factors != 0
    if (values * was >= 0).all() and was and 0 <= mean / was < tuning.LARGEST_STATED_MULTIPLE:
        return np.asarray(values * np.where(is_open, mean / was, 1))
    return np.asarray(values + is_open * (mean - was) * len(values) / max(is_open.sum(), 1))


def figure(value: float, digits: int = 3) -> str:
    if np.isnan(value):
        return "-"
    return np.format_float_positional(value + 0.0, precision=digits, fractional=False, trim="-")
