"""How the forecasts that were issued have fared, and what each hand added to them."""

from collections.abc import Sequence

from combocast.core import tuning
from combocast.project.runs import Run
from combocast.project.version import Version, column_list
from combocast.report.selection import Selection
from combocast.report.version import ReportedVersion, Row, as_rows
from combocast.runtime import Frame
from combocast.scorecard.records import in_force
from combocast.tables.accuracy import FORECAST_ACCURACY, STATEMENT_ACCURACY
from combocast.tables.intervals import INTERVALS

MOST_SCORED = 20
_MOST_VANISHED = 8
_MOST_MISSES = 3
_UNAIDED = "abs(model_error) + coalesce(event_value_added, 0)"
# The values that each one touched, and their absolute error without it and with it.
_HANDS = {
    "models": ("naive_error IS NOT NULL", "abs(naive_error)", _UNAIDED),
    "events": ("event_amount <> 0", _UNAIDED, "abs(model_error)"),
    "llm": ("llm_value_added <> 0", "abs(model_error) + llm_value_added", "abs(model_error)"),
    "overrides": ("forecast <> model_forecast", "abs(model_error)", "abs(error)"),
}


def coverage_of(version: ReportedVersion) -> Row | None:
    """How often the intervals of earlier versions held the actuals that this one has seen."""
    if not version.earlier:
        return None
    flags = [one.within for one in INTERVALS]
    shares = ", ".join(f"avg(CAST({flag} AS INT)) AS {flag}" for flag in flags)
    query = f"SELECT count({flags[0]}) AS points, {shares} FROM {{scored}}"
    [coverage] = version.rows(query, scored=in_force(version, version.read_all(FORECAST_ACCURACY)))
    return coverage if coverage["points"] else None


def value_added(selection: Selection) -> dict[int, dict[str, list[float]]]:
    """By node and hand: how many values it touched, and their error without it and with it."""
    version = selection.version
    if not version.earlier:
        return {}
    amounts = {
        f"{hand}_{at}": f"CASE WHEN {touched} THEN {amount} END"
        for hand, (touched, *errors) in _HANDS.items()
        for at, amount in enumerate(["1e0", *errors])
    }
    scored = in_force(version, version.read_all(FORECAST_ACCURACY))
    query = f"SELECT {column_list(FORECAST_ACCURACY.columns)} FROM {{scored}}"  # without the keys
    sums = selection.sums(version.sql(query, scored=scored), [], amounts)
    return {
        place: {x: [row[f"{x}_{at}"] for at in range(3)] for x in _HANDS if row[f"{x}_0"]}
        for place, [row] in selection.by_place("SELECT * FROM {sums}", sums=sums).items()
    }


def statement_scores(version: Version, earlier: Sequence[Run], most: int) -> list[Row]:
    """The events and overrides that made most difference, worst first. `peers` counts all."""
    if not (earlier and version.runtime.exists(STATEMENT_ACCURACY.name)):
        return []
    found = version.query(
        f"""
        SELECT * FROM (
            SELECT *, count(*) OVER () AS peers FROM (
                SELECT statement, measure, min(kind) AS kind, max(node) AS node,
                    max(reason) AS reason, count(*) AS points, sum(added) AS added,
                    sum(value_added) AS gain, min(`date`) AS first_date, max(`date`) AS last_date
                FROM {{scored}} GROUP BY statement, measure
            ) AS pooled ORDER BY abs(gain) DESC, statement, measure LIMIT {most}
        ) AS largest ORDER BY gain, statement, measure
        """,
        scored=in_force(version, version.read_all(STATEMENT_ACCURACY)),
    )
    return as_rows(found)


def vanished_combos(version: ReportedVersion) -> list[Row]:
    """The largest that the compared version forecast and this one lacks. `peers` counts all."""
    if not version.comparable:
        return []
    return version.rows(
        f"""
        SELECT combo, forecast, count(*) OVER () AS peers FROM (
            SELECT combo, sum(forecast) AS forecast FROM {{earlier}} GROUP BY combo
        ) AS issued WHERE combo NOT IN (SELECT combo FROM {{best_runs}})
        ORDER BY abs(forecast) DESC, combo LIMIT {_MOST_VANISHED}
        """,
        earlier=version.forecasts_of(version.comparable),
    )


def largest_misses(version: ReportedVersion, pairs: Frame) -> list[Row]:
    """The single values that the compared version got most wrong."""
    if not version.comparable:
        return []
    return version.rows(
        f"""
        SELECT combo, step, actual, previous AS forecast FROM {{pairs}}
        WHERE step <= 0 AND abs(actual - previous) > {tuning.DUST} * abs(actual)
            AND combo IN (SELECT combo FROM {{best_runs}})
        ORDER BY abs(actual - previous) DESC, combo, step LIMIT {_MOST_MISSES}
        """,
        pairs=pairs,
    )
