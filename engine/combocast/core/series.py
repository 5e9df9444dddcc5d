"""One combo's history."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Dates, Floats
from combocast.core.calendar import Calendar
from combocast.core.event import Event
from combocast.core.frequency import Frequency

Keys = tuple[str | None, ...]  # None where a total sums over that key


@dataclass(frozen=True, eq=False)
class Regressor:
    """Values from the series' first period on. One known in advance runs past the history."""

    values: Floats
    known: bool
    labels: tuple[str, ...] = ()  # if categorical, `values` holds positions in these


@dataclass(frozen=True, eq=False)
class Series:
    """A value per period, from the first observed one to the end of the panel's history.

    NaN means unobserved. A series that was never observed has no values.
    """

    calendar: Calendar
    start: int
    values: Floats
    regressors: dict[str, Regressor] = field(default_factory=dict)
    country: str | None = None  # whose holidays it keeps, if not the whole panel's
    events: tuple[Event, ...] = ()
    like: Floats | None = None  # for a launch: a typical sibling's values, up to the same end
    is_flow: bool = True  # or else it is a balance or a rate, which does not add up over time

    @property
    def frequency(self) -> Frequency:
        return self.calendar.frequency

    @property
    def end(self) -> int:
        return self.start + len(self.values) - 1

    @property
    def observed(self) -> Floats:
        return self.values[~np.isnan(self.values)]

    @property
    def silence(self) -> int:
        """Periods since the last observed value."""
        seen = np.flatnonzero(~np.isnan(self.values))
        return len(self.values) - 1 - int(seen[-1]) if len(seen) else len(self.values)

    @property
    def volume(self) -> float:
        """Over the last year."""
        return float(np.nansum(np.abs(self.values[-self.frequency.year_lag :])))

    @property
    def is_sparse(self) -> bool:
        """Zero so often that absolute error would reward a forecast of zero."""
        observed = self.observed
        return bool(len(observed) and np.mean(observed == 0) >= tuning.SPARSE_SHARE)

    @property
    def launch(self) -> Event | None:
        return next((one for one in self.events if one.kind == "launch"), None)

    def dates_ahead(self, steps: int) -> Dates:
        return self.calendar.dates(self.end + np.arange(1, steps + 1))

    def until(self, origin: int) -> Self:
        """What could be known at `origin`."""
        length = max(origin - self.start + 1, 0)
        regressors = {
            name: one if one.known else replace(one, values=one.values[:length])
            for name, one in self.regressors.items()
        }
        known = replace(self, values=self.values[:length], regressors=regressors)
        if origin >= self.end or not self.events:
            return known
        events = tuple(one for one in self.events if one.known_from <= origin)
        has_like = self.like is not None and origin == known.end
        like = np.asarray(self.like)[: origin - self.end] if has_like else None
        return replace(known, events=events, like=like)

    def since_first_value(self) -> Self:
        cut = int(np.isnan(self.values).cumprod().sum())
        regressors = {
            name: replace(one, values=one.values[cut:]) for name, one in self.regressors.items()
        }
        return replace(
            self, start=self.start + cut, values=self.values[cut:], regressors=regressors
        )

    def after(self, origin: int, steps: int) -> Floats:
        """The values of the `steps` periods after `origin`, NaN where there is none."""
        first, window = origin + 1 - self.start, np.full(steps, np.nan)
        known, lead = self.values[max(first, 0) : max(first + steps, 0)], max(-first, 0)
        window[lead : lead + len(known)] = known
        return window


@dataclass(frozen=True, eq=False)
class Combo:
    """A series with the key values that name it."""

    name: str
    keys: Keys
    series: Series
    discontinued: bool = False
    notes: tuple[str, ...] = ()

    @property
    def is_leaf(self) -> bool:
        return None not in self.keys
