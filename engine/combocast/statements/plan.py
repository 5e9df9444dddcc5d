"""All that a job is told, read once, and what it comes to on a version's series."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self, get_args

import pyarrow as pa

from combocast.core.errors import UserError
from combocast.hierarchy.levels import Level
from combocast.hierarchy.overrides import Override
from combocast.inputs.sheet import NEVER, Sheet, or_none
from combocast.inputs.small_table import SmallTable
from combocast.inputs.wording import quoted, some, warn
from combocast.project.version import Version
from combocast.settings import Settings
from combocast.statements.budget import BUDGET, budget_of
from combocast.statements.event_placer import Events
from combocast.statements.events import EVENTS
from combocast.statements.history import History
from combocast.statements.lead_times import LEAD_TIMES, lead_times_of
from combocast.statements.names import Names
from combocast.statements.overrides import OVERRIDES, overrides_of
from combocast.statements.placing import Placement
from combocast.statements.reading import Form, read_statements
from combocast.statements.statement import Statement, Status, Statuses, fingerprint_of
from combocast.statements.timing import known_statements, span_of
from combocast.storage.locations import names_a_table
from combocast.tables.events import STATEMENTS
from combocast.tables.layout import Layout
from combocast.tables.results import INPUT_DATA

_FIGURES = ("value", "percent", "amount")
_STATUSES = get_args(Status)


@dataclass(frozen=True)
class Told:
    """By the setting that names each."""

    events: Sequence[Statement]
    overrides: Sequence[Statement]
    budget: Sequence[Statement]
    lead_times: Sequence[Statement] | None  # None unless they are a table
    set_aside: Sequence[tuple[Statement, Status]] = ()

    @classmethod
    def read(cls, names: Names, current: Version | None, **frames: object) -> Self:
        """A frame takes the place of its setting. With no overrides, `current`'s stay in force."""
        settings = names.settings
        has_table = isinstance(settings.lead_time, str) and names_a_table(settings.lead_time)
        later: list[tuple[Statement, Status]] = []

        def known(form: Form) -> list[Statement]:
            if (source := frames.get(form.setting)) is None:
                source = getattr(settings, form.setting)
            if form is OVERRIDES and source is None and current:
                given = overrides_in_force(current, settings, names.layout)
            else:
                given = read_statements(form, source, settings, names.history.runtime, names)
            kept = known_statements(given, names.layout, settings)
            rows = {statement.row for statement in kept}
            later.extend((x, "not_yet_known") for x in given if x.row not in rows)
            return kept

        events, overrides, budget = map(known, (EVENTS, OVERRIDES, BUDGET))
        return cls(events, overrides, budget, known(LEAD_TIMES) if has_table else None, later)

    def without(self, ids: Collection[str]) -> Self:
        """With these overrides withdrawn."""
        if unknown := sorted({*ids} - {statement.id for statement in self.overrides}):
            raise UserError(
                f"No override in force has the id {some([*map(quoted, unknown)])}. The table "
                "`statements` has their ids."
            )
        gone: list[tuple[Statement, Status]] = [
            (statement, "withdrawn") for statement in self.overrides if statement.id in ids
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
    def of(cls, told: Told, names: Names, levels: Sequence[Level]) -> Self:
        layout, statuses, lead_times = names.layout, dict[str, Statuses](), None
        overrides, statuses["overrides"] = overrides_of(told.overrides, names, levels)
        budget, statuses["budget"] = budget_of(told.budget, names, levels)
        if told.lead_times is not None:
            lead_times, statuses["lead_times"] = lead_times_of(told.lead_times, names)
        # One that has expired changes nothing, whether or not it is still listed.
        due = (x for x in told.overrides if span_of(x, layout.calendar)[-1] > layout.end)
        fingerprint = fingerprint_of([*due, *told.budget, *(told.lead_times or ())])
        return cls(told, overrides, budget, lead_times, statuses, fingerprint)

    def with_events(self, events: Events, layout: Layout, horizon: int) -> Self:
        def status(placement: Placement) -> Status:
            if not placement.leaves:
                return "no_series"
            is_far = placement.event.reach[0] > layout.end + horizon
            return "beyond_horizon" if is_far else "applied"

        statuses = [(placement.statement.row, status(placement)) for placement in events.placements]
        return replace(self, statuses=self.statuses | {"events": statuses})

    def records(self, verdicts: Statuses) -> pa.Table:
        """The rows of the `statements` table. `verdicts` are those on the overrides."""
        judged = list(self.told.set_aside)
        for source, statuses in self.statuses.items():
            every = [*statuses, *(verdicts if source == "overrides" else ())]
            firsts = dict(sorted(every, key=lambda pair: -_STATUSES.index(pair[1])))
            judged += [(x, firsts[x.row]) for x in getattr(self.told, source)]
        rows = defaultdict(list)
        for statement, status in judged:
            rows[statement.kind, statement.row, status].append(statement)
        records = [_record(cells, status) for (*_, status), cells in rows.items()]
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


def overrides_in_force(version: Version, settings: Settings, layout: Layout) -> list[Statement]:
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
    figures = (or_none(rows[name].astype(float)) for name in _FIGURES)
    said = zip(rows["combo"], starts, ends, *figures, texts["reason"], known, strict=True)
    stored = [
        replace(Statement("override", *fields), id=name, row=row)
        for fields, name, row in zip(said, rows["statement"], rows["row_number"], strict=True)
    ]
    if version.layout.labels == layout.labels or not version.layout.attributes:
        return stored
    then = Names(History(version.runtime, settings, version.layout, version.read(INPUT_DATA)))
    return list(_as_laid_out(stored, then, layout))


def _as_laid_out(overrides: Sequence[Statement], then: Names, now: Layout) -> Iterator[Statement]:
    """A name does not say which attributes it has, and those may have moved or gone."""
    for override in overrides:
        labels = then.present.as_keys(override.who)
        given = {
            x.name: label for x, label in zip(then.layout.labels, labels, strict=False) if label
        }
        found = tuple(given.pop(column.name, None) for column in now.labels)
        if given:
            gone = some([f"{name} {quoted(label)}" for name, label in given.items()])
            warn(f"The override {override.id} on {gone} is dropped: `attributes` has it no more.")
        else:
            is_described = len(labels) > len(now.keys)
            yield replace(override, who=now.named_by(found)) if is_described else override
