"""A row per combo or total and step, from which every amount in a report is summed.

Amounts that are compared come in pairs, of which both are null or neither is. Their sums are
then like for like at every level:

    last_year and compared   the actual a year before a step, and the step's forecast or actual
    previous and revised     the previous version's forecast, and today's forecast or actual
    held_out and tested      the holdout's forecast, and its actual
"""

from combocast.models.defaults import BENCHMARK
from combocast.planning.totals import GAP
from combocast.report.version import ReportedVersion
from combocast.runtime import Frame
from combocast.statements.gaps import actuals_to_total
from combocast.tables.intervals import BOUNDS
from combocast.tables.results import FORECASTS

_MOST_KEPT = 500_000  # rows, which take about 100 MB
_ISSUED = ("previous", "revised")  # a combo with no forecast now may still have met its last one
_AMOUNTS = (
    *("actual", "forecast", "overridden", "backtest", "year_ago", "last_year", "compared"),
    *(*_ISSUED, "held_out", "held_out_naive", "tested"),
)


def points_of(version: ReportedVersion) -> Frame:
    """Both the figures and the charts need them, so they are kept where they are few."""
    is_few = version.run.combos * len(version.timeline.steps) <= _MOST_KEPT
    leaves = version.sql(
        "SELECT * FROM {paired} LEFT JOIN {folds} USING (combo, step)",
        paired=paired_points(version, version.timeline.first_compared),
        folds=_backtest(version),
    )
    leaves = version.runtime.cached(leaves) if is_few else leaves
    amounts = ", ".join(f"nullif({name}, {GAP}) AS {name}" for name in _AMOUNTS)
    points = version.sql(
        f"""
        SELECT combo, {", ".join(version.keys)}, step, true AS is_leaf, {amounts},
            {", ".join(BOUNDS)}, 1 AS combos, CAST(skipped AS INT) AS skipped FROM {{leaves}}
        """,
        leaves=leaves,
    )
    if len(version.levels) == 1:
        return points
    query = "SELECT * FROM {points} UNION ALL SELECT * FROM {totals}"
    return version.sql(query, points=points, totals=_total_points(version, leaves))


def _total_points(version: ReportedVersion, leaves: Frame) -> Frame:
    """A total sums the combos that have a forecast. It has bounds only if there is just one."""
    sums = ", ".join(
        f"nullif(sum(CASE WHEN {name in _ISSUED} OR NOT skipped THEN {name} END), {GAP}) AS {name}"
        for name in _AMOUNTS
    )
    bounds = ", ".join(f"CASE WHEN count({x}) = 1 THEN min({x}) END AS {x}" for x in BOUNDS)
    keys, levels = ", ".join(version.keys), version.levels[:-1]
    points = version.sql(
        f"""
        SELECT {version.node_name} AS combo, {keys}, step, false AS is_leaf, {sums}, {bounds},
            count(*) AS combos, count(*) FILTER (WHERE skipped) AS skipped
        FROM {{parts}} GROUP BY {keys}, step
        """,
        parts=version.under(levels, leaves, ["step", "skipped", *_AMOUNTS, *BOUNDS]),
    )
    if not version.layout.measures.has_rates:
        return points
    kept = version.sql("SELECT * FROM {leaves} WHERE NOT skipped", leaves=leaves)
    totals = version.totaller.totals(kept, _AMOUNTS, levels, ["step"])
    points = version.totaller.merged(points, totals, _AMOUNTS, ["step"])
    return version.sql("SELECT * FROM {points} WHERE combo IS NOT NULL", points=points)


def paired_points(version: ReportedVersion, first_step: int) -> Frame:
    """Those of the combos alone, without their backtests."""
    timeline, comparable = version.timeline, version.comparable
    nothing = FORECASTS.schema(version.layout).empty_table()
    now, before = f"coalesce(forecast, nullif(actual, {GAP}))", f"nullif(year_ago, {GAP})"
    return version.sql(
        f"""
        WITH spine AS (
            SELECT combo, {version.renamed_keys}, _issued IS NULL AS skipped, step
            FROM {{best_runs}}
                LEFT JOIN (SELECT DISTINCT combo, 1 AS _issued FROM {{forecasts}}) AS forecast
                    USING (combo)
                CROSS JOIN (SELECT DISTINCT step FROM {{days}}) AS steps
            WHERE step >= {first_step}
        ), actuals AS (SELECT * FROM {{actuals}}
        ), ahead AS (
            SELECT combo, horizon AS step, forecast - model_forecast AS overridden,
                forecast, {", ".join(BOUNDS)}
            FROM {{forecasts}}
        ), year_ago AS (
            SELECT combo, step + {timeline.frequency.year_lag} AS step, actual AS year_ago
            FROM actuals
        ), earlier AS (
            SELECT combo, step, forecast AS earlier FROM {{earlier}} JOIN {{days}} USING (`date`)
        )
        SELECT *,
            CASE WHEN {now} IS NOT NULL THEN {before} END AS last_year,
            CASE WHEN {before} IS NOT NULL THEN {now} END AS compared,
            CASE WHEN {now} IS NOT NULL THEN earlier END AS previous,
            CASE WHEN earlier IS NOT NULL THEN {now} END AS revised
        FROM spine
            LEFT JOIN actuals USING (combo, step) LEFT JOIN ahead USING (combo, step)
            LEFT JOIN year_ago USING (combo, step) LEFT JOIN earlier USING (combo, step)
        """,
        days=version.days,
        actuals=actuals_of(version),
        earlier=version.forecasts_of(comparable) if comparable else nothing,
    )


def actuals_of(version: ReportedVersion) -> Frame:
    """`combo`, `step` and `actual`, which may be a `GAP`."""
    given = """
        SELECT combo, days.step, given.target AS actual
        FROM {marked} AS given JOIN {days} AS days ON given.`date` = days.`date`
        WHERE days.step <= 0
    """
    with_zeros = f"""
        WITH starts AS (
            SELECT combo, min(`date`) AS first_day FROM {{input_data}}
            WHERE target IS NOT NULL GROUP BY combo
        ), steps AS (SELECT step, max(`date`) AS last_day FROM {{days}} GROUP BY step)
        SELECT starts.combo, steps.step,
            CASE WHEN found.combo IS NULL THEN 0 ELSE found.actual END AS actual
        FROM starts JOIN steps ON steps.last_day >= starts.first_day AND steps.step <= 0
            LEFT JOIN ({given}) AS found ON found.combo = starts.combo AND found.step = steps.step
    """
    query = with_zeros if version.settings["absent_rows"] == "zero" else given
    return version.sql(query, days=version.days, marked=actuals_to_total(version))


def _backtest(version: ReportedVersion) -> Frame:
    """One forecast per step: the earliest that was made unseen, or else the last fold's."""
    return version.sql(
        f"""
        WITH folds AS (
            SELECT * FROM {{backtests}} WHERE is_best OR candidate = '{BENCHMARK.name}'
        ), shown AS (
            SELECT *, min(origin) OVER (PARTITION BY combo, `date`) AS earliest FROM folds
            JOIN (SELECT combo, max(origin) AS newest FROM folds GROUP BY combo) AS ends
                USING (combo) WHERE is_holdout OR origin = newest
        )
        SELECT combo, step, min(forecast) FILTER (WHERE is_best) AS backtest,
            min(forecast) FILTER (WHERE is_holdout AND is_best) AS held_out,
            min(forecast) FILTER (WHERE is_holdout AND NOT is_best) AS held_out_naive,
            min(actual) FILTER (WHERE is_holdout) AS tested
        FROM shown JOIN {{days}} USING (`date`) WHERE origin = earliest GROUP BY combo, step
        """,
        days=version.days,
    )
