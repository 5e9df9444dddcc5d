"""The bridge from the budget to an outlook, wherever `forecast_totals` has a budget."""

from functools import cached_property
from typing import Self

from combocast.comparing.bridge import Bridge, as_rows
from combocast.comparing.outlook import Outlook
from combocast.core.errors import UserError
from combocast.pipeline.job import Job
from combocast.pipeline.totals.against_budget import budget_amounts
from combocast.pipeline.totals.hierarchy import find_structure
from combocast.runtime import Frame
from combocast.tables.hierarchy import FORECAST_TOTALS
from combocast.tables.results import INPUT_DATA

# A budget has no components. It is taken to hold the calendar, and none of these.
_UNPLANNED = ("drivers", "events", "review", "overrides")


class _AsPlanned(Outlook):
    @cached_property
    def effects(self) -> Frame:
        query = f"SELECT * FROM {{given}} WHERE part NOT IN {_UNPLANNED}"
        return self.job.sql(query, given=Outlook(self.job).effects)


class Variance(Bridge):
    @classmethod
    def of(cls, job: Job) -> Self:
        if not job.query("SELECT count(budget_variance) FROM {forecast_totals}").iat[0, 0]:
            raise UserError(
                f"Version {job.version} has no budget for any of its fiscal periods. Name one in "
                "the `budget` setting, and run `combocast reconcile`."
            )
        return cls(_AsPlanned(job), Outlook(job))

    def rows(self) -> Frame:
        """`actuals` is null, and so part of `baseline`, where the budget to date is not known."""
        job = self.after.job
        structure = find_structure(job.runtime, job.settings, job.layout, job.read(INPUT_DATA))
        year, quarter, _ = job.layout.fiscal.place(job.layout.hist_end_date)
        is_ahead = f"fiscal_year > {year} OR fiscal_year = {year} AND _quarter > {quarter}"
        totals = job.sql(
            f"""
            SELECT combo, level, is_leaf, period, fiscal_year, _quarter AS fiscal_quarter,
                last_date, is_complete, budget_amount, total,
                CASE WHEN {is_ahead} THEN 0 WHEN _kind = 'flow' THEN actual - _budget
                END AS _actuals,
                {", ".join(f"coalesce(_{one}, 0) AS _{one}" for one in _UNPLANNED)}
            FROM (
                SELECT *, coalesce(fiscal_quarter, 0) AS _quarter FROM {{totals}}
                WHERE budget_variance IS NOT NULL
            ) AS budgeted
            LEFT JOIN {{to_date}} USING (combo, fiscal_year, _quarter) LEFT JOIN (
                SELECT combo, fiscal_year, coalesce(fiscal_quarter, 0) AS _quarter,
                    {", ".join(f"{one} AS _{one}" for one in _UNPLANNED)}
                FROM {{effects}}
            ) AS unplanned USING (combo, fiscal_year, _quarter)
            """,
            totals=structure.totaller.with_kinds(job.read(FORECAST_TOTALS)),
            to_date=budget_amounts(job, structure, to_date=True),
            effects=super().rows(),
        )
        parts = {one: f"_{one}" for one in _UNPLANNED}
        rest = " - ".join(["total", "budget_amount", "coalesce(_actuals, 0)", *parts.values()])
        parts |= {"actuals": "_actuals", "baseline": rest}
        return as_rows(self.after, totals, "budget_amount", parts, "total")
