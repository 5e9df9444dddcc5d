"""The lines of each chart. A node's are rounded once, here, and shown as they are everywhere."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import isfinite
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from combocast.core import tuning
from combocast.core.arrays import Floats, Ints
from combocast.report.points import Points
from combocast.report.selection import Selection
from combocast.report.version import Row
from combocast.report.wording import brief
from combocast.runtime import Frame
from combocast.tables.intervals import BOUNDS

_DIGITS = 4
_MOST_DECIMALS = 12
_NEARLY_ALL = 0.005


class Line(NamedTuple):
    first_step: int
    values: list[float | None]


@dataclass(frozen=True)
class Chart:
    """One node's."""

    steps: range
    lines: dict[str, Line]
    actuals: Floats  # at each of `steps`, NaN where it has none
    decimals: int
    dust: float  # an amount below it is far too small for this node

    def line_of(self, rows: Iterable[Row]) -> Line | None:
        """From each row's `step` and `value`. Arrays would be slow for so few."""
        scale, values = 10.0**self.decimals, dict[int, float]()
        for row in rows:
            if row["step"] in self.steps and row["value"] is not None and isfinite(row["value"]):
                value = round(row["value"] * scale) / scale
                values[row["step"]] = int(value) if value.is_integer() else value
        if not values:
            return None
        return Line(min(values), [*map(values.get, range(min(values), max(values) + 1))])


def shown(amounts: Any, dust: float = 0.0) -> Any:
    """As the page's data holds them, wherever they are nested. Those below `dust` become zero."""
    if isinstance(amounts, float):
        amount = 0.0 if abs(amounts) < dust else brief(amounts)
        return int(amount) if amount.is_integer() else amount  # which needs no point in JSON
    if isinstance(amounts, dict):
        return {name: shown(amount, dust) for name, amount in amounts.items()}
    if type(amounts) in (list, tuple):  # but not a Line
        return [shown(amount, dust) for amount in amounts]
    return amounts


def charts_of(selection: Selection, points: Points) -> Iterator[Chart]:
    steps = selection.version.timeline.steps
    cells = pd.MultiIndex.from_product([range(len(selection.nodes)), steps])
    found = selection.version.runtime.collect(_extract(selection, points))
    found = found.set_index(["place", "step"]).reindex(cells)
    grids = {
        name: found[name].to_numpy(float, na_value=np.nan).reshape(-1, len(steps))
        for name in found.columns
    }
    is_overridden = (np.abs(grids["model"] - grids["forecast"]) > 0).any(axis=1, keepdims=True)
    grids["model"] = np.where(is_overridden, grids["model"], np.nan)
    actuals = grids["actual"]
    decimals = _decimals(np.hstack([grids["forecast"], actuals]))
    largest = np.nan_to_num(np.abs(actuals)).max(axis=1)
    dust = np.maximum(10.0 ** -(decimals + _DIGITS), tuning.DUST * largest)
    lines = {name: _lines(grid, steps, decimals) for name, grid in grids.items()}
    for row, sizes in enumerate(zip(decimals.tolist(), dust.tolist(), strict=True)):
        own = {name: by_row[row] for name, by_row in lines.items() if row in by_row}
        yield Chart(steps, own, actuals[row], *sizes)


def _lines(grid: Floats, steps: range, decimals: Ints) -> dict[int, Line]:
    """By row, of those that have any value: from its first to its last."""
    is_seen = np.isfinite(grid)
    has_begun = np.logical_or.accumulate(is_seen, axis=1)
    is_within = has_begun & np.logical_or.accumulate(is_seen[:, ::-1], axis=1)[:, ::-1]
    lengths = is_within.sum(axis=1)
    scale = 10.0 ** decimals.repeat(lengths)
    values = _for_json(np.rint(grid[is_within] * scale) / scale)
    spans = np.column_stack([is_seen.argmax(axis=1), lengths.cumsum() - lengths, lengths.cumsum()])
    return {
        row: Line(steps[first], values[start:stop])
        for row, (first, start, stop) in enumerate(spans.tolist())
        if stop > start
    }


def _for_json(values: Floats) -> list[float | None]:
    cells = values.astype(object)
    is_whole = (values == np.rint(values)) & (np.abs(values) < 2**63)
    cells[is_whole] = values[is_whole].astype(np.int64)
    cells[~np.isfinite(values)] = None
    return list(cells.tolist())


def _decimals(grid: Floats) -> Ints:
    """For each row: four digits of the typical value, or all that it has before the point."""
    sizes = pd.DataFrame(np.abs(grid)).replace(0, np.nan)
    typical = sizes.dropna(how="all").median(axis=1).reindex(sizes.index, fill_value=10.0**_DIGITS)
    decimals = (_DIGITS - 1 - np.floor(np.log10(typical))).clip(0, _MOST_DECIMALS)
    return np.asarray(decimals, np.int64)


def _extract(selection: Selection, points: Points) -> Frame:
    """Bounds do not add up, so a total of several combos has them only from a hierarchy."""
    bounds = ", ".join(f"coalesce(nodes.{one}, points.{one}) AS {one}" for one in BOUNDS)
    version = selection.version
    is_leaf = " AND ".join(f"{key} IS NOT NULL" for key in version.keys)
    return version.sql(
        f"""
        SELECT place, step, actual, forecast, {bounds}, forecast - overridden AS model,
            CASE WHEN {is_leaf} OR {_covers("tested", "actual")} THEN backtest END AS backtest,
            year_ago, CASE WHEN {_covers("revised", "coalesce(forecast, actual)")} THEN previous END
                AS previous
        FROM {{points}} AS points JOIN {{chosen}} AS chosen ON chosen.combo = {version.node_name}
            LEFT JOIN (
                SELECT combo, horizon, {", ".join(BOUNDS)} FROM {{reconciled_forecasts}}
                WHERE NOT is_leaf
            ) AS nodes ON chosen.combo = nodes.combo AND step = horizon
        WHERE step >= {version.timeline.steps.start}
        """,
        points=points.of_charts(selection.rollup),
        chosen=selection.chosen,
    )


def _covers(part: str, whole: str) -> str:
    """A line that sums only some of a total's combos would mislead beside it."""
    return f"abs({part} - {whole}) <= {_NEARLY_ALL} * abs({whole})"
