"""sktime's `y` and `X` as a series with a value per period."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from combocast.core.arrays import Dates, Floats
from combocast.core.calendar import Calendar, periods_of
from combocast.core.errors import UserError
from combocast.core.frequency import FREQUENCIES, DateType
from combocast.core.series import Regressor, Series
from combocast.inputs.profile import MAX_PERIODS

_SAMPLE = 24  # steps that must each advance by one calendar period


@dataclass(frozen=True, eq=False)
class History:
    y: pd.Series
    drivers: pd.DataFrame
    freq: Any  # None for an integer index

    @classmethod
    def of(cls, y: pd.Series, drivers: pd.DataFrame | None, cutoff: pd.Index) -> Self:
        freq = getattr(cutoff, "freq", None)
        if freq is None and isinstance(y.index, pd.DatetimeIndex):
            raise UserError('The dates of y have no regular step. Set one, as by y.asfreq("D").')
        return cls(y, y.to_frame().iloc[:0, :0] if drivers is None else _named(drivers), freq)

    def with_values(self, y: pd.Series) -> Self:
        return replace(self, y=y.astype(float).combine_first(self.y.astype(float)))

    def with_drivers(self, drivers: pd.DataFrame | None) -> Self:
        """Columns that the first X lacked are left out."""
        if drivers is None or self.drivers.columns.empty:
            return self
        merged = _named(drivers).combine_first(self.drivers)
        return replace(self, drivers=merged[self.drivers.columns])

    @property
    def note(self) -> str:
        """For the planner, where the calendar that it is shown is a stand-in."""
        if self._date_type():
            return ""
        step = self.freq.freqstr if self.freq else "unknown length"
        return f"(The dates are stand-ins: each year is really a step of {step}.)"

    def series(self, cutoff: Any) -> Series:
        seen = self.y.loc[:cutoff].dropna()
        if seen.empty:
            raise UserError("y has no observed value. Give at least one.")
        first = seen.index[0]
        values = _numbers(seen.reindex(self._grid(first, cutoff, seen.index)), "y")
        drivers = self.drivers.loc[first:]
        last = max([cutoff, *drivers.index[-1:]])
        drivers = drivers.reindex(self._grid(first, last, drivers.index))
        regressors = {name: _regressor(column) for name, column in drivers.items()}
        if date_type := self._date_type():
            days = self._days(first)
            start = int(periods_of(days[0], date_type))
            return Series(Calendar.fitting(days, date_type), start, values, regressors)
        return Series(Calendar("year"), 0, values, regressors)

    def _grid(self, first: Any, last: Any, given: pd.Index) -> pd.Index:
        grid = self._range(first, end=last) if self.freq else pd.RangeIndex(first, last + 1)
        if len(grid) > MAX_PERIODS:
            raise UserError(
                f"The index spans {len(grid):,} steps, and the limit is {MAX_PERIODS:,}. "
                "Give less history, or an index that counts in ones."
            )
        if (stray := grid.get_indexer(given) < 0).any():
            raise UserError(f"{given[stray][0]} is out of step with the dates of y. Resample it.")
        return grid

    def _range(self, first: Any, **extent: Any) -> pd.Index:
        make = pd.period_range if isinstance(first, pd.Period) else pd.date_range
        return make(first, freq=self.freq, **extent)

    def _days(self, first: Any) -> Dates:
        steps = self._range(first, periods=_SAMPLE)
        days = steps.asfreq("D", "start").asi8 if isinstance(first, pd.Period) else steps.date
        return np.asarray(days).astype("datetime64[D]")

    def _date_type(self) -> DateType | None:
        if self.freq is None:
            return None
        days = self._days(self.y.index[0])
        fitting = (name for name in FREQUENCIES if (np.diff(periods_of(days, name)) == 1).all())
        return next(fitting, None)


def _named(drivers: pd.DataFrame) -> pd.DataFrame:
    """Recipes name regressors by text."""
    return drivers.rename(columns=str)


def _regressor(column: pd.Series) -> Regressor:
    """In sktime, X is known in advance."""
    column = column.infer_objects()
    if pd.api.types.is_numeric_dtype(column):
        return Regressor(_numbers(column, f"The column {column.name} of X"), known=True)
    codes, labels = pd.factorize(column)
    return Regressor(np.where(codes < 0, np.nan, codes), True, tuple(map(str, labels)))


def _numbers(column: pd.Series, name: str) -> Floats:
    values: Floats = column.to_numpy(float, na_value=np.nan)
    if np.isinf(values).any():
        raise UserError(f"{name} has an infinite value. Replace it with NaN if it is unknown.")
    return values
