"""A planner's last word on a figure, as an `Override` for each node and step."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from combocast.core.errors import UserError
from combocast.core.series import Keys
from combocast.hierarchy.levels import Level
from combocast.hierarchy.overrides import Leaves, Override, Status, Verdict, apply_overrides
from combocast.inputs import combo_name
from combocast.inputs.combos import node_name
from combocast.inputs.sheet import listed
from combocast.inputs.wording import quoted, some, warn
from combocast.planning.fiscal import Slots, edges_of, wholly_within
from combocast.planning.measures import Measures
from combocast.settings import Settings
from combocast.statements.names import Names, Target
from combocast.statements.reading import COMMON, Form
from combocast.statements.statement import VERSIONS_ROW, Statement, Statuses, refuse, row_name
from combocast.statements.timing import periods_in, refuse_unclear_dates, span_of, stretches_of
from combocast.tables.layout import Layout

OVERRIDES = Form(
    setting="overrides",
    noun="overrides",
    kind="override",
    headings={
        "start": "date {date} start start_date period",
        "end": "end_date end",
        "year": "fiscal_year",
        "quarter": "fiscal_quarter",
        "value": "value {target}",
        "percent": "percent %",
        "amount": "amount adjustment",
        **COMMON,
        "who": "node combo",
    },
    needs=("start year", "value percent amount", "who"),
    advice=(
        "date, value or percent or amount, and node or some keys. If a key has one of these names, "
        "use the history's heading for date or value, and % for percent"
    ),
)

ActualsSince = Callable[[int], Mapping[Keys, float]]  # each leaf's sum, from a period on

_SIGNS_KEPT = "Each series keeps to its side of zero, unless `negative_forecast` is true."
_HOW_TO_LIFT = "To do without one of the version's, list its id in the scenario's `withdraw`."
_FAULTS: dict[Status, str] = {
    "conflict": "These overrides cannot all hold; change or remove some",
    "no_forecast": "These percentages are for combos that were skipped; give a value or an amount",
}


def overrides_of(
    statements: Sequence[Statement],
    names: Names,
    levels: Sequence[Level],
    beside: Sequence[Override] | None = None,
) -> tuple[list[Override], Statuses]:
    """With the statuses of those that fall on no series. The others' come with their verdicts.

    For a scenario's, `beside` has the version's.
    """
    if not statements:
        return [], []
    layout, settings, actuals = names.layout, names.settings, cache(names.history.actuals_since)
    sizes = {x: (x.value, x.percent, x.amount).count(None) for x in statements}
    fault = "overrides need a value, a percent or an amount, and only one of them"
    refuse(fault, (statement for statement in statements if sizes[statement] != 2))
    refuse_unclear_dates("overrides", statements, layout)
    nodes = names.nodes((statement.who for statement in statements), levels)
    # An expired override may outlive its combo.
    due = [x for x in statements if span_of(x, layout.calendar)[-1] > layout.end]
    names.refuse_unknown("overrides", (x for x in due if x.who not in nodes))
    for statement in due:
        _refuse_unfit(statement, nodes[statement.who], layout)
    if idle := [statement.row for statement in due if not nodes[statement.who]]:
        warn(f"The overrides in row {some(idle)} do nothing: their series have left the input.")
    overrides = [
        override
        for statement in statements
        for target in nodes.get(statement.who, ())
        if not math.isnan(target.share) or statement.percent is not None
        for override in _by_step(statement, target, layout, settings.forecast_horizon, actuals)
    ]
    # A scenario that the actuals have overtaken must not stop the job.
    together = overrides if beside is None else [x for x in (*beside, *overrides) if not x.actual]
    _refuse_conflicting_values(together, names, settings)
    _warn_of_surprises(overrides, settings.forecast_horizon)
    placed = {override.row for override in overrides}
    rest = (statement.row for statement in statements if statement.row not in placed)
    return overrides, [(row, "no_series" if row in idle else "expired") for row in rest]


def unmet(verdicts: Sequence[Verdict], *statuses: Status) -> str:
    """Names the overrides that fall within the horizon but could not be applied."""
    found = {
        status: [_describe(verdict) for verdict in verdicts if verdict.status == status]
        for status in statuses or _FAULTS
    }
    faults = [listed(_FAULTS[status], x, len(x)) for status, x in found.items() if x]
    is_versions = any(x.status == "conflict" and x.override.row == VERSIONS_ROW for x in verdicts)
    faults += [_HOW_TO_LIFT] * is_versions + [_SIGNS_KEPT] * bool(found.get("conflict"))
    return "\n".join(faults)


def _describe(verdict: Verdict) -> str:
    one = verdict.override
    if one.value is not None:
        change = f"= {one.value:,.10g}"
    else:
        change = f"{one.amount:+,.10g}" if one.percent is None else f"{one.percent:+g}%"
        if verdict.forecast is not None:
            change += f" on {verdict.forecast:,.10g}"
    change += f", of which {one.actual:,.10g} is actual" * bool(one.actual)
    figure = f"{quoted(one.combo or combo_name(one.keys))} on {one.period or one.date}"
    return f"{row_name(one.row)}: {figure} {change}"


def _refuse_unfit(statement: Statement, targets: Sequence[Target], layout: Layout) -> None:
    assert statement.start
    is_long = len(periods_in(statement.start, layout.calendar)) > 1
    for target in targets:
        if why := _misfit(statement, target.keys, layout.measures, is_long):
            refuse("overrides do not fit their measures", [(statement, why)])
        is_uneven = statement.has_figure and math.isnan(target.share)
        if is_uneven or (target.is_merged and statement.amount is None):
            fault = "overrides name a series that was merged with others; name the new one"
            refuse(fault, [(statement, quoted(statement.combo))])


def _misfit(statement: Statement, keys: Keys, measures: Measures, is_long: bool) -> str | None:
    """Overrides are met by moving sums of leaves, and only some figures are such sums."""
    measure = measures.of(keys)
    if measures.key is not None and keys[measures.key] is None:
        return "name its measure"
    if measure.formula:
        return f"{measure.name} is a formula; override {' or '.join(measure.parsed.operands)}"
    if statement.has_figure and is_long and measure.kind != "flow":
        return f"a {measure.kind} does not add up over time; give a percent or dates"
    if statement.has_figure and None in keys and measure.kind == "rate":
        return "a rate does not add up over series; give a percent, or name each one"
    return None


def _by_step(
    statement: Statement, target: Target, layout: Layout, horizon: int, actuals: ActualsSince
) -> Iterator[Override]:
    """Of a range, the steps in the horizon and the last before it. A long value stays as one."""
    start = statement.start
    assert start
    calendar, origin, end = layout.calendar, layout.end + 1, statement.end
    span = span_of(statement, calendar)
    share = layout.measures.of(target.keys).scale(target.share)
    value, amount = (x if x is None else x * share for x in (statement.value, statement.amount))
    is_long = start.is_fiscal or len(periods_in(start, calendar)) > 1
    whole = Override(
        target.keys,
        start.first,
        span.start - origin,
        value,
        statement.percent,
        statement.reason,
        statement.row,
        amount,
        written=f"{start.label} to {end.label}" if end else start.label * is_long,
        id=statement.id,
        combo=node_name(target.keys, layout),
        merged=statement.combo * target.is_merged,
    )

    def at(period: int, like: Override = whole) -> Override:
        (day,) = calendar.dates([period]).tolist()
        return replace(like, step=period - origin, date=day)

    near = range(max(span.start, origin - 1), min(span.stop, origin + horizon))
    if not (is_long and statement.has_figure):
        yield from map(at, near) if near and whole.written else [whole]
        return
    whole = replace(whole, period=whole.written)
    if not near or span.stop <= origin:
        yield whole
        return
    year = 2 * layout.frequency.year_lag  # no stretch that reaches the horizon is longer
    within = range(max(span.start, origin - year), min(span.stop, origin + horizon + year))
    slots = Slots(calendar, layout.fiscal)
    # An end extends a fiscal period, where it repeats any other.
    for named in [span] if start.is_fiscal else stretches_of(statement, layout, within):
        stretch = named if amount is None else wholly_within(named, slots)
        due = range(max(stretch.start, origin), min(stretch.stop, origin + horizon))
        if due and amount is None:
            first, shares = _shares(stretch, slots)
            # The first period may count only in part.
            actual = math.fsum(
                weight * actuals(since).get(leaf, 0.0)
                for since, weight in ((first, shares[0]), (first + 1, 1 - shares[0]))
                for leaf in target.leaves
                if weight and since < origin
            )
            ahead = shares[max(origin - first, 0) :]
            # A few days cannot make up a month's figure: the rest of their week would follow.
            step = max(first, origin) if sum(ahead) >= 1 else origin - 1
            yield replace(at(step, whole), steps=len(ahead), shares=ahead, actual=actual)
        elif due:  # the periods that have closed had their part of it
            spread = due.start - origin, due.stop - origin
            part = replace(whole, spread=spread, share=len(due) / len(stretch))
            yield from (at(period, part) for period in due)


def _shares(stretch: range, slots: Slots) -> tuple[int, tuple[float, ...]]:
    """The first period that a figure for the stretch covers, and its share of each from there."""
    start, *_, stop = edges_of(stretch.start, stretch.stop - 1, slots)
    periods, counts = np.unique(np.arange(start, stop) // slots.per_period, return_counts=True)
    return int(periods[0]), tuple((counts / slots.per_period).tolist())


def _refuse_conflicting_values(overrides: list[Override], names: Names, settings: Settings) -> None:
    """Whether values can all hold does not depend on the forecast, so any will do."""
    if not (values := [override for override in overrides if override.value is not None]):
        return
    keys = names.present.labels
    sides = np.array([names.leaves[leaf].sign for leaf in names.present.leaves])
    if settings.negative_forecast is not None:
        sides = np.full(len(keys), 0.0 if settings.negative_forecast else 1.0)
    forecasts = np.zeros((len(keys), settings.forecast_horizon))
    leaves = Leaves(keys, forecasts, forecasts, sides)
    if faults := unmet(apply_overrides(values, leaves)[1]):
        raise UserError(faults)


def _warn_of_surprises(overrides: list[Override], horizon: int) -> None:
    def change(one: Override) -> object:
        return one.keys, one.percent, one.amount, one.reason

    changes = [override for override in overrides if override.value is None]
    were_in_force = {change(override) for override in changes if override.step == -1}
    if lasting := [one.row for one in changes if one.step == 0 and change(one) in were_in_force]:
        warn(
            f"The overrides in row {some(lasting)} go on from periods that now have actuals. If "
            "those show the change, it is counted twice: make it a level_change in `events`."
        )
    if cut := [one.period for one in overrides if one.step < horizon < one.step + one.steps]:
        warn(
            f"The overrides for {some(sorted({*map(str, cut)}))} are left out, since the horizon "
            "does not reach the end of the period. Raise forecast_horizon."
        )
