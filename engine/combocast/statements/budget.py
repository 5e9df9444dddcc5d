"""A budget's figures, as the rows of the `budget` table."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from math import fsum, isnan

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.errors import UserError
from combocast.core.frequency import FREQUENCIES
from combocast.core.series import Keys
from combocast.hierarchy.levels import Level, level_of
from combocast.inputs.amount_text import is_blank
from combocast.inputs.combos import node_name
from combocast.inputs.dates import period_starts, spacing_of
from combocast.inputs.sheet import Sheet, When, last_day
from combocast.inputs.wording import counted, quoted, some, warn
from combocast.planning.fiscal import fiscal_spans
from combocast.settings import Settings
from combocast.statements.names import Names, Target
from combocast.statements.reading import COMMON, Form, Headings, by_role, stacked
from combocast.statements.statement import Statement, Status, Statuses, refuse
from combocast.statements.timing import periods_in
from combocast.tables import budget
from combocast.tables.layout import Layout

MAX_FIGURES = 500_000


def _by_period(sheet: Sheet, headings: Headings) -> pd.DataFrame:
    """A budget may have a column for each period. A dash is zero, and a blank is no figure."""
    cells = by_role(sheet, headings)
    if not (headings["start"] or headings["year"]) and sheet.unclaimed:
        titles = pd.Series(sheet.unclaimed, dtype=object, name="the budget's headings")
        if periods := titles[sheet.whens(titles)[0].notna()].tolist():
            sheet.unclaimed += filter(None, [headings["value"]])  # their total, if anything
            cells = stacked(
                sheet, cells, {title: str(sheet.claim(title)) for title in periods}, "start"
            )
    if "value" not in cells:
        return cells
    texts = cells["value"].fillna("").str.strip()
    is_given = ~(texts.map(is_blank) | texts.isin(sheet.settings.missing_values))
    if is_given.sum() > MAX_FIGURES:
        raise UserError(
            f"The budget has more than {MAX_FIGURES:,} figures. Give it by quarter or year."
        )
    return cells.assign(value=texts.mask(texts.str.strip("-–—") == "", "0"))[is_given]


BUDGET = Form(
    setting="budget",
    noun="budget lines",
    kind="budget",
    headings={
        "start": "date {date} period month",
        "year": "fiscal_year year",
        "quarter": "fiscal_quarter quarter",
        "value": "budget value {target} amount target",
        **COMMON,
        "who": "node combo",
    },
    needs=("start year", "value", "who"),
    advice=(
        "node or some keys, and either date and budget, or a column for each period, headed like "
        "2025-01 or FY2025"
    ),
    unpivot=_by_period,
)


def budget_of(
    statements: Sequence[Statement], names: Names, levels: Sequence[Level]
) -> tuple[pa.Table, Statuses]:
    layout, settings = names.layout, names.settings
    schema, calendar = budget.BUDGET.schema(layout).remove(0), layout.calendar
    if not statements:
        return schema.empty_table(), []
    nodes = names.nodes((statement.who for statement in statements), levels)
    spans = fiscal_spans(calendar, layout.end, settings.forecast_horizon, layout.fiscal)
    this_year = min(span.periods[0] for span in spans)
    whens = _as_spaced([statement.start for statement in statements if statement.start], settings)
    figures = defaultdict[tuple[Keys, range], list[tuple[Statement, Target]]](list)
    unknown, statuses = [], set[tuple[int, Status]]()
    for statement, when in zip(statements, whens, strict=True):
        periods = periods_in(when, calendar)
        if targets := nodes.get(statement.who):
            statuses.add((statement.row, "applied"))
            for target in targets:
                figures[target.keys, periods].append((statement, target))
        elif periods[-1] >= this_year:
            statuses.add((statement.row, "no_series"))
            unknown += [statement] * (targets is None)
        else:  # an old budget may outlive its combo
            statuses.add((statement.row, "expired"))
    names.refuse_unknown("budget lines", unknown)
    if idle := sorted(row for row, status in statuses if status == "no_series"):
        warn(f"The budget lines in row {some(idle)} are for series that have left the input.")
    date_of = cache(lambda period: calendar.dates(period).item())
    about = {
        keys: {
            **dict(zip(layout.stored_labels, keys, strict=True)),
            "combo": node_name(keys, layout),
            "level": layout.level_name(level_of(keys)),
            "is_leaf": None not in keys,
        }
        for keys in {keys for keys, _ in figures}
    }
    rows = [
        {
            **about[keys],
            "date": date_of(periods[0]),
            "last_date": date_of(periods[-1]),
            "period": when.label if when and when.is_fiscal else None,
            "value": _total(parts, layout, settings),
        }
        for (keys, periods), parts in figures.items()
        for when in [parts[0][0].start]
    ]
    if len(levels) == 1 and (totals := {node_name(keys, layout) for keys in about if None in keys}):
        warn(
            f"The budget of {some(sorted(totals))} is compared with nothing, since this "
            f"project has no totals. Set `hierarchy`, as in [{settings.combo_variables[0]}]."
        )
    return pa.Table.from_pylist(rows, schema), list(statuses)


def describe_budget(table: pa.Table) -> str:
    if (rows := table.to_pandas()).empty:
        return ""
    return (
        f"{counted(len(rows), 'figure')} from {rows['date'].min()} to "
        f"{rows['last_date'].max()}, by {some(sorted(rows['level'].unique()))}"
    )


def _total(parts: list[tuple[Statement, Target]], layout: Layout, settings: Settings) -> float:
    """The budgets of series that have merged add up, and one that was split is shared."""
    statement, target = parts[0]
    if len(parts) == 1 and target.share == 1:
        return statement.value or 0.0
    measure = layout.measures.of(target.keys)
    is_repeated = len({target.former for _, target in parts}) < len(parts)
    is_summed = is_repeated and settings.repeated_rows == "sum"
    if len(parts) > 1 and not is_summed and (is_repeated or measure.kind == "rate"):
        assert statement.start
        what = f"{quoted(node_name(target.keys, layout))} on {statement.start.label}"
        fault = "budget lines repeat a period; remove one, or set `repeated_rows: sum`"
        refuse(fault, ((statement, what) for statement, _ in parts))
    total = fsum((x.value or 0) * measure.scale(target.share) for x, target in parts)
    if isnan(total):
        fault = "budget lines name a total whose series have gone different ways; name the new ones"
        refuse(fault, (statement for statement, target in parts if isnan(target.share)))
    return total


def _as_spaced(whens: list[When], settings: Settings) -> list[When]:
    """In a project of weeks, a budget whose dates are a month apart is for whole months."""
    dated = list({when for when in whens if when.first == when.last})
    days = np.array([when.first for when in dated], "datetime64[D]")
    spacing = spacing_of(days) or settings.date_type
    if not (dated and (months := FREQUENCIES[spacing].months)):
        return whens
    spaced = settings.model_copy(update={"date_type": spacing})
    name_periods = bool(spaced.frequency.fiscal) and (days == days.astype("datetime64[M]")).all()
    if months < settings.frequency.months + (not name_periods):
        return whens
    if name_periods:
        days = days + 14  # each month stands for the fiscal period that covers most of it
    starts = period_starts(days, spaced).tolist()
    ends = [last_day(day, months) for day in starts]
    if fiscal := spaced.frequency.fiscal:
        ends = (fiscal.first_days(fiscal.count(days, months) + 1, months) - 1).tolist()
    edges = zip(dated, starts, ends, strict=True)
    whole = {when: replace(when, first=first, last=last) for when, first, last in edges}
    return [whole.get(when, when) for when in whens]
