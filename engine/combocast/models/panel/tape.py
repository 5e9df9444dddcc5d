"""Cutting a cohort into windows of history, and the questions asked of each."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from combocast.core.arrays import Floats, Ints
from combocast.core.series import Series
from combocast.models.panel.cohort import MIN_HISTORY

_MOST_CELLS = 2_500_000  # in all the windows together, which bounds memory
_STEPS_PER_WINDOW = 4  # more would repeat what the window has already taught
_RECENCY = 1.5


@dataclass(frozen=True, eq=False)
class Questions:
    """Each asks for the value some steps after the end of a window."""

    members: Ints  # by window, its series in the cohort
    ends: Ints  # by window, a position on the tape
    windows: Ints  # by question
    steps: Ints  # by question

    @property
    def targets(self) -> Ints:
        return self.ends[self.windows] + self.steps


class Tape:
    """A cohort's series end to end, each with room for a window before and the future after."""

    def __init__(self, series: list[Series], width: int, origin: int, horizon: int) -> None:
        self.series, self.width, self.horizon = series, width, horizon
        self.last_period = origin + horizon
        self._firsts = np.array([one.start for one in series])
        self._lengths = np.array([len(one.values) for one in series])
        self._spans = self.last_period - self._firsts + 1
        self._starts = np.cumsum(self._spans + width) - self._spans
        self.observed = self.lay(one.values for one in series)

    def lay(self, columns: Iterable[Floats]) -> Floats:
        """One column per series, each from that series' first period."""
        track = np.full(self._starts[-1] + self._spans[-1], np.nan)
        for start, span, column in zip(self._starts, self._spans, columns, strict=True):
            track[start : start + min(span, len(column))] = column[:span]
        return track

    def cut(self, track: Floats, questions: Questions) -> Floats:
        """Values by time and window, oldest first; NaN before a series starts."""
        positions: Ints = np.arange(1 - self.width, 1)[:, None] + questions.ends
        return track[positions]

    def periods(self, questions: Questions) -> Ints:
        """The period that each question asks about."""
        members = questions.members[questions.windows]
        periods: Ints = questions.targets + (self._firsts - self._starts)[members]
        return periods

    def future(self) -> Questions:
        """The horizon of every series, asked from its last observed value."""
        members = np.arange(len(self.series))
        steps = (self._spans - self._lengths)[:, None] + np.arange(1 - self.horizon, 1)
        ends = self._starts + self._lengths - 1
        return Questions(members, ends, members.repeat(self.horizon), steps.ravel())

    def past(self, count: int, rng: np.random.Generator) -> Questions:
        """About `count` of the questions whose answers were observed."""
        members, ends = self._sample_windows(count // _STEPS_PER_WINDOW, rng)
        answers = self.observed[ends[:, None] + np.arange(1, self.horizon + 1)]
        answered = ~np.isnan(answers)
        windows, steps = np.nonzero(answered & (rng.random(answers.shape) * answered.sum() < count))
        return Questions(members, ends, windows, steps + 1)

    def _sample_windows(self, count: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """Favours those like the ones to forecast from: recent, and with some history."""
        ends = np.flatnonzero(~np.isnan(self.observed))
        members = np.searchsorted(self._starts, ends, side="right") - 1
        length = ends - self._starts[members] + 1
        later = self._lengths[members] - length
        maturity = np.minimum(length / (2 * self.horizon), 1) ** 2
        odds = maturity / (later + 2 * self.horizon) ** _RECENCY
        usable = np.flatnonzero((length >= MIN_HISTORY) & (later > 0))
        draw = np.argsort(rng.exponential(size=len(usable)) / odds[usable])
        chosen = np.sort(usable[draw[: min(count, _MOST_CELLS // self.width)]])
        return members[chosen], ends[chosen]
