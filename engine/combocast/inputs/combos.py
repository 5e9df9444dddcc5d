"""Stored rows as combos, which is done on the workers, and the names of combos."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.arrays import Dates, Floats, Ints
from combocast.core.calendar import Calendar, periods_of
from combocast.core.event import Event
from combocast.core.frequency import Frequency
from combocast.core.series import BLANK, Combo, Keys, Regressor, Series
from combocast.effects.days import country_code
from combocast.effects.idle import idle_gaps
from combocast.effects.launches import typical_history
from combocast.inputs.placed_events import EventIndex, Placed
from combocast.inputs.wording import some
from combocast.settings import Settings
from combocast.tables.layout import Column, Layout

LIKE = "_like"
_SUMMED_OVER = "(all)"


def combos_from_rows(
    rows: pd.DataFrame, layout: Layout, settings: Settings, events: Sequence[Placed] = ()
) -> list[Combo]:
    """One combo per name in `rows`, in order of name.

    A launch also has its siblings' rows, each with its own name under `LIKE`.
    """
    if rows.empty:
        return []
    panel = _Panel(rows, layout, settings, EventIndex(events, settings, layout))
    by = ["combo", rows[LIKE].fillna("")] if LIKE in rows else "combo"
    groups: dict[str, dict[str, Ints]] = defaultdict(dict)
    for names, at in rows.groupby(by, observed=True, sort=False).indices.items():
        name, lender = names if LIKE in rows else (names, "")
        groups[name][lender] = at
    return [panel.combo(name, own.pop(""), own.values()) for name, own in sorted(groups.items())]


class _Panel:
    """The rows as arrays, which are far quicker to slice than a frame."""

    def __init__(
        self, rows: pd.DataFrame, layout: Layout, settings: Settings, events: EventIndex
    ) -> None:
        self.layout, self.settings, self.events = layout, settings, events
        self.labels = rows[layout.stored_labels].to_numpy(object, na_value=None)
        self.target: Floats = rows["target"].to_numpy(float, na_value=np.nan)
        dates = pa.array(rows["date"]).dictionary_encode()
        distinct = np.array(dates.dictionary).astype(layout.frequency.date_dtype)
        self.dates: Dates = distinct[dates.indices]
        self.periods: Ints = periods_of(distinct, layout.frequency)[dates.indices]
        self.calendar = _shared_calendar(distinct, layout.frequency)
        columns = {column.name: column for column in layout.regressors}
        columns.pop(settings.lead_time_variable or "", None)
        flags = columns.pop(settings.constrained_variable or "", None)
        self.flags = None if flags is None else _values(rows[flags.stored], flags)
        self.regressors = {x: _values(rows[x.stored], x) for x in columns.values()}

    def combo(self, name: str, rows: Ints, siblings: Collection[Ints]) -> Combo:
        labels, count, history = self.labels[rows[0]], len(self.layout.keys), self._history(rows)
        keys, attributes = (
            tuple(labels[:count]),
            tuple("" if label == BLANK else label for label in labels[count:]),
        )
        regressors, notes = self._regressors(rows, history)
        series = replace(
            history, regressors=regressors, country=self._country((*keys, *attributes))
        )
        if lenders := [lender for lender in map(self._history, siblings) if len(lender.observed)]:
            series = replace(series, like=typical_history(lenders, history.events))
        is_over = any(one.last is None and one.first <= history.end + 1 for one in history.events)
        since = self.settings.combo_cleanup_date
        is_over = is_over or bool(since and self._is_idle(rows, since))
        measure = self.layout.measures.of(keys)
        is_averaged = measure.kind == "rate" and not (measure.weight or measure.formula)
        return Combo(name, keys, series, is_over, notes, is_averaged, attributes)

    def _country(self, labels: Keys) -> str | None:
        """A total over several countries has none."""
        named = {x.name: label for x, label in zip(self.layout.labels, labels, strict=True)}
        return country_code(named.get(self.settings.country_label or "") or "")

    def _history(self, rows: Ints) -> Series:
        end, frequency, keys = self.layout.end, self.layout.frequency, tuple(self.labels[rows[0]])
        past = rows[self.periods[rows] <= end]
        seen = past[~np.isnan(self.target[past])]
        calendar = self.calendar or Calendar.fitting(
            self.dates[seen if len(seen) else rows], frequency
        )
        start = int(self.periods[seen].min(initial=end + 1))
        kind = self.layout.measures.of(keys).kind
        absent = 0.0 if self.settings.absent_rows == "zero" and kind != "rate" else np.nan
        values = _spread(self.target[past], self.periods[past] - start, end + 1 - start, absent)
        if kind == "flow" and len(seen) < len(values):
            values[idle_gaps(values, frequency)] = 0
        series = Series(calendar, start, values, is_flow=kind == "flow")
        if not self.events and self.flags is None:
            return series
        events = (*self.events.of(keys, series.volume), *self._flagged(past, keys))
        events += tuple(self.events.of_parts(keys, values, start))
        periods = np.arange(start, end + 1)
        for closed in (event for event in events if event.kind == "closed"):
            values[closed.covers(periods) & np.isnan(values)] = 0
        for constrained in (event for event in events if event.kind == "constrained"):
            values[constrained.covers(periods)] = np.nan
        unseen = int(np.isnan(values).cumprod().sum())
        return replace(series, start=start + unseen, values=values[unseen:], events=events)

    def _flagged(self, rows: Ints, keys: Keys) -> list[Event]:
        """Runs of the periods that `constrained_variable` marks. A total has none."""
        if self.flags is None or None in keys:
            return []
        periods = np.sort(self.periods[rows[np.nan_to_num(self.flags[rows]) != 0]])
        runs = np.split(periods, np.flatnonzero(np.diff(periods) > 1) + 1)
        return [
            Event("constrained", "flagged", int(run[0]), int(run[-1])) for run in runs if len(run)
        ]

    def _is_idle(self, rows: Ints, since: date) -> bool:
        recent = self.periods[rows] >= self.layout.calendar.holding(since)[0]
        target = self.target[rows]
        return not np.isnan(target).all() and not np.nan_to_num(target[recent]).any()

    def _regressors(
        self, rows: Ints, history: Series
    ) -> tuple[dict[str, Regressor], tuple[str, ...]]:
        length, horizon = len(history.values), self.settings.forecast_horizon
        positions = self.periods[rows] - history.start
        regressors, notes = {}, []
        for column, cells in self.regressors.items():
            values, labels = _encoded(cells[rows]) if column.kind == "text" else (cells[rows], ())
            values = _spread(values, positions, length + horizon, np.nan)
            lacking = np.flatnonzero(np.isnan(values[length:]))
            if _marks_occasions(values[: length or None], column):
                values = values if labels else np.nan_to_num(values)
                lacking = np.setdiff1d(lacking, positions - length)
            # A few holes do not make a plan unknown, as long as it reaches the horizon's end.
            known = 2 * len(lacking) < horizon and horizon - 1 not in lacking
            if known and len(lacking) and not labels:
                values[length + lacking] = np.nanmean(values[length:])
            regressors[column.name] = Regressor(values if known else values[:length], known, labels)
            if 0 < len(lacking) < horizon:
                dates = history.calendar.dates(self.layout.end + 1 + lacking)
                upshot = "its usual value stands in" if known else "only its past is used"
                notes.append(f"{column.name} has no value for {some(dates)}, so {upshot}.")
        return regressors, tuple(notes)


def _shared_calendar(dates: Dates, frequency: Frequency) -> Calendar | None:
    """The one that any of these dates would show. Late days may pass for ends of months."""
    calendar = Calendar.fitting(dates, frequency)
    fits = (calendar.dates(periods_of(dates, frequency)) == dates).all()
    return calendar if fits and calendar.day not in (28, 29, 30) else None


def _values(cells: pd.Series, column: Column) -> np.ndarray:
    kind, blank = (float, np.nan) if column.kind == "number" else (object, None)
    values: np.ndarray = cells.to_numpy(kind, na_value=blank)
    return values


def _marks_occasions(past: Floats, column: Column) -> bool:
    """Such as an event's name, or a 1, on a few rows. Then a blank on the others means none."""
    given = past[~np.isnan(past)]
    is_mark = column.kind == "text" or bool((given == 1).all())
    return 0 < len(given) < len(past) / 2 and is_mark


def _encoded(texts: np.ndarray) -> tuple[Floats, tuple[str, ...]]:
    codes, labels = pd.factorize(texts, sort=True)
    return np.where(codes < 0, np.nan, codes), tuple(labels)


def _spread(values: Floats, positions: Ints, length: int, absent: float) -> Floats:
    inside = (positions >= 0) & (positions < length)
    spread = np.full(length, absent)
    spread[positions[inside]] = values[inside]
    return spread


def combo_name(keys: Sequence[str | None]) -> str:
    """Distinct keys never share a name, and a total never shares a leaf's."""
    return "--".join(_SUMMED_OVER if key is None else _quoted(key) for key in keys)


def node_name(labels: Keys, layout: Layout) -> str:
    return combo_name(layout.named_by(labels))


def keys_named(name: str) -> Keys:
    """The reverse of `combo_name`."""
    parts = re.findall(r'("(?:[^"]|"")*"|.*?)--', f"{name}--", re.DOTALL)
    return tuple(
        None if part == _SUMMED_OVER else part[1:-1].replace('""', '"') if part[:1] == '"' else part
        for part in parts
    )


def _quoted(key: str) -> str:
    if "--" in f"-{key}-" or key.startswith('"') or key == _SUMMED_OVER:
        return '"' + key.replace('"', '""') + '"'
    return key


def combo_name_sql(columns: Sequence[str]) -> str:
    """`combo_name` over key columns that are never null."""
    parts = (
        f"""CASE WHEN instr('-' || {key} || '-', '--') > 0
                 OR substr({key}, 1, 1) = '"' OR {key} = '{_SUMMED_OVER}'
            THEN '"' || replace({key}, '"', '""') || '"' ELSE {key} END"""
        for key in columns
    )
    return " || '--' || ".join(parts)


def node_name_sql(columns: Sequence[str], layout: Layout) -> str:
    """`node_name` over a column for each label, which is null where it is summed over."""

    def joined(labels: Sequence[str]) -> str:
        names = (f"coalesce({combo_name_sql([label])}, '{_SUMMED_OVER}')" for label in labels)
        return " || '--' || ".join(names)

    keys = columns[: len(layout.keys)]
    needed = [
        f"CASE WHEN {' OR '.join(f'{keys[at]} IS NULL' for at in given_by)} THEN {attribute} END"
        for attribute, given_by in zip(columns[len(keys) :], layout.given_by, strict=True)
    ]
    trimmed = f" || regexp_replace('--' || {joined(needed)}, '(--[(]all[)])+$', '')"
    return joined(keys) + trimmed * bool(needed)
