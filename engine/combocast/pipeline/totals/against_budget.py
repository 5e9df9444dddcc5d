"""Set the budget beside each fiscal span of `forecast_totals`."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import pairwise

import pandas as pd
import pyarrow as pa

from combocast.core.calendar import periods_of
from combocast.core.series import Keys
from combocast.hierarchy.levels import Level
from combocast.inputs.wording import some, warn
from combocast.pipeline.batches import Block
from combocast.pipeline.job import Job
from combocast.pipeline.results.issuing import Issuer
from combocast.pipeline.totals.ahead import totalled_spans
from combocast.pipeline.totals.budget_chance import budget_chances
from combocast.pipeline.totals.hierarchy import Structure
from combocast.planning.budgets import Part, covering, in_slots, rolled_up
from combocast.planning.fiscal import MONTH_CODE, Slots
from combocast.planning.measures import Kind
from combocast.planning.totals import Totaller
from combocast.project.version import column_list
from combocast.runtime import Frame
from combocast.settings import Settings
from combocast.tables.budget import BUDGET
from combocast.tables.hierarchy import AGAINST_BUDGET, FORECAST_TOTALS
from combocast.tables.layout import Layout
from combocast.tables.table import NUMBER, TEXT, WHOLE

_SPAN = ["_span"]
_PARTS = {"_span": WHOLE, "_last": WHOLE, "_part": TEXT, "_budget": NUMBER, "_times": WHOLE}


def compare_with_budget(job: Job, structure: Structure, issuer: Issuer) -> None:
    """`forecast_totals` and `budget` must hold this version's rows."""
    if not job.count(BUDGET):
        return
    names = FORECAST_TOTALS.schema(job.layout).names
    budgeted = job.sql(
        f"""
        SELECT * FROM (SELECT *, {MONTH_CODE} AS _span FROM {{forecast_totals}}) AS totals
        LEFT JOIN {{amounts}} USING (combo, _span)
        """,
        amounts=budget_amounts(job, structure),
    )
    totals = job.sql(
        f"""
        SELECT {column_list(name for name in names if name not in AGAINST_BUDGET)},
            _budget AS budget_amount, total - _budget AS budget_variance, _chance AS budget_chance
        FROM {{budgeted}} LEFT JOIN {{chances}} USING (combo, _span)
        """,
        budgeted=budgeted,
        chances=budget_chances(job, structure, issuer, budgeted),
    )
    job.write(FORECAST_TOTALS, totals)
    _warn_of_gaps(job, structure)


def budget_amounts(job: Job, structure: Structure, to_date: bool = False) -> Frame:
    """Each node's parts, totalled as suits its measure. A formula fills in where it has none.

    With `to_date`, each fiscal span stops at the end of history.
    """
    keys, measures = job.layout.stored_labels, job.layout.measures
    by_part = Totaller(job.runtime, measures, [*keys, "_part"])
    whole = tuple(range(len(keys)))
    parts = _parts(job, structure, to_date)
    amounts = by_part.totals(parts, ["_budget"], [whole], _SPAN, "_last", share="_times")
    if measures.formulas:
        worked = by_part.worked_out(amounts, ["_budget"], _SPAN, keep=True)
        amounts = by_part.merged(amounts, worked, ["_budget"], _SPAN)
    query = f"SELECT {structure.node_name} AS combo, _span, _budget FROM {{given}}"
    return job.sql(query, given=amounts)


def _parts(job: Job, structure: Structure, to_date: bool) -> Frame:
    """One worker has the budget's rows, and a row for each node and year with its first actual."""
    keys = structure.keys
    since = f"SELECT {keys}, min(`date`) AS _since FROM {{input_data}} WHERE target <> 0"
    leaves = job.sql(f"{since} GROUP BY {keys}")
    rows = job.sql(
        f"""
        SELECT {keys}, `date`, last_date, value, CAST(NULL AS BIGINT) AS fiscal_year FROM {{budget}}
        UNION ALL SELECT {keys}, _since, NULL, coalesce(total, actual, 0), fiscal_year
        FROM {{forecast_totals}} LEFT JOIN (SELECT combo, _since FROM {{nodes}}) AS begun
        USING (combo) WHERE period = 'year'
        """,
        nodes=structure.rolled_up(leaves, {"_since": "min(_since)"}),
    )
    work = partial(_each_span, structure.levels, job.layout, job.settings, to_date)
    schema = pa.schema(dict.fromkeys(job.layout.stored_labels, TEXT) | _PARTS)
    return job.map_at_once(rows, work, schema)


def _each_span(
    levels: Sequence[Level], layout: Layout, settings: Settings, to_date: bool, rows: pd.DataFrame
) -> Iterator[Block]:
    labels = rows[layout.stored_labels].to_numpy(object, na_value=None)
    first, last = (_periods(rows[edge], layout) for edge in ("date", "last_date"))
    parts = list(map(Part, map(tuple, labels), first, last, rows["value"]))
    given, outlooks = defaultdict[Keys, list[Part]](list), defaultdict[int, list[Part]](list)
    slots = Slots(layout.calendar, layout.fiscal)
    for part, year in zip(parts, rows["fiscal_year"], strict=True):
        if pd.isna(year):
            given[part.keys].append(part)
        else:
            outlooks[int(year)].append(part)
    zeros = _zeros(given.values(), settings)
    for keys, lines in given.items():
        given[keys] = list(in_slots(lines, layout.measures.of(keys).kind, slots, zeros))
    zeros = _zeros(given.values(), settings)  # now in slots
    spans = totalled_spans(layout.calendar, layout, settings.forecast_horizon)
    starts = {span.fiscal_year: span.periods[0] for span in spans if span.period == "year"}
    ahead, has_rates = slots.of(layout.end, layout.end).stop, layout.measures.has_rates
    edges = sorted({at for lines in given.values() for x in lines for at in (x.first, x.last + 1)})
    for span in spans:
        stop = min(span.slots[-1] + 1, ahead) if to_date else span.slots[-1] + 1
        nodes, periods = outlooks[span.fiscal_year], range(span.slots[0], stop)
        # Nobody could budget for a series that began this year, and nobody need for an empty one.
        excused = {x.keys for x in nodes if x.first >= starts[span.fiscal_year] or x.value == 0}
        own = {
            keys: covering(lines, layout.measures.of(keys).kind, periods, zeros)
            for keys, lines in given.items()
        }
        for keys, found in rolled_up(own, [node.keys for node in nodes], levels, excused).items():
            if has_rates:
                found = list(_by_slot(found, layout.measures.of(keys).kind, edges))
            yield {
                **dict(zip(layout.stored_labels, keys, strict=True)),
                "_span": span.code,
                # The same for each measure of one thing, so that a rate finds its weight.
                "_part": [repr((layout.measures.sibling(x.keys, ""), x.first)) for x in found],
                "_last": [x.last for x in found],
                "_budget": [x.value for x in found],
                "_times": [1 + (x.last - x.first) * has_rates for x in found],
            }


def _by_slot(parts: Iterable[Part], kind: Kind, edges: list[int]) -> Iterator[Part]:
    """One slot's value, between each two edges, so that a rate meets its weight."""
    for keys, first, last, value in parts:
        within = edges[bisect_right(edges, first) : bisect_right(edges, last)]
        each = value / (last + 1 - first) if kind == "flow" else value
        yield from (Part(keys, at, to - 1, each) for at, to in pairwise([first, *within, last + 1]))


def _periods(dates: pd.Series, layout: Layout) -> list[int]:
    """A blank is the first period of the horizon."""
    known = dates.dropna().unique().tolist()
    period_of = dict(zip(known, periods_of(known, layout.frequency).tolist(), strict=True))
    return [period_of.get(day, layout.end + 1) for day in dates.tolist()]


def _zeros(parts: Iterable[list[Part]], settings: Settings) -> range:
    """Where no figure means zero."""
    if settings.absent_rows != "zero":
        return range(0)
    ends = [end for lines in parts for line in lines for end in (line.first, line.last)]
    return range(min(ends), max(ends) + 1)


def _warn_of_gaps(job: Job, structure: Structure) -> None:
    """About the year in hand, since a budget seldom reaches the next."""
    gaps = job.query(
        """
        WITH this_year AS (
            SELECT * FROM {forecast_totals}
            WHERE period = 'year' AND fiscal_year = (SELECT min(fiscal_year) FROM {forecast_totals})
        )
        SELECT combo, fiscal_year, is_complete, count(*) OVER () AS lacking,
            (SELECT count(budget_amount) FROM this_year WHERE level = 'Total') AS totalled
        FROM this_year WHERE budget_amount IS NULL AND is_leaf AND total <> 0
        ORDER BY abs(total) DESC, combo LIMIT 3
        """
    )
    if len(gaps) and not gaps["totalled"][0]:
        gap = gaps.iloc[0]
        warn(
            f"The budget does not cover FY{gap['fiscal_year']} for "
            f"{some(gaps['combo'], int(gap['lacking']))}"
            + ", so the grand total has none" * structure.has_totals
            + ". Write 0 for each period in which nothing is planned."
            + " A whole year's figure needs a forecast_horizon that reaches its end."
            * (not gap["is_complete"])
        )
