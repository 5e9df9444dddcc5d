"""The bridges to an outlook from the budget and from last year, as the workbook has them."""

from functools import cached_property
from typing import ClassVar, Self

from combocast.comparing.bridge import Bridge, as_rows
from combocast.comparing.outlook import Outlook
from combocast.core.errors import UserError
from combocast.pipeline.job import Job
from combocast.pipeline.totals.against_budget import budget_amounts
from combocast.pipeline.totals.measures import totalled
from combocast.planning.fiscal import SPAN_CODE, dated_spans, fiscal_spans
from combocast.report.totals import totals_of
from combocast.report.version import ReportedVersion
from combocast.runtime import Frame
from combocast.statements.history import distinct_dates
from combocast.tables.results import INPUT_DATA


class Variance(Bridge):
    """From a total that has no components. It is taken to hold all but the `unplanned`."""

    comparison: ClassVar[str]
    name: ClassVar[str]
    column: ClassVar[str]  # of `forecast_totals`
    advice: ClassVar[str]  # where there is none
    unplanned: ClassVar[tuple[str, ...]]

    @classmethod
    def of(cls, job: Job) -> Self:
        return cls(Outlook(job, without=cls.unplanned), Outlook(job))

    def require_any(self) -> Self:
        job, query = self.after.job, f"SELECT count(total - {self.column}) FROM {{given}}"
        if not job.query(query, given=self.totals).iat[0, 0]:
            raise UserError(f"Version {job.version} has {self.advice}")
        return self

    @cached_property
    def totals(self) -> Frame:
        job = self.after.job
        version = ReportedVersion(job.runtime, job.run, given_levels=self.structure.levels)
        query = f"SELECT *, {SPAN_CODE} AS _span FROM {{given}}"
        return job.runtime.cached(job.sql(query, given=totals_of(version)))

    def rows(self) -> Frame:
        query = "SELECT * FROM {given} WHERE total_after - total_before IS NOT NULL"
        return self.after.job.sql(query, given=super().rows())

    def _to_date(self) -> Frame:
        """`combo`, `_span` and `_then`: what the actuals are set against."""
        raise NotImplementedError

    def _totals(self) -> Frame:
        """Kept, since each query that is built on it would plan it again."""
        return self.after.job.runtime.cached(super()._totals())

    def _parts(self) -> Frame:
        """`actuals` is null, and so part of `baseline`, where the figure to date is not known."""
        job, layout, structure = self.after.job, self.after.job.layout, self.structure
        spans = fiscal_spans(layout.calendar, layout.end, self.last - layout.end, layout.fiscal)
        ahead = ", ".join(["0", *(str(x.code) for x in spans if x.periods[0] > layout.end)])
        nodes = structure.totaller.with_kinds(structure.at_each_level(self.leaves, []))
        totals = job.sql(
            f"""
            SELECT *, CASE WHEN _span IN ({ahead}) THEN 0
                WHEN _kind = 'flow' THEN actual - _then END AS _actuals
            FROM {{totals}} JOIN (
                SELECT DISTINCT {structure.node_name} AS combo, level, is_leaf, _kind FROM {{nodes}}
            ) AS nodes USING (combo) JOIN (
                SELECT {SPAN_CODE} AS _span, max(last_date) AS last_date,
                    bool_and(is_complete) AS is_complete
                FROM {{forecast_totals}} WHERE period <> 'month' GROUP BY 1
            ) AS facts USING (_span)
            LEFT JOIN {{to_date}} USING (combo, _span) LEFT JOIN (
                SELECT {", ".join(["combo", f"{SPAN_CODE} AS _span", *self.unplanned])}
                FROM {{effects}}
            ) AS unplanned USING (combo, _span)
            """,
            totals=self.totals,
            nodes=nodes,
            to_date=self._to_date(),
            effects=super()._parts(),
        )
        parts = {column: f"coalesce({column}, 0)" for column in self.unplanned}
        rest = " - ".join(["total", self.column, "coalesce(_actuals, 0)", *parts.values()])
        parts |= {"actuals": "_actuals", "baseline": rest}
        return as_rows(self.after, totals, self.column, parts, "total")


class FromBudget(Variance):
    comparison, name, column = "budget", "the budget", "budget_amount"
    advice = (
        "no budget for any of its fiscal periods. Name one in the `budget` setting, and run "
        "`combocast reconcile`."
    )
    unplanned = ("drivers", "events", "review", "overrides")

    def _to_date(self) -> Frame:
        amounts = budget_amounts(self.after.job, self.structure, to_date=True)
        return self.after.job.sql(
            "SELECT combo, _span, _budget AS _then FROM {given}", given=amounts
        )


class FromLastYear(Variance):
    comparison, name, column = "last_year", "last year", "last_year"
    advice = "too short a history: it holds none of its fiscal periods a year earlier."
    unplanned = ("review", "overrides")  # last year had drivers and events of its own

    def _to_date(self) -> Frame:
        job, layout = self.after.job, self.after.job.layout
        history = job.read(INPUT_DATA)
        days = distinct_dates(job.runtime, layout, history)
        spans = dated_spans(days, layout.frequency, layout.end - 1, 1, layout.fiscal)
        shares = spans.select(["date", "_share", "_span", "_now"])
        totals = totalled(self.structure, history, ["target"], shares)
        query = "SELECT combo, _span, target AS _then FROM {given} WHERE NOT _now"
        return job.sql(query, given=totals)
