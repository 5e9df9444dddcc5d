"""The chance that a fiscal total reaches its budget, from the distribution behind its bounds."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from combocast.pipeline.batches import Block
from combocast.pipeline.job import Job
from combocast.pipeline.results.issuing import Issuer, reconciled_outcomes
from combocast.pipeline.rows import Results, derive_together
from combocast.pipeline.totals.ahead import Ahead, totalled_spans
from combocast.pipeline.totals.hierarchy import Structure
from combocast.runtime import Frame
from combocast.tables.table import NUMBER, TEXT, WHOLE

_CHANCES = pa.schema({"combo": TEXT, "_span": WHOLE, "_chance": NUMBER})
_LEVELS = tuple(((np.arange(200) + 0.5) / 200).tolist())
_ROUNDING = 1e-9  # of the budget, by which a total may fall short and still reach it


def budget_chances(job: Job, structure: Structure, issuer: Issuer, budgeted: Frame) -> Frame:
    """`budgeted` is like `forecast_totals`, with `_span` and `_budget`."""
    needs = (
        f"max(CASE WHEN _span = {span.code} THEN _need END) AS _need_{span.code}"
        for span in totalled_spans(job.layout.calendar, job.layout, job.settings.forecast_horizon)
    )
    given = job.sql(
        f"""
        SELECT combo, {", ".join(needs)} FROM (
            SELECT combo, _span, _budget - {_ROUNDING} * abs(_budget)
                - CASE _kind WHEN 'flow' THEN actual ELSE total END AS _need
            FROM {{given}} WHERE _budget IS NOT NULL
        ) AS needed GROUP BY combo
        """,
        given=structure.totaller.with_kinds(budgeted),
    )
    reconciled = [reconciled_outcomes(job)]
    return derive_together(job, partial(_chances, issuer), _CHANCES, given=reconciled, among=given)


def _chances(issuer: Issuer, results: Results) -> Iterator[Block]:
    if issued := issuer.issue(results[issuer.publishes(results)]):
        ahead = Ahead(issued)
        needs = np.column_stack([issued.results.given(f"_need_{code}") for code in ahead.codes])
        reached = ahead.in_total(ahead.distribution.quantiles(_LEVELS)) >= needs
        columns = {"_span": ahead.codes, "_chance": reached.mean(axis=0)}
        yield issued.results.rows(~np.isnan(needs), columns)
