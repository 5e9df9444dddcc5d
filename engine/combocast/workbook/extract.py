"""Actuals and forecast at any level and period, as a long list or with the periods across."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.arrays import Dates
from combocast.core.calendar import periods_of
from combocast.core.errors import UserError
from combocast.core.frequency import FREQUENCIES, DateType
from combocast.inputs.dates import period_starts
from combocast.inputs.wording import quoted, some
from combocast.pipeline.job import Job, as_forecast
from combocast.pipeline.totals.fiscal_totals import recent_amounts
from combocast.pipeline.totals.hierarchy import Structure
from combocast.pipeline.totals.measures import totalled
from combocast.planning.fiscal import MONTH_CODE, dated_spans
from combocast.project.version import Version, column_list
from combocast.runtime import Frame
from combocast.settings import Settings
from combocast.statements.gaps import actuals_to_total
from combocast.statements.history import distinct_dates
from combocast.tables.intervals import BOUNDS
from combocast.tables.table import FLAG, NUMBER, TEXT

TOTAL = "total"
_AMOUNTS = ["actual", "forecast", "total"]


def extract(
    settings: Settings, by: Sequence[str], period: DateType | None, across: bool, version: Version
) -> tuple[Frame, pa.Schema]:
    """By default each series, in the periods of its data."""
    job = Job(version.runtime, version.run, as_forecast(settings, version.run))
    own, period = job.layout.date_type, period or job.layout.date_type
    if FREQUENCIES[period].days < FREQUENCIES[own].days:
        advice = " Set weekly_to_daily, and leave out the period." * (own == "week")
        raise UserError(f"A forecast by {own} cannot be exported by {period}.{advice}")
    rows = _Extract(job, _structure(job, by), period)
    return rows.across() if across else rows.long()


def _structure(job: Job, by: Sequence[str]) -> Structure:
    places = {label.name: at for at, label in enumerate(job.layout.labels)}
    named = [name for name in by if name in places or name.lower() != TOTAL]
    if unknown := [name for name in named if name not in places]:
        raise UserError(
            f"{quoted(unknown[0])} is no key or attribute. Export by {some(places, shown=12)}, "
            f"or by {TOTAL}."
        )
    level = tuple(places[name] for name in (named if by else places))
    return Structure(job.runtime, job.layout, job.layout.in_order([level]))


@dataclass(frozen=True)
class _Extract:
    job: Job
    structure: Structure  # of one level
    period: DateType

    def long(self) -> tuple[Frame, pa.Schema]:
        """Bounds cannot be added up, so a row has them only if a job stored that very total."""
        columns = self._labels | {"period": TEXT, "is_complete": FLAG}
        columns |= dict.fromkeys([*_AMOUNTS, *BOUNDS], NUMBER)
        rows = self.job.sql(
            f"""
            SELECT {column_list(columns)} FROM {{totals}} LEFT JOIN (
                SELECT {self.structure.node_name} AS combo, min(_leaf) AS _only FROM {{members}}
                GROUP BY {self.structure.keys} HAVING min(_leaf) = max(_leaf)
            ) AS lone USING (combo) LEFT JOIN {{bounds}} ON _combo = coalesce(_only, combo)
                AND _of = _span AND abs(total - _total) <= 1e-9 * abs(total)
            ORDER BY {column_list([*self._labels, "_span"])}
            """,
            totals=self._totals,
            members=self.structure.at_each_level(self._amounts, ["combo AS _leaf"]),
            bounds=self._bounds(),
        )
        return rows, pa.schema(columns)

    def across(self) -> tuple[Frame, pa.Schema]:
        facts, labels = self._facts, column_list(["combo", *self._labels])
        cells = (f"max(CASE WHEN _span = {x} THEN total END) AS _{x}" for x in facts["_span"])
        query = f"""
            SELECT {", ".join([*map("`{}`".format, self._labels), *cells])} FROM {{totals}}
            GROUP BY {labels} ORDER BY {column_list([*self._labels, "combo"])}
        """
        titles = facts["period"].where(facts["is_complete"], facts["period"] + " (part)")
        schema = pa.schema(self._labels | dict.fromkeys(titles, NUMBER))
        return self.job.sql(query, totals=self._totals), schema

    @property
    def _labels(self) -> dict[str, pa.DataType]:
        return {self.job.layout.stored_labels[at]: TEXT for at in self.structure.levels[0]}

    @cached_property
    def _amounts(self) -> Frame:
        amounts = recent_amounts(self.job, self.structure, actuals_to_total(self.job))
        query = "SELECT *, coalesce(actual, forecast) AS total FROM {given}"
        return self.job.sql(query, given=amounts)

    @property
    def _totals(self) -> Frame:
        """A node with no forecast has no total for a period that is still open."""
        shares = pa.Table.from_pandas(
            self._spans[["date", "_share", "_span"]], preserve_index=False
        )
        return self.job.sql(
            f"""
            SELECT {column_list(["combo", *self._labels])}, _span, period, is_complete, actual,
                forecast, CASE WHEN forecast IS NOT NULL OR NOT _is_open THEN total END AS total
            FROM {{totals}} JOIN {{facts}} USING (_span)
            """,
            totals=totalled(self.structure, self._amounts, _AMOUNTS, shares),
            facts=pa.Table.from_pandas(self._facts),
        )

    @cached_property
    def _facts(self) -> pd.DataFrame:
        by_span = self._spans.groupby("_span", as_index=False)
        return by_span.agg({"period": "first", "is_complete": "all", "_is_open": "any"})

    @cached_property
    def _spans(self) -> pd.DataFrame:
        """Each `date`, with the `_share` of it that a `_span` has, and that span's facts."""
        job, layout = self.job, self.job.layout
        days = distinct_dates(job.runtime, layout, self._amounts)
        spans = (self._fiscal if FREQUENCIES[self.period].months else self._short)(days)
        return spans.assign(_is_open=periods_of(spans["date"], layout.frequency) > layout.end)

    def _fiscal(self, days: Dates) -> pd.DataFrame:
        """Of the years that the horizon touches. They are named as a budget may name them."""
        layout, horizon = self.job.layout, self.job.settings.forecast_horizon
        fiscal, months = layout.fiscal, self.period == "month"
        spans = dated_spans(days, layout.frequency, layout.end, horizon, fiscal, months).to_pandas()

        def name(code: int) -> str | None:
            year, quarter, month = code // 10000, code // 100 % 100, code % 100
            if month and fiscal.has_months:
                return f"{fiscal.days_of(year, period=month)[0]:%Y-%m}"
            if months:
                return f"FY{year} P{month}" if month else None
            is_wanted = bool(quarter) == (self.period == "quarter")
            return f"FY{year}" + f" Q{quarter}" * bool(quarter) if is_wanted else None

        names = spans["_span"].map({code: name(code) for code in spans["_span"].unique().tolist()})
        return spans.assign(period=names)[spans["_now"] & names.notna()]

    def _short(self, days: Dates) -> pd.DataFrame:
        """Hours, days or weeks, from the one in which the forecast begins."""
        layout, unit = self.job.layout, FREQUENCIES[self.period].date_dtype
        edges = layout.end + np.array([1, self.job.settings.forecast_horizon + 1])
        dates = layout.calendar.dates(np.append(periods_of(days, layout.frequency), edges))
        if self.period != layout.date_type:
            coarser = self.job.settings.model_copy(update={"date_type": self.period})
            dates = period_starts(dates.astype(unit), coarser)
        dates, (first, after) = dates[:-2], dates[-2:]
        spans = {
            "date": days.tolist(),
            "_share": 1.0,
            "_span": periods_of(dates, self.period),
            "period": [str(day).replace("T", " ")[:16] for day in dates],
            "is_complete": dates < after,
        }
        return pd.DataFrame(spans)[dates >= first]

    def _bounds(self) -> Frame:
        """With the `_combo`, the span that they are `_of`, and the `_total` that they bound."""
        bounds = ", ".join(BOUNDS)
        if self.period != self.job.layout.date_type:
            # The code of a fiscal span is far above the number of any day or week.
            columns = f"combo AS _combo, {MONTH_CODE} AS _of, total AS _total, {bounds}"
            return self.job.sql(f"SELECT {columns} FROM {{forecast_totals}}")
        return self.job.sql(
            f"""
            SELECT combo AS _combo, _span AS _of, forecast AS _total, {bounds} FROM (
                SELECT combo, `date`, forecast, {bounds} FROM {{forecasts}} UNION ALL
                SELECT combo, `date`, forecast, {bounds} FROM {{reconciled_forecasts}}
                WHERE NOT is_leaf
            ) AS issued JOIN {{spans}} USING (`date`)
            """,
            spans=pa.Table.from_pandas(self._spans[["date", "_span"]], preserve_index=False),
        )
