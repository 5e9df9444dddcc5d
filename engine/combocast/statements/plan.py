"""All that a job is told, read once, and what it comes to on a version's series."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Self, get_args

import pyarrow as pa

from combocast.core.errors import UserError
from combocast.hierarchy.levels import Level
from combocast.hierarchy.overrides import Override
from combocast.inputs.sheet import NEVER, Sheet, or_none
from combocast.inputs.small_table import SmallTable
from combocast.inputs.wording import quoted, some
from combocast.project.version import Version
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings
from combocast.statements.budget import BUDGET, budget_of
from combocast.statements.events import EVENTS
from combocast.statements.ground import Events
from combocast.statements.history import actuals_since
from combocast.statements.lead_times import LEAD_TIMES, lead_times_of
from combocast.statements.names import Names
from combocast.statements.overrides import OVERRIDES, overrides_of
from combocast.statements.reading import read_statements
from combocast.statements.statement import Statement, Status, Statuses, fingerprint_of
from combocast.statements.timing import known_statements, span_of
from combocast.storage.locations import names_a_table
from combocast.tables.events import STATEMENTS
from combocast.tables.layout import Layout

_FIGURES = ("value", "percent", "amount")


@dataclass(frozen=True)
class Told:
    """By the setting that names each."""

    events: Sequence[Statement]
    overrides: Sequence[Statement]
    budget: Sequence[Statement]
    lead_times: Sequence[Statement] | None  # None unless they are a table
    set_aside: Sequence[tuple[Statement, Status]] = ()

    @classmethod
    def read(
        cls,
        runtime: Runtime,
        settings: Settings,
        layout: Layout,
        names: Names,
        current: Version | None,
        **frames: object,
    ) -> Self:
        """A frame takes the place of its setting. With no overrides, `current`'s stay in force."""
        sources = {
            form.setting: getattr(settings, form.setting) for form in (EVENTS, OVERRIDES, BUDGET)
        }
        sources |= {name: frame for name, frame in frames.items() if frame is not None}
        has_table = isinstance(settings.lead_time, str) and names_a_table(settings.lead_time)
        sources["lead_time"] = settings.lead_time if has_table else None
        forms = (EVENTS, OVERRIDES, BUDGET, LEAD_TIMES)
        given = [read_statements(x, sources[x.setting], settings, runtime, names) for x in forms]
        if sources["overrides"] is None and current:
            given[1] = overrides_in_force(current, settings)
        known = [known_statements(statements, layout, settings) for statements in given]
        later = (
            set(all_) - set(kept)
            for all_, kept in zip(given, known, strict=True)
            if len(kept) < len(all_)
        )
        events, overrides, budget, lead_times = known
        aside: list[tuple[Statement, Status]] = [(x, "not_yet_known") for xs in later for x in xs]
        return cls(events, overrides, budget, lead_times if has_table else None, aside)

    def without(self, ids: Collection[str]) -> Self:
        """With these overrides withdrawn."""
        if unknown := sorted({*ids} - {statement.id for statement in self.overrides}):
            raise UserError(
                f"No override in force has the id {some([*map(quoted, unknown)])}. The table "
                "`statements` has their ids."
            )
        gone: list[tuple[Statement, Status]] = [
            (x, "withdrawn") for x in self.overrides if x.id in ids
        ]
        kept = [statement for statement in self.overrides if statement.id not in ids]
        return replace(self, overrides=kept, set_aside=[*self.set_aside, *gone])


@dataclass(frozen=True)
class Plan:
    """What acts on the forecasts once they are made, or is set beside them."""

    told: Told
    overrides: Sequence[Override]
    budget: pa.Table  # the rows of that table
    lead_times: pa.Table | None  # by combo
    statuses: dict[str, Statuses]  # by the fields of `told`
    fingerprint: str

    @classmethod
    def of(
        cls,
        told: Told,
        names: Names,
        levels: Sequence[Level],
        layout: Layout,
        settings: Settings,
        runtime: Runtime,
        history: Frame,
    ) -> Self:
        statuses: dict[str, Statuses] = {}
        actuals = cache(partial(actuals_since, runtime, layout, history))
        overrides, statuses["overrides"] = overrides_of(
            told.overrides, names, levels, layout, settings, actuals
        )
        budget, statuses["budget"] = budget_of(told.budget, names, levels, layout, settings)
        lead_times = None
        if told.lead_times is not None:
            lead_times, statuses["lead_times"] = lead_times_of(told.lead_times, names, settings)
        # One that has expired changes nothing, whether or not it is still listed.
        due = (x for x in told.overrides if span_of(x, layout.calendar)[-1] > layout.end)
        fingerprint = fingerprint_of([*due, *told.budget, *(told.lead_times or ())])
        return cls(told, overrides, budget, lead_times, statuses, fingerprint)

    def with_events(self, events: Events, layout: Layout, horizon: int) -> Self:
        statuses: Statuses = [
            (
                one.statement.row,
                "no_series"
                if not one.leaves
                else "beyond_horizon"
                if one.event.reach[0] > layout.end + horizon
                else "applied",
            )
            for one in events.placements
        ]
        return replace(self, statuses=self.statuses | {"events": statuses})

    def records(self, verdicts: Statuses) -> pa.Table:
        """The rows of the `statements` table. `verdicts` are those on the overrides."""
        records = [_record([statement], status) for statement, status in self.told.set_aside]
        for source, statuses in self.statuses.items():
            fates, cells = defaultdict(list), defaultdict(list)
            for row, status in (*statuses, *(verdicts if source == "overrides" else ())):
                fates[row].append(status)
            for statement in getattr(self.told, source):
                cells[statement.row].append(statement)
            records += [
                _record(cells[row], min(fates[row], key=get_args(Status).index)) for row in cells
            ]
        return pa.Table.from_pylist(records, STATEMENTS.schema())


def _record(cells: Sequence[Statement], status: Status) -> dict[str, object]:
    """A row has one statement, unless it is a budget's with a column for each period."""
    first, last = cells[0], cells[-1]
    whens = {"start_period": first.start, "end_period": first.end, "known_on": first.known_on}
    figures = {name: getattr(first, name) for name in _FIGURES}
    if len(cells) > 1:
        whens["end_period"], figures = last.start, {}
    return {
        "statement": first.id,
        "kind": first.kind,
        "row_number": first.row,
        "combo": first.combo,
        **{name: when and when.label for name, when in whens.items()},
        **figures,
        "reason": first.reason or None,
        "status": status,
    }


def overrides_in_force(version: Version, settings: Settings) -> list[Statement]:
    if not version.runtime.exists(STATEMENTS.name):
        return []
    query = """
        SELECT * FROM {statements}
        WHERE kind = 'override' AND status NOT IN ('expired', 'withdrawn') ORDER BY row_number
    """
    if (rows := version.query(query)).empty:
        return []
    texts = rows[["start_period", "end_period", "known_on", "reason"]].fillna("")
    as_stored = settings.model_copy(update={"date_format": None})
    sheet = Sheet(SmallTable(texts, None, as_stored, version.runtime), "overrides")
    starts, ends, known = sheet.whens(*(texts[name] for name in texts.columns[:3]))
    ends = [
        NEVER if text == NEVER.label else end
        for text, end in zip(texts["end_period"], ends, strict=True)
    ]
    rows = rows.assign(start=starts, end=ends, known=known, reason=texts["reason"])
    rows = rows.assign(**{name: or_none(rows[name].astype(float)) for name in _FIGURES})
    return [
        Statement(
            "override",
            x.combo,
            x.start,
            x.end,
            x.value,
            x.percent,
            x.amount,
            x.reason,
            x.known,
            id=x.statement,
            row=x.row_number,
        )
        for x in rows.itertuples()
    ]
