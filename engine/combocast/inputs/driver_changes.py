"""Read a scenario's future for the drivers: a change for each, or a table of them."""

import re
from collections.abc import Iterator, Mapping

import pandas as pd

from combocast.core.errors import UserError
from combocast.core.series import Keys
from combocast.inputs.columns import folded
from combocast.inputs.node_lookup import Directory
from combocast.inputs.sheet import Sheet, listed
from combocast.inputs.small_table import SmallTable, read_small_table
from combocast.inputs.wording import quoted, some, warn
from combocast.planning.scenarios import DriverChange
from combocast.runtime import Runtime
from combocast.settings import Settings
from combocast.tables.layout import Column, Layout

_SIGNED = re.compile(r"\s*[-+−–]")


def read_driver_changes(
    source: object, directory: Directory, layout: Layout, settings: Settings, runtime: Runtime
) -> list[DriverChange]:
    """In the order of the rows, so that a later one acts on what an earlier one set."""
    if source is None:
        return []
    drivers = [one for one in layout.regressors if one.name in settings.external_regressors]
    if isinstance(source, Mapping):
        cells = pd.DataFrame([{name: str(change) for name, change in source.items()}], index=[1])
        table = SmallTable(cells, None, settings, runtime)
    else:
        sought = [*settings.combo_variables, "date", *(one.name for one in drivers)]
        table = read_small_table(source, "regressors", sought, settings, runtime)
    sheet = Sheet(table, "regressors")
    headings = {one: sheet.claim(one.name) for one in drivers}
    keys = [sheet.claim(key) for key in settings.combo_variables]
    node, end = sheet.claim("combo", "node"), sheet.claim("end_date", "end")
    start = sheet.claim("date", settings.date_variable, "start", "start_date")
    if unused := [one for one in sheet.unused if folded(one) != folded(settings.target_variable)]:
        known = some([one.name for one in drivers], shown=12) or "none"
        raise UserError(f"{quoted(unused[0])} is not among the version's regressors: {known}.")
    nodes = _nodes(sheet, sheet.nodes(keys, node), directory)
    steps = _steps(sheet, start, end, layout.end)
    changes = [
        (row, DriverChange(nodes[row], driver.name, steps[row], value, percent))
        for driver, heading in headings.items()
        for row, value, percent in _figures(sheet, driver, heading)
    ]
    if not changes:
        raise UserError("The regressors have no value to change.")
    changes.sort(key=lambda pair: pair[0])
    _warn_of_undoing(changes, settings.forecast_horizon)
    return [change for _, change in changes]


def _warn_of_undoing(changes: list[tuple[int, DriverChange]], horizon: int) -> None:
    """A spreadsheet's row of totals reads as a value for every series."""
    changed = set()
    for row, change in changes:
        is_everywhere = not any(change.keys) and len(change.steps) == horizon
        if is_everywhere and change.value is not None and change.regressor in changed:
            warn(
                f"Row {row} of the regressors sets {change.regressor} for every series and period, "
                "which undoes the rows above. Put it first or, if it is their total, remove it."
            )
        changed.add(change.regressor)


def _nodes(sheet: Sheet, written: list[Keys | str], directory: Directory) -> dict[int, Keys]:
    named = dict(zip(sheet.table.cells.index, written, strict=True))
    nodes = {row: directory.as_keys(one) for row, one in named.items()}
    members = directory.members(list(nodes.values()))
    if unknown := [row for row in nodes if not members[nodes[row]]]:
        lines = (f"row {row}: {directory.hint(named[row])}" for row in unknown)
        raise UserError(listed("These regressors name no series", lines, len(unknown)))
    return nodes


def _steps(sheet: Sheet, start: str | None, end: str | None, last: int) -> dict[int, range]:
    """With no date, the whole horizon."""
    horizon, frequency = sheet.settings.forecast_horizon, sheet.settings.frequency
    firsts, lasts = sheet.whens(sheet.texts(start), sheet.texts(end))
    for heading, whens in ((start, firsts), (end, lasts)):
        unread = sheet.is_filled(heading) & whens.isna()
        sheet.refuse(unread, "have a date that cannot be read; try 2025-01-31", heading)
    steps = {}
    for (row, first), until in zip(firsts.items(), lasts, strict=True):
        since = first.periods(frequency)[0] - last - 1 if first else 0
        stop = (until or first).periods(frequency)[1] - last if until or first else horizon
        steps[row] = range(max(since, 0), min(stop, horizon))
    sheet.refuse(pd.Series(steps).map(len) == 0, "have no period within the horizon", start)
    return steps


def _figures(
    sheet: Sheet, driver: Column, heading: str | None
) -> Iterator[tuple[int, float | str | None, float | None]]:
    """Each filled row, with a value or else a percent."""
    texts, filled = sheet.texts(heading), sheet.is_filled(heading)
    if driver.kind == "text":
        yield from ((row, text.strip(), None) for row, text in texts[filled].items())
        return
    is_percent, is_signed = texts.str.contains("%"), texts.str.match(_SIGNED)
    fault = f"leave it open whether {driver.name} is set or changed; write +5%, -5% or a value"
    sheet.refuse(
        (is_percent & ~is_signed) | (~is_percent & texts.str.match(r"\s*\+")), fault, heading
    )
    for row, number in sheet.numbers(heading).dropna().items():
        yield (row, None, round(100 * number, 10)) if is_percent[row] else (row, number, None)
