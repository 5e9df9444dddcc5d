"""Cutting a cohort into windows of history, and the questions asked of each."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from combocast.core.arrays import Floats, Ints
from combocast.core.series import Series
from combocast.models.panel.cohort import MIN_HISTORY

P = dict(rec=1.0)


@dataclass(frozen=True, eq=False)
class Questions:
    """Each asks for the value some steps after the end of a window."""

    members: Ints  # by window
    ends: Ints  # by window, a position on the tape
    windows: Ints  # by question
    steps: Ints  # by question

    @property
    def targets(self) -> Ints:
        return self.ends[self.windows] + self.steps


class Tape:
    """A cohort's series end to end, each with room for a window before and the future after."""

    def __init__(self, series: list[Series], width: int, last_period: int) -> None:
        self.series, self.width = series, width
        self._spans = np.array([last_period - one.start + 1 for one in series])
        self._lengths = np.array([len(one.values) for one in series])
        self._starts = np.cumsum(self._spans + width) - self._spans
        self.observed = self.lay(one.values for one in series)

    def lay(self, columns: Iterable[Floats]) -> Floats:
        """One column per series, each from that series' first period."""
        tape = np.full(self._starts[-1] + self._spans[-1], np.nan)
        for start, span, column in zip(self._starts, self._spans, columns, strict=True):
            tape[start : start + min(span, len(column))] = column[:span]
        return tape

    def cut(self, tape: Floats, questions: Questions) -> Floats:
        """Values by time and window, oldest first; NaN before a series starts."""
        return tape[np.arange(1 - self.width, 1)[:, None] + questions.ends]

    def ages(self, questions: Questions) -> Ints:
        """By window, the periods since its series started."""
        return questions.ends - self._starts[questions.members] + 1

    def periods(self, questions: Questions) -> Ints:
        """By question, the period that it asks about."""
        offsets = np.array([one.start for one in self.series]) - self._starts
        return questions.targets + offsets[questions.members[questions.windows]]

    def future(self, horizon: int) -> Questions:
        """The last `horizon` periods of every series, asked from its last observed value."""
        members = np.arange(len(self.series))
        steps = (self._spans - self._lengths)[:, None] + np.arange(1 - horizon, 1)
        ends = self._starts + self._lengths - 1
        return Questions(members, ends, members.repeat(horizon), steps.ravel())

    def past(self, horizon: int, windows: int, rows: int, rng: np.random.Generator) -> Questions:
        """A sample of the questions whose answers were observed, favouring recent ones."""
        ends = np.flatnonzero(~np.isnan(self.observed))
        members = np.searchsorted(self._starts, ends, side="right") - 1
        ages = ends - self._starts[members] + 1
        left = self._lengths[members] - ages
        usable = np.flatnonzero((ages >= MIN_HISTORY) & (left > 0))
        priority = rng.exponential(size=len(usable)) * (left[usable] + 2 * horizon) ** P["rec"]
        priority /= np.minimum(ages[usable] / (P.get("young", 2) * horizon), 1) ** 2
        chosen = np.sort(usable[np.argsort(priority)[:windows]])
        asked = np.arange(1, horizon + 1) <= left[chosen, None]
        asked &= rng.random(asked.shape) * asked.sum() < rows
        window, step = np.nonzero(asked)
        answered = ~np.isnan(self.observed[ends[chosen][window] + step + 1])
        return Questions(members[chosen], ends[chosen], window[answered], step[answered] + 1)
