"""A scenario's future for the regressors: a change for each, or a table of them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import pandas as pd

from combocast.core.errors import UserError
from combocast.inputs.columns import folded
from combocast.inputs.sheet import Sheet
from combocast.inputs.small_table import SmallTable
from combocast.inputs.sources.raw import spelled
from combocast.inputs.wording import quoted, some, warn
from combocast.planning.scenarios import DriverChange
from combocast.statements.names import Names
from combocast.statements.reading import (
    COMMON,
    Form,
    Headings,
    by_role,
    read_statements,
    stacked,
    statements_in,
)
from combocast.statements.statement import Statement, refuse
from combocast.statements.timing import periods_in, refuse_unclear_dates
from combocast.tables.layout import Layout

_SIGNED = re.compile(r"\s*[-+−–]")


def read_regressors(source: object, names: Names) -> list[Statement]:
    layout, settings, runtime = names.layout, names.settings, names.history.runtime
    kinds = {x.name: x.kind for x in layout.regressors if x.name in settings.external_regressors}
    known = some(list(kinds), shown=12) or "none"
    form = Form(
        setting="regressors",
        noun="regressors",
        kind="regressor",
        headings={
            **{f"regressor {name}": [name] for name in kinds},
            "start": "date {date} start start_date",
            "end": "end_date end",
            **COMMON,
            "unread": "{target}",  # a copy of the history's future rows has it
        },
        needs=(),
        advice="",
        is_strict=True,
        unpivot=partial(_by_regressor, kinds=kinds),
    )
    if isinstance(source, Mapping):
        if unknown := [name for name in source if folded(name) not in map(folded, kinds)]:
            raise UserError(f"{quoted(unknown[0])} is not among the version's regressors: {known}.")
        texts = {name: spelled(change, settings.decimal_mark) for name, change in source.items()}
        cells = pd.DataFrame([texts], index=[1])
        statements = statements_in(form, SmallTable(cells, None, settings, runtime))
    else:
        statements = read_statements(form, source, settings, runtime, names)
    if source is not None and not statements:
        raise UserError(f"The regressors have no value to change. The version's are {known}.")
    return statements


def driver_changes_of(statements: Sequence[Statement], names: Names) -> list[DriverChange]:
    """In the order of the rows, so that a later one acts on what an earlier one set."""
    layout, horizon = names.layout, names.settings.forecast_horizon
    refuse_unclear_dates("regressors", statements, layout)
    targets = names.targets(statement.who for statement in statements) if statements else {}
    names.refuse_unknown("regressors", (x for x in statements if not targets.get(x.who)))
    steps = {statement: _steps(statement, layout, horizon) for statement in statements}
    refuse("regressors have no period within the horizon", (x for x in steps if not steps[x]))
    changed = set()
    for statement in statements:
        is_total = not any(targets[statement.who][0].keys)
        is_everywhere = is_total and len(steps[statement]) == horizon
        if is_everywhere and statement.percent is None and statement.name in changed:
            warn(
                f"Row {statement.row} of the regressors sets {statement.name} for every series and "
                "period, which undoes the rows above. Put it first or, if it is their total, "
                "remove it."
            )
        changed.add(statement.name)
    return [
        DriverChange(layout.widened(keys), x.name, steps[x], x.label or x.value, x.percent)
        for x in statements
        for target in targets[x.who]
        for keys in (target.leaves if target.former else [target.keys])
    ]


def _steps(statement: Statement, layout: Layout, horizon: int) -> range:
    """With no date, the whole horizon."""
    start, end, origin = statement.start, statement.end or statement.start, layout.end + 1
    first = periods_in(start, layout.calendar).start - origin if start else 0
    stop = periods_in(end, layout.calendar).stop - origin if end else horizon
    return range(max(first, 0), min(stop, horizon))


def _by_regressor(sheet: Sheet, headings: Headings, kinds: Mapping[str, str]) -> pd.DataFrame:
    """Each has a column, whose cells are labels, values or signed percentages."""
    given = {name: heading for name in kinds if (heading := headings[f"regressor {name}"])}
    cells = stacked(sheet, by_role(sheet, headings), given, "name")
    long = Sheet(replace(sheet.table, cells=cells), "regressors")
    texts, is_label = long.texts("value"), cells["name"].map(kinds) == "text"
    is_percent = long.has_percent("value") & ~is_label
    is_open = texts.str.match(r"\s*\+").mask(is_percent, ~texts.str.match(_SIGNED)) & ~is_label
    fault = (
        "leave it open whether it is set or changed; write +5% or -5% for a change (a spreadsheet "
        "keeps the sign in '+5%), or a value such as 0.05"
    )
    long.refuse(is_open, fault, "value")
    parts = {"label": is_label, "percent": is_percent, "value": ~is_label & ~is_percent}
    cells = cells.assign(**{role: texts.where(is_its, None) for role, is_its in parts.items()})
    return cells[long.has_number("value") | (is_label & long.is_filled("value"))]
