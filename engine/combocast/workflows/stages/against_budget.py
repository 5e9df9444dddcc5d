"""Set the budget beside each fiscal quarter and year of `forecast_totals`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import pandas as pd
import pyarrow as pa

from combocast.core.calendar import periods_of
from combocast.core.series import Keys
from combocast.hierarchy.levels import Level
from combocast.inputs import combo_name
from combocast.inputs.wording import some, warn
from combocast.planning.budgets import Figures, Tree, over
from combocast.planning.fiscal import Span, fiscal_spans
from combocast.project.version import column_list
from combocast.runtime import Frame
from combocast.settings import Settings
from combocast.tables.budget import BUDGET
from combocast.tables.hierarchy import AGAINST_BUDGET, FORECAST_TOTALS
from combocast.tables.layout import Layout
from combocast.tables.table import NUMBER, TEXT, WHOLE
from combocast.workflows.job import Job
from combocast.workflows.stages.batches import Block, map_dealt
from combocast.workflows.stages.hierarchy import Structure

_AMOUNTS = pa.schema({"combo": TEXT, "fiscal_year": WHOLE, "_quarter": WHOLE, "_budget": NUMBER})


def compare_with_budget(job: Job, structure: Structure) -> None:
    """`forecast_totals` and `budget` must hold this version's rows."""
    if not job.count(BUDGET):
        return
    names = FORECAST_TOTALS.schema(job.layout).names
    totals = job.sql(
        f"""
        SELECT {column_list(name for name in names if name not in AGAINST_BUDGET)},
            _budget AS budget_amount, total - _budget AS budget_variance
        FROM (SELECT *, coalesce(fiscal_quarter, 0) AS _quarter FROM {{forecast_totals}}) AS totals
        LEFT JOIN {{amounts}} USING (combo, fiscal_year, _quarter)
        """,
        amounts=_amounts(job, structure),
    )
    job.write(FORECAST_TOTALS, totals)
    _warn_of_gaps(job, structure)


def _amounts(job: Job, structure: Structure) -> Frame:
    """One worker has the budget's rows, and a row for each node and year with its first actual."""
    keys = structure.keys
    since = f"SELECT {keys}, min(`date`) AS _since FROM {{input_data}} WHERE target <> 0"
    leaves = job.sql(f"{since} GROUP BY {keys}")
    rows = job.sql(
        f"""
        SELECT {keys}, `date`, last_date, value, CAST(NULL AS BIGINT) AS fiscal_year,
            CAST(0 AS INT) AS batch
        FROM {{budget}}
        UNION ALL SELECT {keys}, _since, NULL, total, fiscal_year, 0
        FROM {{forecast_totals}} LEFT JOIN (
            SELECT {structure.node_name} AS combo, min(_since) AS _since
            FROM {{nodes}} GROUP BY {keys}
        ) AS begun USING (combo) WHERE period = 'year'
        """,
        nodes=structure.at_each_level(leaves, ["_since"]),
    )
    work = partial(_each_span, structure.levels, job.layout, job.settings)
    return map_dealt(job.runtime, rows, work, _AMOUNTS, 1)


def _each_span(
    levels: Sequence[Level], layout: Layout, settings: Settings, rows: pd.DataFrame
) -> Iterator[Block]:
    labels = rows[layout.stored_keys].astype(object)
    rows = rows.assign(
        node=list(map(tuple, labels.where(labels.notna(), None).to_numpy())),
        first=_periods(rows["date"], layout),
        last=_periods(rows["last_date"], layout),
    )[["node", "first", "last", "value", "fiscal_year"]]
    given, nodes = rows[rows["fiscal_year"].isna()], rows[rows["fiscal_year"].notna()]
    figures = _figures(given)
    is_sparse = settings.absent_rows == "zero"
    zeros = range(given["first"].min(), given["last"].max() + 1) if is_sparse else ()
    spans = list(
        fiscal_spans(layout.calendar, layout.end, settings.forecast_horizon, layout.fiscal)
    )
    for year in (one for one in spans if one.period == "year"):
        of_year = nodes[nodes["fiscal_year"] == year.fiscal_year]
        tree = Tree(of_year["node"].tolist(), levels)
        # Nobody could budget for a series that began this year, and nobody need for an empty one.
        excused = set(
            of_year["node"][(of_year["first"] >= year.periods[0]) | (of_year["value"] == 0)]
        )
        for span in (one for one in spans if one.fiscal_year == year.fiscal_year):
            own = {keys: over(one, _range(span), zeros) for keys, one in figures.items()}
            found = tree.rolled_up({k: v for k, v in own.items() if v is not None}, excused)
            yield {
                "combo": list(map(combo_name, found)),
                "fiscal_year": span.fiscal_year,
                "_quarter": span.fiscal_quarter or 0,
                "_budget": list(found.values()),
            }


def _periods(dates: pd.Series, layout: Layout) -> list[int]:
    """A blank is the first period of the horizon."""
    known = dates.dropna().unique().tolist()
    period_of = dict(zip(known, periods_of(known, layout.frequency).tolist(), strict=True))
    return [period_of.get(day, layout.end + 1) for day in dates.tolist()]


def _figures(rows: pd.DataFrame) -> dict[Keys, Figures]:
    figures: dict[Keys, dict[int, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
    for row in rows.itertuples():
        figures[row.node][row.first][row.last] = row.value
    return dict(figures)


def _range(span: Span) -> range:
    return range(span.periods[0], span.periods[-1] + 1)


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
