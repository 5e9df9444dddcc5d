"""A version's figures for each line of the outline, brought to the driver."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd
import pyarrow as pa

from combocast.comparing.compare import version_bridge
from combocast.comparing.prices import with_prices
from combocast.core.calendar import periods_of
from combocast.inputs import combo_name
from combocast.pipeline.job import Job
from combocast.pipeline.totals.hierarchy import Structure, find_structure
from combocast.pipeline.totals.measures import totalled
from combocast.planning.fiscal import Span, dated_spans, fiscal_spans
from combocast.planning.outline import Line, by_each_key, one_path, outline
from combocast.project.runs import Run, last_close
from combocast.report.nodes import accuracy_by_name
from combocast.report.totals import total_then, totals_of
from combocast.report.version import ReportedVersion
from combocast.runtime import Frame
from combocast.scorecard.records import in_force
from combocast.statements.gaps import actuals_to_total
from combocast.statements.history import distinct_dates
from combocast.tables import errors
from combocast.tables.accuracy import FORECAST_ACCURACY
from combocast.tables.comparing import BRIDGE
from combocast.tables.results import INPUT_DATA


@dataclass(frozen=True)
class Figures:
    job: Job

    @cached_property
    def spans(self) -> list[Span]:
        layout, horizon = self.job.layout, self.job.settings.forecast_horizon
        return list(fiscal_spans(layout.calendar, layout.end, horizon, layout.fiscal))

    @property
    def years(self) -> list[Span]:
        return [span for span in self.spans if span.period == "year"]

    @cached_property
    def structure(self) -> Structure:
        """With just the levels of the outline."""
        job, layout = self.job, self.job.layout
        own = find_structure(job.runtime, job.settings, layout, job.read(INPUT_DATA))
        flat = layout.in_order(by_each_key(len(layout.keys), layout.measures.key))
        return replace(own, levels=one_path(own.levels) if own.has_totals else flat)

    @cached_property
    def lines(self) -> list[Line]:
        leaves = self.job.runtime.collect(self._leaves).drop(columns="combo")
        labels = list(map(tuple, leaves.to_numpy(object)))
        return list(outline(labels, self.structure.levels, self.job.layout.named_by))

    @cached_property
    def reported(self) -> ReportedVersion:
        return ReportedVersion(self.job.runtime, self.job.run, given_levels=self.structure.levels)

    @cached_property
    def totals(self) -> pd.DataFrame:
        return self.job.runtime.collect(self._totals)

    @cached_property
    def _totals(self) -> Frame:
        return self.job.runtime.cached(totals_of(self.reported))

    def prices(self, before: str) -> pd.DataFrame:
        """`totals`, with the price, volume and mix of the change from one of its columns."""
        priced = with_prices(self.structure, self._leaves, self._totals, before, "total")
        return self.job.runtime.collect(priced)

    @cached_property
    def last_close(self) -> Run | None:
        run = last_close(self.job.runtime, self.job.run)
        return run if run and run.has_same_subject(self.job.run) else None

    @cached_property
    def bridge(self) -> pd.DataFrame:
        """From the last close, with the `_last` period of each row. It is empty without one."""
        if self.last_close is None:
            return pd.DataFrame(columns=[*BRIDGE.columns, "_last"])
        bridge = replace(version_bridge(self.job), levels=tuple(self.structure.levels))
        rows = self.job.runtime.collect(bridge.rows())
        return rows.assign(_last=periods_of(rows["last_date"].tolist(), self.job.layout.frequency))

    def by_column(self, first_period: Callable[[int], int]) -> pd.DataFrame:
        """A row per combo, and a column for each stretch of periods, named for its first."""
        job = self.job
        rows = job.sql(
            "SELECT * FROM {past} UNION ALL "
            f"SELECT {self.structure.keys}, `date`, forecast FROM {{forecasts}}",
            past=self._actuals,
        )
        dates = distinct_dates(job.runtime, job.layout, rows)
        firsts = map(first_period, periods_of(dates, job.layout.frequency).tolist())
        columns = pa.table({"date": dates, "_stretch": list(firsts)})
        sums = job.runtime.collect(totalled(self.structure, rows, ["_amount"], columns))
        return sums.pivot(index="combo", columns="_stretch", values="_amount")

    def scenarios(self) -> pd.DataFrame:
        """`combo`, `_scenario`, `_span` and `_amount`, if it is forecast."""
        job, keys, layout = self.job, self.structure.keys, self.job.layout
        rows = job.sql(
            f"""
            SELECT {keys}, `date`, _amount, _scenario, CAST(NULL AS DOUBLE) AS _ahead
            FROM {{past}} CROSS JOIN (
                SELECT DISTINCT scenario AS _scenario FROM {{scenario_forecasts}}
            ) AS named
            UNION ALL SELECT {keys}, `date`, forecast, scenario, forecast
            FROM {{scenario_forecasts}}
            """,
            past=self._actuals,
        )
        if not len(dates := distinct_dates(job.runtime, layout, rows)):
            return pd.DataFrame()
        horizon = job.settings.forecast_horizon
        spans = dated_spans(dates, layout.frequency, layout.end, horizon, layout.fiscal)
        shares = spans.filter(spans["_now"]).select(["date", "_share", "_span"])
        sums = totalled(self.structure, rows, ["_amount", "_ahead"], shares, ["_scenario"])
        return job.query("SELECT * FROM {sums} WHERE _ahead IS NOT NULL", sums=sums)

    def last_forecast(self, span: Span) -> pd.Series:
        rows = of_span(self.bridge, span).to_dict("index")
        timeline = self.reported.timeline
        return pd.Series(
            {name: total_then(row, timeline) for name, row in rows.items()}, dtype=float
        )

    def on_the_holdout(self) -> pd.DataFrame:
        """By line: `error`, `naive_error` and, for a series, its `model`."""
        accuracy = accuracy_by_name(self.reported)
        models = self.job.query("SELECT combo, best_model AS model FROM {best_runs}")
        tested = {name: vars(found) for name, found in accuracy.items() if found.is_holdout}
        columns = ["error", "naive_error"]
        table = pd.DataFrame.from_dict(tested, "index", columns=columns).astype(float)
        table = table.join(models.set_index("combo"), how="outer")
        own = {combo_name(line.keys): combo_name(line.series or line.keys) for line in self.lines}
        return table.reindex(own.values()).set_axis(list(own))

    def as_issued(self) -> pd.DataFrame:
        """By combo: the errors of the earlier versions, on the actuals that this one has."""
        job, keys = self.job, self.structure.keys
        rows = job.sql(
            f"""
            SELECT {keys}, agent_version, `date`, actual, forecast
            FROM (SELECT agent_version, combo, `date`, actual, forecast FROM {{scored}}) AS scored
            JOIN {{leaves}} USING (combo) WHERE actual IS NOT NULL
            """,
            scored=in_force(job, job.read_all(FORECAST_ACCURACY)),
            leaves=self._leaves,
        )
        query = f"""
            SELECT combo, {errors.wmape()} AS wmape, {errors.bias()} AS bias
            FROM {{nodes}} GROUP BY combo
        """
        nodes = totalled(self.structure, rows, ["actual", "forecast"], by=["agent_version"])
        return job.query(query, nodes=nodes).set_index("combo")

    @cached_property
    def _leaves(self) -> Frame:
        return self.job.sql(f"SELECT DISTINCT combo, {self.structure.keys} FROM {{input_data}}")

    @cached_property
    def _actuals(self) -> Frame:
        job = self.job
        return job.sql(
            f"""
            SELECT {self.structure.keys}, `date`, target AS _amount FROM {{actuals}}
            WHERE `date` >= {job.start_of(self.years[0].periods[0])}
                AND `date` < {job.start_of(job.layout.end + 1)}
            """,
            actuals=actuals_to_total(job),
        )


def of_span(rows: pd.DataFrame, span: Span) -> pd.DataFrame:
    """By combo."""
    is_quarter = rows["fiscal_quarter"].astype(float).fillna(0) == (span.fiscal_quarter or 0)
    return rows[is_quarter & (rows["fiscal_year"] == span.fiscal_year)].set_index("combo")
