"""How the user's columns are stored in one version, and under which names.

A node's *labels* are its keys and then its attributes, and all of them group and select series.
Its *name* leaves out each attribute that follows from the keys that it has, so a series' has none.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from itertools import chain, count
from typing import Literal

import numpy as np

from combocast.core.calendar import Calendar, periods_of
from combocast.core.fiscal import FiscalCalendar
from combocast.core.frequency import DateType, Frequency, frequency_of
from combocast.core.series import Keys
from combocast.hierarchy.levels import Level, level_name, level_of
from combocast.planning.measures import Measures

# No user's column is stored under these names. Adding one renames somebody's key in every table,
# so a table that gains keys relies on `Table.label`, and a query's working columns start with `_`.
_OURS = """
    action actual actuals adjustment agent_version base_forecast batch best_model bias candidate
    change cohort combo committed content date date_day digest drift error fiscal_quarter
    expected_value expected_wmape fiscal_month
    fiscal_year forecast hi_80 hi_95 holdout_naive_wmape holdout_wmape horizon input_tokens is_best
    is_complete is_holdout is_leaf last_date last_year leaf leaves leaves_left_out left_out level
    lo_80 lo_95 members method missing_actuals missing_periods model model_forecast naive_wmape name
    node note notes origin outcome output_tokens override parent part percent period planner
    previous_forecast rationale reason reconciled record regressors_dropped regressors_kept role
    run_id seconds section series status step target text tokens tool total value wave weight
    weighted_mape wmape budget_amount budget_chance budget_variance scenario
"""
RESERVED = frozenset(_OURS.split())
_LONGEST = 60


@dataclass(frozen=True)
class Column:
    name: str  # as in the settings
    stored: str  # word characters only, and unlike any of our own columns
    kind: Literal["number", "text"] = "text"


@dataclass(frozen=True)
class Layout:
    date_type: DateType
    hist_end_date: date | datetime
    keys: tuple[Column, ...]
    regressors: tuple[Column, ...] = ()
    retired: tuple[Column, ...] = ()  # earlier versions' columns, which the tables still have
    measures: Measures = field(default_factory=Measures)
    fiscal: FiscalCalendar = field(default_factory=FiscalCalendar)
    values_per_combo: int = 1  # that a worker holds, on average. Batches are cut by it.
    attributes: tuple[Column, ...] = ()
    given_by: tuple[Level, ...] = ()  # for each attribute, the keys from which it follows

    @property
    def frequency(self) -> Frequency:
        return frequency_of(self.date_type, self.fiscal)

    @cached_property
    def calendar(self) -> Calendar:
        """Dates each period as the end of history is dated."""
        return Calendar.fitting([self.hist_end_date.isoformat()], self.frequency)

    @property
    def stored_keys(self) -> list[str]:
        return [key.stored for key in self.keys]

    @property
    def labels(self) -> tuple[Column, ...]:
        return (*self.keys, *self.attributes)

    @property
    def stored_labels(self) -> list[str]:
        return [label.stored for label in self.labels]

    @property
    def columns(self) -> tuple[Column, ...]:
        """All the user's that the tables have."""
        return (*self.labels, *self.regressors, *self.retired)

    @property
    def input_columns(self) -> list[str]:
        regressors = (regressor.stored for regressor in self.regressors)
        return ["combo", *self.stored_labels, "date", "target", *regressors]

    def implied(self, level: Level) -> Level:
        """With the attributes that follow from its keys."""
        return tuple(sorted({*level, *self._following(level)}))

    def in_order(self, levels: Iterable[Level]) -> list[Level]:
        """From the top down, each with its measure and with what it implies."""
        apart = self.measures.kept_apart
        return apart(map(self.implied, apart(levels)))

    def level_name(self, level: Level) -> str:
        named = tuple(at for at in level if at not in self._following(level))
        return level_name(named, [label.name for label in self.labels])

    def named_by(self, labels: Keys) -> Keys:
        """The keys, and then only as many attributes as are needed to tell which node it is."""
        if len(labels) <= (count := len(self.keys)):
            return labels
        following = self._following(level_of(labels))
        needed = tuple(None if at in following else label for at, label in enumerate(labels))
        return needed[: max([count, *(at + 1 for at in level_of(needed))])]

    def widened(self, keys: Keys) -> Keys:
        """With a place for every label."""
        return (*keys, *[None] * (len(self.labels) - len(keys)))

    def _following(self, level: Level) -> set[int]:
        given_by = enumerate(self.given_by, len(self.keys))
        return {at for at, keys in given_by if set(keys) <= set(level)}

    @cached_property
    def end(self) -> int:
        """The last period of history."""
        return int(periods_of(self.hist_end_date, self.frequency))

    def stored_as(self, names: Mapping[str, str]) -> "Layout":
        """With new stored names, by the old."""

        def renamed(columns: Iterable[Column]) -> tuple[Column, ...]:
            return tuple(replace(old, stored=names.get(old.stored, old.stored)) for old in columns)

        return replace(
            self,
            keys=renamed(self.keys),
            attributes=renamed(self.attributes),
            regressors=renamed(self.regressors),
            retired=renamed(self.retired),
        )

    def has_periods_of(self, other: "Layout") -> bool:
        """Of one `date_type`: whether a period's number means the same days in both."""
        year = min(self.end, other.end) - np.arange(13)
        ours, theirs = (Calendar.of_starts(one.frequency).dates(year) for one in (self, other))
        return bool((ours == theirs).all())


def stored_columns(columns: Sequence[Column], earlier: Iterable[Column]) -> list[Column]:
    """Name the columns so that each fits beside those that an earlier version stored."""
    known = {(column.name, column.kind): column.stored for column in earlier}
    taken = {*RESERVED, *(stored.lower() for stored in known.values())}
    named = []
    for column in columns:
        stored = known.get((column.name, column.kind)) or _free_name(column, taken)
        taken.add(stored.lower())
        named.append(Column(column.name, stored, column.kind))
    return named


def _free_name(column: Column, taken: set[str]) -> str:
    word = re.sub(r"\W+", "_", unicodedata.normalize("NFC", column.name)).strip("_")[:_LONGEST]
    if not word or word[0].isdigit() or word.lower() in RESERVED:
        word = f"key_{word}"
    names = chain([word], (f"{word}_{number}" for number in count(2)))
    return next(name for name in names if name.lower() not in taken)
