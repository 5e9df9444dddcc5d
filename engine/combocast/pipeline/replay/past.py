"""What was known at a past origin: of the input, the statements, the notes and the settings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import pandas as pd

from combocast.core.calendar import periods_of
from combocast.core.codec import decode
from combocast.core.notes import Note
from combocast.core.series import Combo, Keys
from combocast.inputs import Input
from combocast.inputs.sheet import NEVER
from combocast.pipeline.batches import Block
from combocast.pipeline.job import Job
from combocast.project.version import column_list
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.statements.event_placer import EventPlacer
from combocast.statements.history import History
from combocast.statements.names import Names
from combocast.statements.statement import Statement
from combocast.statements.timing import periods_in
from combocast.tables.layout import Layout
from combocast.tables.table import FLAG, TEXT, Table

# They have no date, and say what has become of a series since.
HINDSIGHT = {"discontinued": (), "combo_cleanup_date": None}
# Renames keep today's names, constraints correct the history, and campaigns are in the calendar.
_TIMELESS = ("renamed", "constrained", "recurring")


def known_at(origin: int, statements: Sequence[Statement], layout: Layout) -> list[Statement]:
    """With no `known_on`, its end and its size may have been written afterwards."""

    def is_known(statement: Statement) -> bool:
        if statement.kind == "renamed":
            return True
        if statement.known_on:
            return periods_in(statement.known_on, layout.calendar).start <= origin
        if statement.kind in (*_TIMELESS, "override"):
            return statement.kind in _TIMELESS
        dates = filter(None, (statement.start, statement.end, statement.to))
        return all(periods_in(day, layout.calendar)[-1] <= origin for day in dates if day != NEVER)

    return list(filter(is_known, statements))


def written_by(origin: int, notes: Sequence[Note], layout: Layout) -> list[Note]:
    dated = ((note, note.written) for note in notes if note.written)
    return [note for note, day in dated if layout.calendar.holding(day)[1] <= origin]


class Past:
    """Cuts the input at any origin."""

    def __init__(self, today: Job, data: Input, names: Names) -> None:
        """`today` has the series of the whole history. `data` is as read, before any rename."""
        self._today, self._data, self._names = today, data, names
        query = "SELECT min(`date`) AS began FROM {given} WHERE target IS NOT NULL GROUP BY combo"
        starts = today.query(query, given=data.frame)["began"].tolist()
        self._starts = periods_of(starts, data.layout.frequency)
        self._plans, self._planned = _plans(today)

    def placer(self, origin: int, runtime: Runtime, settings: Settings) -> EventPlacer:
        """Of the input and the settings as they were."""
        data = self._input(origin)
        settings = settings.model_copy(update={**HINDSIGHT, "lead_time": None})
        placer = EventPlacer(runtime, settings, data)
        history = _Earlier(runtime, settings, data.layout, data.frame, self._names)
        placer.names = replace(placer.names, history=history)
        return placer

    def _input(self, origin: int) -> Input:
        data, starts = self._data, self._starts[self._starts <= origin]
        span, columns = origin + 1 - int(starts.mean()), data.layout.regressors
        (day,) = data.layout.calendar.dates([origin]).tolist()
        layout = replace(
            data.layout,
            hist_end_date=day,
            regressors=tuple(
                x for x in columns if x.name != self._today.settings.lead_time_variable
            ),
            values_per_combo=data.layout.values_per_combo
            - (data.profile.span - span) * (1 + len(columns)),
        )
        profile = replace(data.profile, combos=len(starts), span=span)
        return replace(data, frame=self._rows(layout), layout=layout, profile=profile, source=None)

    def _rows(self, layout: Layout) -> Frame:
        """Of the series that had begun. Their later rows keep only what is known in advance."""
        today, stop = self._today, layout.end + 1
        is_past = f"`date` < {today.start_of(stop)}"
        is_due = f"`date` < {today.start_of(stop + today.settings.forecast_horizon)}"
        ahead = {name: f"coalesce({flag}, true)" for name, flag in self._planned.items()}
        values = (
            f"CASE WHEN {is_past} OR {ahead.get(name, 'false')} THEN `{name}` END AS `{name}`"
            for name in ("target", *(column.stored for column in layout.regressors))
        )
        query = f"""
            SELECT combo, {column_list(layout.stored_labels)}, `date`, {", ".join(values)}
            FROM {{given}} {"LEFT JOIN {plans} USING (combo)" * bool(ahead)}
            WHERE ({is_past} OR {is_due} AND ({" OR ".join(ahead.values()) or "false"}))
                AND combo IN (SELECT combo FROM {{given}} WHERE {is_past} AND target IS NOT NULL)
        """
        return today.runtime.cached(today.sql(query, given=self._data.frame, plans=self._plans))


@dataclass(frozen=True, eq=False)
class _Earlier(History):
    """A statement about a series that has yet to begin does nothing, like one that has left."""

    today: Names

    @cached_property
    def former(self) -> set[Keys]:
        return set(self.today.ever.labels)


def _plans(today: Job) -> tuple[Frame, dict[str, str]]:
    """As in the folds, a regressor was known in advance if it is today.

    With the column of the frame that says so, for each regressor that any series knows.
    """
    drivers = [x for x in today.layout.regressors if x.name in today.settings.external_regressors]
    flags = {column.name: f"_is_known{at}" for at, column in enumerate(drivers)}
    table = Table("_plans", "", {"combo": TEXT, **dict.fromkeys(flags.values(), FLAG)})
    if not drivers:
        return today.read(table), {}
    leaves = today.sql("SELECT combo, series FROM {_series} WHERE is_leaf")
    today.write(table, today.map_combos(leaves, partial(_known, flags), table.schema()))
    anywhere = ", ".join(f"coalesce(bool_or({flag}), false) AS {flag}" for flag in flags.values())
    found = today.query(f"SELECT {anywhere} FROM {{plans}}", plans=today.read(table)).iloc[0]
    return today.read(table), {x.stored: flags[x.name] for x in drivers if found[flags[x.name]]}


def _known(flags: dict[str, str], rows: pd.DataFrame) -> Iterator[Block]:
    """Null for a series that has ended, and so cannot tell."""
    for row in rows.itertuples():
        series = decode(Combo, row.series).series
        otherwise = None if series.silence else False
        known = {flag: series.regressors[name].known or otherwise for name, flag in flags.items()}
        yield {"combo": row.combo, **known}
