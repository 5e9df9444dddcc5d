"""Statements about the world, as the events that each series' effects are made from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from combocast.core.event import ALWAYS, Event
from combocast.core.notes import Proposal
from combocast.inputs.columns import folded
from combocast.inputs.profile import MAX_PERIODS
from combocast.inputs.proposals import as_events_file
from combocast.inputs.sheet import NEVER
from combocast.inputs.small_table import SmallTable
from combocast.planning.fiscal import Slots, wholly_within
from combocast.statements.history import History
from combocast.statements.names import Names
from combocast.statements.reading import COMMON, Form, statements_in
from combocast.statements.statement import NO_ROW, Statement, refuse
from combocast.statements.timing import periods_in, refuse_unclear_dates, span_of, stretches_of
from combocast.tables.layout import Layout

EVENTS = Form(
    setting="events",
    noun="events",
    kind=None,
    headings={
        "kind": "kind event type",
        "start": "start start_date date",
        "end": "end end_date",
        "percent": "percent %",
        "amount": "amount",
        "to": "to moved_to",
        "source": "from from_combo",
        **COMMON,
        "name": "name",
        "quote": "quote",
        "proposal": "proposal",
    },
    needs=("kind", "start"),
    advice="kind and start",
    is_strict=True,
    before_keys=("kind", "start"),
)

_LASTING = ("level_change", "launch", "renamed")
# Each with the statements that it is true of.
_FAULTS: dict[str, Callable[[Statement], object]] = {
    "never end; a lasting change is a level_change": (
        lambda x: x.end == NEVER and x.kind not in ("closed", *_LASTING)
    ),
    "have a percent and an amount; keep one": lambda x: None not in (x.percent, x.amount),
    "have a size, which closed and constrained do not take; a part lost is a one_off": (
        lambda x: x.kind in ("closed", "constrained") and (x.percent, x.amount) != (None, None)
    ),
    "split by an amount; give a percent": lambda x: x.kind == "renamed" and x.has_figure,
    "need a share above 0 and up to 100 as their percent": (
        lambda x: x.kind in ("moved", "renamed") and not (x.percent is None or 0 < x.percent <= 100)
    ),
    "need a scale above 0 as their percent, such as 60 for 60% of the others' size": (
        lambda x: x.kind == "launch" and x.percent is not None and x.percent <= 0
    ),
    "are moved, and need a date under `to`": lambda x: x.kind == "moved" and not x.to,
    "have `to`, which only moved takes": lambda x: x.kind != "moved" and x.to,
    "are renamed, and need the old combo under `from`": (
        lambda x: x.kind == "renamed" and not x.source
    ),
    "have `from`, which only renamed and launch take": (
        lambda x: x.source and x.kind not in ("renamed", "launch")
    ),
    "are renamed, which has no end": lambda x: x.kind == "renamed" and x.end not in (None, NEVER),
    "recur, and need a name under reason": (
        lambda x: x.kind == "recurring" and not (x.name or x.reason)
    ),
}


class StatedEvent(NamedTuple):
    statement: Statement
    event: Event


def events_of(statements: Sequence[Statement], names: Names) -> list[StatedEvent]:
    layout = names.layout
    for fault, is_wrong in _FAULTS.items():
        refuse(f"events {fault}", (statement for statement in statements if is_wrong(statement)))
    refuse_unclear_dates("events", statements, layout)
    titles = sorted((statement.name or statement.reason for statement in statements), reverse=True)
    spelling = {folded(title): title for title in titles}  # one for each campaign
    found = [
        StatedEvent(statement, event)
        for statement in statements
        for title in [spelling[folded(statement.name or statement.reason)]]
        for event in _by_stretch(statement, _event(statement, title, layout), names)
    ]
    for statement, event in found:
        _refuse_impossible(statement, event, layout)
    return found


def proposed(proposals: Sequence[Proposal], history: History) -> list[Statement]:
    """The LLM's, through the same reader as people's."""
    settings = history.settings.model_copy(update={"date_format": None})
    cells = as_events_file(proposals, history.layout, settings)
    table = SmallTable(cells, None, settings, history.runtime)
    return [replace(statement, row=NO_ROW) for statement in statements_in(EVENTS, table)]


def _event(statement: Statement, title: str, layout: Layout) -> Event:
    kind, calendar = statement.kind, layout.calendar
    assert statement.start and kind not in ("override", "budget", "lead_time", "regressor")
    first = (span := span_of(statement, calendar)).start
    last: int | None = span[-1]
    if kind in _LASTING and statement.end in (None, NEVER):
        last = first
    elif statement.end == NEVER:
        last = None
    to = periods_in(statement.to, calendar).start if statement.to else None
    # A campaign is in the calendar, like a holiday. Anything else is known once it begins.
    known_from = ALWAYS if kind == "recurring" else min(first, first if to is None else to)
    if statement.known_on:
        known_from = periods_in(statement.known_on, calendar).start
    name = f"{kind}: {title}" if title else f"{kind} on {statement.start.first}"
    return Event(kind, name, first, last, statement.percent, statement.amount, to, known_from)


def _by_stretch(statement: Statement, event: Event, names: Names) -> Iterator[Event]:
    """An `Event`'s amount is for each period, so one for a longer stretch is shared out evenly."""
    assert statement.start
    layout = names.layout
    is_shared = event.kind in ("one_off", "recurring") and event.amount is not None
    if not is_shared or len(periods_in(statement.start, layout.calendar)) == 1:
        yield event
        return
    keys = names.present.as_keys(statement.who)
    is_flow = not keys or layout.measures.of(keys).kind == "flow"
    for named in stretches_of(statement, layout, span_of(statement, layout.calendar)):
        stretch = wholly_within(named, Slots(layout.calendar, layout.fiscal)) if is_flow else named
        count = len(stretch) if is_flow else 1
        part = replace(event, amount=(event.amount or 0) / count, is_spread=count > 1)
        yield replace(part, first=stretch[0], last=stretch[-1])


def _refuse_impossible(statement: Statement, event: Event, layout: Layout) -> None:
    period = layout.date_type
    last = event.first if event.last is None else event.last
    faults = {
        "end a series; say closed, with never under end": (
            (event.kind, event.percent, last) == ("level_change", -100, event.first)
        ),
        f"land in more than one {period}": (
            statement.to and len(periods_in(statement.to, layout.calendar)) > 1
        ),
        f"move more than {MAX_PERIODS:,} periods": statement.to
        and last - event.first >= MAX_PERIODS,
        f"move an amount within its own {period}, to no effect": (
            event.to is not None and event.first <= event.to <= last
        ),
    }
    for fault in filter(faults.get, faults):
        refuse(f"events {fault}", [statement])
