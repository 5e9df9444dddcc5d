"""The chance that a fiscal total reaches its budget, from the distribution behind its bounds."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from combocast.planning.fiscal import Span, fiscal_spans
from combocast.runtime import Frame
from combocast.tables.layout import Layout
from combocast.tables.table import NUMBER, TEXT, WHOLE
from combocast.workflows.job import Job
from combocast.workflows.stages.batches import Block
from combocast.workflows.stages.fiscal_totals import Ahead
from combocast.workflows.stages.hierarchy import Structure
from combocast.workflows.stages.issuing import Issuer
from combocast.workflows.stages.rows import ComboResult, derive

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
    return derive(job, partial(_chances, layout, issuer), _CHANCES, "true", issuer.outcomes, given)


def _chances(layout: Layout, issuer: Issuer, result: ComboResult) -> Iterator[Block]:
    if not (issued := issuer.issue(result.combo, result.outcome)):
        return
    ahead = Ahead.of(layout, issued)
    outcomes = ahead.in_total(ahead.distribution.quantiles(_LEVELS))
    for span, possible in zip(ahead.spans, outcomes.T, strict=True):
        if (need := result.given.get(_column(span))) is not None and not np.isnan(need):
            yield {
                "fiscal_year": span.fiscal_year,
                "_quarter": span.fiscal_quarter or 0,
                "_chance": float(np.mean(possible >= need)),
            }


def _column(span: Span) -> str:
    return f"_need_{span.fiscal_year}_{span.fiscal_quarter or 0}"
