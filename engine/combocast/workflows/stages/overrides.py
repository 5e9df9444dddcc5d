"""Match each override to a node, on a worker, which can hold every leaf's keys."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.calendar import first_and_last
from combocast.core.codec import decode, encode
from combocast.core.errors import UserError
from combocast.core.series import Keys
from combocast.hierarchy.levels import Level
from combocast.hierarchy.overrides import Leaves, Override, Verdict, apply_overrides
from combocast.inputs import combo_name
from combocast.inputs.node_lookup import Directory
from combocast.inputs.overrides import Entry
from combocast.inputs.sheet import listed
from combocast.inputs.wording import quoted, some, warn
from combocast.planning.measures import Measures
from combocast.project.version import literal
from combocast.runtime import Frame
from combocast.settings import Settings
from combocast.tables.layout import Layout
from combocast.workflows.stages.batches import Block, map_dealt
from combocast.workflows.stages.hierarchy import Structure

_MATCHES = pa.schema([("override", pa.string()), ("fault", pa.string())])
# Zero where there are both, since it takes the whole series to tell whether one of them is stray.
_ONLY_SIGN = "coalesce(sign(sign(min(target)) + sign(max(target))), 0)"
_SIGNS_KEPT = "Each series keeps to its side of zero, unless `negative_forecast` is true."
_FAULTS = {
    "conflict": "These overrides cannot all hold; change or remove some",
    "no_forecast": "These percentages are for combos that were skipped; give a value or an amount",
}


def match_overrides(
    entries: Sequence[Entry],
    structure: Structure,
    settings: Settings,
    rows: Frame,
    *,
    quietly: bool = False,
) -> list[Override]:
    """Raise for a node that does not exist, and for values that contradict each other."""
    if not entries:
        return []
    runtime, layout = structure.runtime, structure.layout
    begun = {
        one.span.fiscal: one.span.first
        for one in entries
        if one.span and one.span.fiscal and _steps(one, layout)[0] < 0 <= _steps(one, layout)[-1]
    }
    actuals = "".join(
        f", sum(CASE WHEN `date` >= {literal(first)} THEN target END) AS {_column_of(label)}"
        for label, first in begun.items()
    )
    keys = structure.keys
    query = f"""
        SELECT {keys}, CAST(0 AS INT) AS batch, {_ONLY_SIGN} AS _only_sign{actuals}
        FROM {{given}} GROUP BY {keys}
    """
    match = partial(_match, entries, structure.levels, layout, settings)
    leaves = runtime.sql(query, given=rows)
    matches = runtime.collect(map_dealt(runtime, leaves, match, _MATCHES, 1))
    if len(faults := matches["fault"].dropna()):
        raise UserError(faults.iloc[0])
    overrides = [decode(Override, one) for one in matches["override"].dropna()]
    overrides.sort(key=lambda one: (one.row, one.step))
    if not quietly:
        _warn_of_surprises(overrides, settings.forecast_horizon)
    return overrides


def _column_of(fiscal_period: str) -> str:
    return "_" + "".join(filter(str.isalnum, fiscal_period))


def _warn_of_surprises(overrides: list[Override], horizon: int) -> None:
    def change(one: Override) -> object:
        return one.keys, one.percent, one.amount, one.reason

    changes = [one for one in overrides if one.value is None]
    were_in_force = {change(one) for one in changes if one.step == -1}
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


def unmet(verdicts: Sequence[Verdict]) -> str:
    """Names the overrides that fall within the horizon but could not be applied."""
    found = {
        heading: [_describe(one) for one in verdicts if one.status == status]
        for status, heading in _FAULTS.items()
    }
    faults = [listed(heading, lines, len(lines)) for heading, lines in found.items() if lines]
    return "\n".join(faults + [_SIGNS_KEPT] * bool(found[_FAULTS["conflict"]]))


def _describe(verdict: Verdict) -> str:
    one = verdict.override
    if one.value is not None:
        change = f"= {one.value:,.10g}"
    else:
        change = f"{one.amount:+,.10g}" if one.percent is None else f"{one.percent:+g}%"
        if verdict.model_forecast is not None:
            change += f" = {one.target(verdict.model_forecast):,.10g}"
    change += f", of which {one.actual:,.10g} is actual" * bool(one.actual)
    return f"row {one.row}: {quoted(combo_name(one.keys))} on {one.period or one.date} {change}"


def _match(
    entries: Sequence[Entry],
    levels: Sequence[Level],
    layout: Layout,
    settings: Settings,
    rows: pd.DataFrame,
) -> Iterator[Block]:
    rows = rows.sort_values(layout.stored_keys)
    leaves = list(map(tuple, rows[layout.stored_keys].to_numpy(object)))
    directory = Directory(leaves, levels)
    overrides, unknown = [], []
    for entry, keys in zip(entries, directory.find([one.node for one in entries]), strict=True):
        if keys is not None:
            overrides += _by_period(entry, keys, layout, settings.forecast_horizon, rows)
        elif _steps(entry, layout)[-1] >= 0:  # an expired override may outlive its combo
            unknown.append(entry)
    if unknown:
        heading = "These overrides name no single combo or total; give each one's keys in full"
        lines = (f"row {entry.row}: {directory.hint(entry.node)}" for entry in unknown)
        yield {"fault": listed(heading, lines, len(unknown))}
    elif misplaced := _misplaced(overrides, layout.measures):
        yield {"fault": misplaced}
    elif conflicts := _conflicts_of_values(overrides, leaves, rows, settings):
        yield {"fault": conflicts}
    else:
        yield {"override": [encode(one) for one in overrides]}


def _misplaced(overrides: list[Override], measures: Measures) -> str:
    """Overrides are met by moving sums of leaves, and only some figures are such sums."""

    def fault(one: Override) -> str | None:
        measure, is_figure = measures.of(one.keys), one.percent is None
        if measures.key is not None and one.keys[measures.key] is None:
            return "name its measure"
        if measure.formula:
            return f"{measure.name} is a formula; override {' or '.join(measure.parsed.operands)}"
        if is_figure and one.period and measure.kind != "flow":
            return f"a {measure.kind} does not add up over time; give a percent or dates"
        if is_figure and None in one.keys and measure.kind == "rate":
            return "a rate does not add up over series; give a percent, or name each one"
        return None

    lines = {f"row {x.row}: {why}": 0 for x in overrides if x.step >= 0 and (why := fault(x))}
    return listed("These overrides do not fit their measures", lines, len(lines)) if lines else ""


def _steps(entry: Entry, layout: Layout) -> range:
    first, _ = first_and_last(entry.date, layout.frequency)
    last = first_and_last(entry.span.last, layout.frequency)[1] if entry.span else first
    if entry.span and entry.span.fiscal:  # a period counts wholly where its date is
        first, last = layout.calendar.dated_within(entry.date, entry.span.last)
    return range(first - layout.end - 1, last - layout.end)


def _by_period(
    entry: Entry, keys: Keys, layout: Layout, horizon: int, leaves: pd.DataFrame
) -> list[Override]:
    """Of a range, those in the horizon and the last before it. A fiscal value stays as one."""
    steps, figures = _steps(entry, layout), (entry.value, entry.percent)
    whole = Override(keys, entry.date, steps[0], *figures, entry.reason, entry.row, entry.amount)
    if not entry.span:
        return [whole]
    whole = replace(whole, written=entry.span.fiscal or f"{entry.date} to {entry.span.last}")

    def at(step: int) -> Override:
        (day,) = layout.calendar.dates([layout.end + 1 + step]).tolist()
        return replace(whole, step=step, date=day)

    if not entry.span.fiscal or entry.percent is not None:
        return list(map(at, range(max(steps[0], -1), min(steps.stop, horizon)))) or [whole]
    if steps[-1] < 0:
        return [replace(whole, period=entry.span.fiscal)]
    for column, key in zip(layout.stored_keys, keys, strict=True):
        leaves = leaves if key is None else leaves[leaves[column] == key]
    actual = math.fsum(leaves[_column_of(entry.span.fiscal)].dropna()) if steps[0] < 0 else 0.0
    first = max(steps[0], 0)
    whole = replace(whole, period=entry.span.fiscal)
    if entry.amount is None or steps.stop > horizon:
        return [replace(at(first), steps=steps.stop - first, actual=actual)]
    spread = [replace(at(step), spread=(first, steps.stop)) for step in range(first, steps.stop)]
    return [at(-1)] * (steps[0] < 0) + spread


def _conflicts_of_values(
    overrides: list[Override], keys: list[Keys], rows: pd.DataFrame, settings: Settings
) -> str:
    """Whether values can all hold does not depend on the forecast, so any will do."""
    values = [one for one in overrides if one.value is not None]
    forecasts = np.zeros((len(keys), settings.forecast_horizon))
    sides = rows["_only_sign"].to_numpy(float)
    if settings.negative_forecast is not None:
        sides = np.full(len(keys), 0.0 if settings.negative_forecast else 1.0)
    leaves = Leaves(keys, forecasts, np.zeros(len(keys), bool), sides)
    return unmet(apply_overrides(values, leaves)[1])
