"""The lines of each chart. A node's are rounded once, here, and shown as they are everywhere."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import floor, isfinite, log10
from typing import Any, NamedTuple

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.report.selection import Selection
from combocast.report.version import Row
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
    """One node's values at each of `steps`, NaN where it has none."""

    steps: range
    values: dict[str, Floats]
    decimals: int

    @property
    def lines(self) -> dict[str, Line]:
        lines = {name: self._line(values) for name, values in self.values.items()}
        return {name: line for name, line in lines.items() if line}

    def without_dust(self, amounts: Any) -> Any:
        """Wherever they are nested, amounts that are far too small for this node become zero."""
        if isinstance(amounts, dict):
            return {name: self.without_dust(one) for name, one in amounts.items()}
        if isinstance(amounts, list | tuple) and not isinstance(amounts, Line):
            return [self.without_dust(one) for one in amounts]
        return 0.0 if isinstance(amounts, float) and abs(amounts) < self._dust else amounts

    @cached_property
    def _dust(self) -> float:
        largest = np.nan_to_num(np.abs(self.values["actual"])).max()
        return max(10.0 ** -(self.decimals + _DIGITS), tuning.DUST * float(largest))

    def line_of(self, rows: Iterable[Row]) -> Line | None:
        """From each row's `step` and `value`."""
        values = np.full(len(self.steps), np.nan)
        for row in rows:
            if row["step"] in self.steps:
                values[row["step"] - self.steps.start] = row["value"]
        return self._line(values)

    def _line(self, values: Floats) -> Line | None:
        seen = np.isfinite(values).nonzero()[0]
        if not len(seen):
            return None
        kept = values[seen[0] : seen[-1] + 1].round(self.decimals).tolist()
        return Line(self.steps[seen[0]], [shortest(x) if isfinite(x) else None for x in kept])


def shortest(value: float) -> float:
    """A whole number needs no point in JSON."""
    return int(value) if value.is_integer() else value


def charts_of(selection: Selection, points: Frame) -> Iterator[Chart]:
    steps = selection.version.timeline.steps
    found = selection.version.runtime.collect(_extract(selection, points))
    grids = {
        name: found[name].to_numpy(float, na_value=np.nan).reshape(-1, len(steps))
        for name in found.columns
    }
    for row in range(len(found) // len(steps)):
        values = {name: grid[row] for name, grid in grids.items()}
        yield Chart(steps, values, _decimals(values["forecast"], values["actual"]))


def _decimals(*lines: Floats) -> int:
    """Four digits of the typical value, or all that it has before the point."""
    sizes = np.abs(np.concatenate(lines))
    sizes = sizes[sizes > 0]
    typical = float(np.median(sizes)) if len(sizes) else 10.0**_DIGITS
    return min(max(_DIGITS - 1 - floor(log10(typical)), 0), _MOST_DECIMALS)


def _extract(selection: Selection, points: Frame) -> Frame:
    """Bounds do not add up, so a total of several combos has them only from a hierarchy."""
    bounds = ", ".join(f"coalesce(nodes.{one}, points.{one}) AS {one}" for one in BOUNDS)
    return selection.version.sql(
        f"""
        SELECT actual, points.forecast, {bounds},
            CASE WHEN max(abs(overridden)) OVER (PARTITION BY place) > 0
                THEN points.forecast - overridden END AS model,
            CASE WHEN is_leaf OR {_covers("tested", "actual")} THEN backtest END AS backtest,
            CASE WHEN step > 0 THEN year_ago END AS year_ago,
            CASE WHEN {_covers("revised", "coalesce(points.forecast, actual)")} THEN previous END
                AS previous
        FROM {{points}} AS points JOIN {{chosen}} AS chosen ON points.combo = chosen.combo
            LEFT JOIN (
                SELECT combo, horizon, {", ".join(BOUNDS)} FROM {{reconciled_forecasts}}
                WHERE NOT is_leaf
            ) AS nodes ON points.combo = nodes.combo AND points.step = nodes.horizon
        WHERE step >= {selection.version.timeline.steps.start}
        ORDER BY place, step
        """,
        points=points,
        chosen=selection.chosen,
    )


def _covers(part: str, whole: str) -> str:
    """A line that sums only some of a total's combos would mislead beside it."""
    return f"abs({part} - {whole}) <= {_NEARLY_ALL} * abs({whole})"
