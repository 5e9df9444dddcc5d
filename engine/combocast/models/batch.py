"""Equally long problems as one array, so that each step of a recipe is paid for once."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self, TypeVar

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.candidate import Fact, Form
from combocast.core.rows import groups
from combocast.core.series import Series
from combocast.models.protocols import Prediction, Problem, Question

_Key = TypeVar("_Key", bound=Hashable)


@dataclass(frozen=True, eq=False, kw_only=True)
class Batch(Question):
    """`y` has a row for each history."""

    histories: Sequence[Series]
    positions: list[int]  # of those histories, among all that were asked about
    units: Floats  # as a problem's `unit`
    skipped: int = 0  # periods of each history, before `y` begins

    def __len__(self) -> int:
        return len(self.y)

    def problems(self) -> Iterator[Problem]:
        shared = {field.name: getattr(self, field.name) for field in fields(Question)}
        for y, history, unit in zip(self.y, self.histories, self.units.tolist(), strict=True):
            yield Problem(
                **shared | {"y": y},
                calendar=history.calendar,
                start=history.start + self.skipped,
                regressors={
                    name: replace(regressor, values=regressor.values[self.skipped :])
                    for name, regressor in history.regressors.items()
                },
                unit=unit,
            )

    def last(self, length: int) -> Self:
        """With at most `length` periods of history."""
        cut = self.length - length
        return replace(self, y=self.y[:, cut:], skipped=self.skipped + cut) if cut > 0 else self

    def take(self, rows: Sequence[int]) -> Self:
        return replace(
            self,
            y=self.y.take(rows, axis=0),
            histories=[self.histories[row] for row in rows],
            positions=[self.positions[row] for row in rows],
            units=self.units.take(rows),
        )

    def split(self, keys: Iterable[_Key]) -> dict[_Key, Self]:
        """Given a key for each row, a batch for each key."""
        by_key = groups(keys)
        return {key: self.take(rows) if len(by_key) > 1 else self for key, rows in by_key.items()}


@dataclass(frozen=True, eq=False)
class Predictions:
    """A row of values for each of a batch's. A row's summary is written only if it is asked for."""

    values: Floats
    summary: Callable[[int], tuple[Fact, ...]]
    form: Callable[[int], Form | None] = lambda row: None

    @classmethod
    def of(cls, each: Sequence[Prediction]) -> Self:
        values = np.array([prediction.values for prediction in each], dtype=float)
        return cls(values, lambda row: each[row].summary, lambda row: each[row].form)

    def each(self) -> Iterator[Prediction]:
        for row, values in enumerate(self.values):
            yield Prediction(values, self.form(row), self.summary(row))

    def revised(self, values: Floats, facts: Callable[[int], Iterable[Fact]]) -> Self:
        return type(self)(values, lambda row: (*self.summary(row), *facts(row)), self.form)


BatchForecaster = Callable[[Batch], Predictions]


@dataclass(frozen=True)
class Batched:
    """Marks a model that takes a whole batch. Any other is given one problem at a time."""

    function: BatchForecaster

    def __call__(self, batch: Batch) -> Predictions:
        return self.function(batch)
