"""The chance that a fiscal total reaches its budget, from the distribution behind its bounds."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from combocast.pipeline.batches import Block
from combocast.pipeline.job import Job
from combocast.pipeline.results.issuing import Issuer, settled_outcomes
from combocast.pipeline.rows import Results, derive_together
from combocast.pipeline.totals.ahead import Ahead
from combocast.pipeline.totals.hierarchy import Structure
from combocast.planning.fiscal import Span, fiscal_spans
from combocast.runtime import Frame
from combocast.tables.table import NUMBER, TEXT, WHOLE

_CHANCES = pa.schema({"combo": TEXT, "fiscal_year": WHOLE, "_quarter": WHOLE, "_chance": NUMBER})
_LEVELS = tuple(((np.arange(200) + 0.5) / 200).tolist())
_ROUNDING = 1e-9  # of the budget, by which a total may fall short and still reach it


def budget_chances(job: Job, structure: Structure, issuer: Issuer, budgeted: Frame) -> Frame:
    """`budgeted` is like `forecast_totals`, with `_quarter` (0 for a year) and `_budget`."""
    layout, horizon = job.layout, job.settings.forecast_horizon
    needs = (
        f"""max(CASE WHEN fiscal_year = {span.fiscal_year} AND _quarter = {span.fiscal_quarter or 0}
            THEN _need END) AS {_column(span)}"""
        for span in fiscal_spans(layout.calendar, layout.end, horizon, layout.fiscal)
    )
    given = job.sql(
        f"""
        SELECT combo, {", ".join(needs)} FROM (
            SELECT combo, fiscal_year, _quarter, _budget - {_ROUNDING} * abs(_budget)
                - CASE _kind WHEN 'flow' THEN actual ELSE total END AS _need
            FROM {{given}} WHERE _budget IS NOT NULL
        ) AS needed GROUP BY combo
        """,
        given=structure.totaller.with_kinds(budgeted),
    )
    settled = [settled_outcomes(job)]
    return derive_together(job, partial(_chances, issuer), _CHANCES, given=settled, among=given)


def _chances(issuer: Issuer, results: Results) -> Iterator[Block]:
    if issued := issuer.issue(results[issuer.publishes(results)]):
        ahead = Ahead(issued)
        needs = np.column_stack([issued.results.given(_column(span)) for span in ahead.spans])
        reached = ahead.in_total(ahead.distribution.quantiles(_LEVELS)) >= needs
        spans = {"fiscal_year": ahead.years, "_quarter": ahead.quarters}
        yield issued.results.rows(~np.isnan(needs), spans | {"_chance": reached.mean(axis=0)})


def _column(span: Span) -> str:
    return f"_need_{span.fiscal_year}_{span.fiscal_quarter or 0}"
