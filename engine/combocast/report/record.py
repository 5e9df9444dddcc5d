"""How the forecasts that were issued have fared, and what each hand added to them."""

from combocast.core import tuning
from combocast.report.selection import Selection
from combocast.report.version import ReportedVersion, Row
from combocast.runtime import Frame
from combocast.tables.accuracy import FORECAST_ACCURACY
from combocast.tables.intervals import INTERVALS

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
    [coverage] = version.rows(query, scored=_scored(version))
    return coverage if coverage["points"] else None


def value_added(selection: Selection) -> dict[int, dict[str, list[float]]]:
    """By node and hand: how many values it touched, and their error without it and with it."""
    if not selection.version.earlier:
        return {}
    sums = ", ".join(
        f"{total} FILTER (WHERE {touched}) AS {hand}_{at}"
        for hand, (touched, *errors) in _HANDS.items()
        for at, total in enumerate(["count(*)", *(f"sum({error})" for error in errors)])
    )
    query = f"SELECT place, {sums} FROM {{scored}} JOIN {{members}} USING (combo) GROUP BY place"
    return {
        place: {x: [row[f"{x}_{at}"] for at in range(3)] for x in _HANDS if row[f"{x}_0"]}
        for place, [row] in selection.by_place(query, scored=_scored(selection.version)).items()
    }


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


def largest_misses(version: ReportedVersion, points: Frame) -> list[Row]:
    """The single values that the compared version got most wrong."""
    if not version.comparable:
        return []
    return version.rows(
        f"""
        SELECT combo, step, actual, previous AS forecast FROM {{points}}
        WHERE step <= 0 AND abs(actual - previous) > {tuning.DUST} * abs(actual)
            AND combo IN (SELECT combo FROM {{best_runs}})
        ORDER BY abs(actual - previous) DESC, combo, step LIMIT {_MOST_MISSES}
        """,
        points=points,
    )


def _scored(version: ReportedVersion) -> Frame:
    issued = ", ".join(str(run.agent_version) for run in version.earlier)
    return version.sql(
        f"""
        SELECT * FROM {{stored}} WHERE NOT is_superseded AND agent_version IN ({issued})
            AND `date` < {version.start_of(version.layout.end + 1)}
        """,
        stored=version.read_all(FORECAST_ACCURACY),
    )
