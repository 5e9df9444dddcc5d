"""Earlier versions, in the light of the events that have been stated since."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import pyarrow as pa

from combocast.core.calendar import periods_of
from combocast.pipeline.batches import Block
from combocast.pipeline.job import Job
from combocast.pipeline.rows import ComboResult, derive
from combocast.project.runs import Run
from combocast.project.version import Version, column_list
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.statements.following import Follower
from combocast.statements.history import History, with_periods
from combocast.statements.names import Names
from combocast.statements.renames import Rename
from combocast.tables.accuracy import STATEMENT_ACCURACY
from combocast.tables.events import EVENTS
from combocast.tables.intervals import BOUNDS
from combocast.tables.notes import LLM_FORECASTS
from combocast.tables.results import BEST_RUNS, FORECAST_COMPONENTS, FORECASTS, INPUT_DATA
from combocast.tables.table import FLAG, NUMBER, TEXT, Table
from combocast.tables.work import OUTCOMES, SERIES

_POINTS = ["forecast", "model_forecast"]
# The columns that tell a combo's rows apart, and those that are totalled when combos merge.
_ISSUED = {
    FORECASTS.name: (["agent_version", "date", "horizon"], [*_POINTS, *BOUNDS]),
    FORECAST_COMPONENTS.name: (["agent_version", "date", "component"], ["amount"]),
    LLM_FORECASTS.name: (["agent_version", "horizon"], ["with_llm", "without_llm", "tokens"]),
    STATEMENT_ACCURACY.name: (
        ["agent_version", "date", "statement", "kind", "node", "reason", "measure"],
        ["added"],
    ),
}
_TOLD = pa.schema({"combo": TEXT, "is_now": FLAG, "share": NUMBER, "amount": NUMBER})
_ROOM = 2  # times a stated size


def as_renamed(runtime: Runtime, run: Run, settings: Settings, renames: Sequence[Rename]) -> Job:
    job = Job(runtime, run, settings)
    had = renames_by_version(job)[job.version] if renames else []
    pending = _pending(renames, had)
    return _Renamed(runtime, run, settings, renames=pending) if pending else job


def history_of(job: Job) -> History:
    return History(job.runtime, job.settings, job.layout, job.read(INPUT_DATA))


def names_of(job: Job) -> Names:
    return Names(history_of(job), renames_by_version(job)[job.version])


def renames_by_version(version: Version) -> dict[int, list[Rename]]:
    found: dict[int, list[Rename]] = defaultdict(list)
    if version.runtime.exists(EVENTS.name):
        query = "SELECT * FROM {stated} WHERE kind = 'renamed'"
        rows = version.query(query, stated=version.read_all(EVENTS)).fillna({"percent": 100})
        for row in rows.itertuples():
            start = int(periods_of(row.start_date, version.layout.frequency))
            found[row.agent_version].append(
                Rename(row.from_combo, row.combo, start, row.percent / 100, row.is_merged is True)
            )
    return found


def issued_as_renamed(
    job: Job, table: Table, runs: Sequence[Run], rows: Frame | None = None
) -> Frame:
    """What these versions issued, under this one's names. `rows` stand in for the table's."""
    rows, renames = job.read_all(table) if rows is None else rows, renames_by_version(job)
    if not renames[job.version]:
        return rows
    groups = defaultdict(list)
    for run in runs:
        pending = tuple(_pending(renames[job.version], renames[run.agent_version]))
        groups[pending].append({"_version": run.agent_version, "_period": run.read_layout().end})
    query = "SELECT * FROM {given} JOIN {ends} ON agent_version = _version"
    parts = {
        f"part{at}": _issued(
            Follower(job.runtime, job.layout, pending),
            table,
            job.sql(query, given=rows, ends=pa.Table.from_pylist(ends)),
        )
        for at, (pending, ends) in enumerate(groups.items())
    }
    union = " UNION ALL ".join(f"SELECT * FROM {{{name}}}" for name in parts)
    return job.sql(union, **parts) if parts else rows


def newly_told(job: Job, before: Version | None, since: int) -> Frame:
    """How much of a period's change, as a share plus an amount, new events can account for.

    A combo has a row for those in its actuals after `since`, which `is_now`, and one for them all.
    """
    none = job.runtime.frame(_TOLD.empty_table())
    if not job.count(EVENTS):
        return none
    columns = "name, combo, start_date, end_date, percent, amount, moved_to"
    # What the LLM made of odd values alone cannot vouch for those values.
    guesses = "SELECT proposal FROM {proposed_events} WHERE status = 'applied' AND quote IS NULL"
    query = f"""
        SELECT {columns} FROM {{events}} WHERE coalesce(proposal, '') NOT IN ({guesses})
        EXCEPT SELECT {columns} FROM {{earlier}}
    """
    new = job.query(
        query, earlier=before.read(EVENTS) if before else EVENTS.schema(job.layout).empty_table()
    )
    starts = periods_of(new["start_date"].tolist(), job.layout.frequency).tolist()
    told = partial(_told, set(zip(new["name"], starts, strict=True)), since)
    rows = job.runtime.collect(derive(job, told, _TOLD, "is_leaf")) if len(new) else []
    return job.runtime.frame(pa.Table.from_pandas(rows, _TOLD, False)) if len(rows) else none


def _told(new: set[tuple[str, int]], since: int, result: ComboResult) -> Iterator[Block]:
    series = result.combo.series
    events = [event for event in series.events if (event.name, event.first) in new]
    arrived = [event for event in events if event.reach[0] <= series.end and event.reach[1] > since]
    # With no size, an event vouches for a year's volume in one period. More is likelier a slip.
    year = series.until(since).volume
    vouches = any(
        event.kind == "moved" or not (event.is_sized or event.kind == "closed") for event in arrived
    )
    for is_now, some in ((True, arrived), (False, events)):
        shares = sum(abs(event.percent or 100 * (event.amount is None)) for event in some) / 100
        amounts = sum(abs((event.amount or 0) * event.share) for event in some)
        if some:
            room = {"share": _ROOM * shares, "amount": _ROOM * amounts + year * vouches}
            yield {"is_now": is_now, **room}


def _issued(follower: Follower, table: Table, rows: Frame) -> Frame:
    by, values = _ISSUED[table.name]
    if not follower.renames:
        keys = follower.layout.stored_keys if table.keyed else []
        query = f"SELECT {column_list(['combo', *by, *keys, *values])} FROM {{given}}"
        return follower.runtime.sql(query, given=rows)
    moved = follower.moved(rows, by, values)
    return follower.with_formulas(moved, by, _POINTS) if table is FORECASTS else moved


def _pending(renames: Sequence[Rename], had: Sequence[Rename]) -> list[Rename]:
    done = {(rename.old, rename.new) for rename in had}
    return [rename for rename in renames if (rename.old, rename.new) not in done]


@dataclass(frozen=True)
class _Renamed(Job):
    """Amounts follow their shares. A choice goes to the series that is mostly made of it."""

    renames: Sequence[Rename] = field(kw_only=True)

    @cached_property
    def _follower(self) -> Follower:
        is_zero = self.run.read_settings()["absent_rows"] == "zero"
        return Follower(self.runtime, self.layout, self.renames, is_zero)

    def read(self, table: Table, version: int | None = None) -> Frame:
        if table not in (INPUT_DATA, FORECASTS, FORECAST_COMPONENTS):
            rows = super().read(table, version)
            return self._inherited(table, rows) if table in (SERIES, OUTCOMES, BEST_RUNS) else rows
        rows = Version(self.runtime, self.run).read(table, version)  # a rate needs its weights
        if table is INPUT_DATA:
            return self.in_view(self._follower.input(rows))
        dated = self.sql(f"SELECT *, {self.layout.end} AS _period FROM {{given}}", given=rows)
        moved = _issued(self._follower, table, dated)
        return self.in_view(moved) if table.keyed else moved

    def _inherited(self, table: Table, rows: Frame) -> Frame:
        others = column_list(name for name in table.columns if name != "combo")
        return self.sql(
            f"""
            SELECT combo, {others} FROM {{given}} WHERE combo NOT IN (SELECT _old FROM {{flows}})
            UNION ALL SELECT _new, {others} FROM {{given}} JOIN (
                SELECT _old, _new,
                    row_number() OVER (PARTITION BY _new ORDER BY _volume DESC, _old) AS _nth
                FROM (
                    SELECT _old, _new, sum(abs(target) * _share) AS _volume
                    FROM {{history}} JOIN {{flows}}
                    ON combo = _old AND _period >= _since AND _period < _until GROUP BY _old, _new
                ) AS volumes
            ) AS ranked ON combo = _old AND _nth = 1
            """,
            given=rows,
            flows=self._follower.flows,
            history=with_periods(self.runtime, self.layout, super().read(INPUT_DATA)),
        )
