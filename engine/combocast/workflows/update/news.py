"""What an update tells its user: what changed, what got worse and what came as a surprise."""

import logging
from collections.abc import Mapping

import pandas as pd
from scipy.stats import binom

from combocast.inputs.wording import counted
from combocast.runtime import Frame
from combocast.tables.accuracy import FORECAST_ACCURACY, UPDATE_CHECKS
from combocast.tables.results import FORECASTS
from combocast.workflows.job import Job
from combocast.workflows.update.checks import Checks

_NAMED = 10
_RANKED = 3
_GROUPS = {
    "New": "action = 'new'",
    "Ended": "has_ended",
    "Vanished": "action = 'vanished'",
    "Failed": "action = 'failed'",
    "Restated": "restated_from IS NOT NULL",
}
# Intervals are never exact, so a shock must be unlikely even for ones that hold only 90%.
_TOLERATED_MISSES = 0.1
_CHANCE = 0.01

_log = logging.getLogger("combocast")


def news_lines(job: Job, previous: Job, checks: Checks, issued: Mapping[str, float]) -> list[str]:
    """The summary's lines. Those that call for action are logged as warnings too."""
    texts = {
        "Updated": f"{counted(checks.actions['refitted'], 'stored choice')} refitted, from "
        f"version {previous.version} to history that ends on {job.layout.hist_end_date}",
        **{label: _named(job, where) for label, where in _GROUPS.items()},
        "Degraded": _degradation(job, checks),
        "Outside 95%": _surprises(job, previous),
        "As issued": _track_record(issued),
        "Moved most": _movers(job, previous),
    }
    return [f"{label + ':':<16}{text}" for label, text in texts.items() if text]


def _named(job: Job, where: str) -> str:
    query = f"SELECT combo FROM {{checks}} WHERE {where}"
    first = _first(job, job.runtime.sql(query, checks=job.read(UPDATE_CHECKS)), "combo", _NAMED)
    if first.empty:
        return ""
    more = int(first["total"].iloc[0]) - len(first)
    return "; ".join(first["combo"]) + (f" and {more:,} more (see update_checks)" if more else "")


def _degradation(job: Job, checks: Checks) -> str:
    if not checks.compared:
        return ""
    text = (
        f"{checks.degraded:,} of {counted(checks.compared, 'combo')} "
        f"({checks.degraded / checks.compared:.0%}) have a backtest over "
        f"{job.settings.degradation_threshold:.0%} worse than in recent versions"
    )
    if not checks.is_degraded:
        return text
    if job.settings.allow_iterate_forecast:
        return f"{text}, so the agent searched again"
    _log.warning(
        "Accuracy has degraded: %s. Run `combocast iterate`, or set allow_iterate_forecast.", text
    )
    return f"{text}; a new search is advised"


def _surprises(job: Job, previous: Job) -> str:
    scores = job.read(FORECAST_ACCURACY, previous.version)
    misses = job.runtime.sql("SELECT * FROM {scores} WHERE NOT within_95", scores=scores)
    worst = _first(job, misses, "abs(error) DESC, combo, `date`", _RANKED)
    if worst.empty:
        return ""
    outside, arrived = int(worst["total"].iloc[0]), job.count(FORECAST_ACCURACY, previous.version)
    examples = "; ".join(
        f"{row.combo} was {_amount(row.actual)} on {row.date}, forecast {_amount(row.forecast)}"
        for row in worst.itertuples()
    )
    count = f"{outside:,} of {counted(arrived, 'new actual')}"
    if binom.sf(outside - 1, arrived, _TOLERATED_MISSES) >= _CHANCE:
        return f"{count}: {examples}"
    _log.warning(
        "%s fell outside the issued 95%% interval, too many for chance. Look for a shock or a "
        "fault in the data; forecast_accuracy lists them.",
        count,
    )
    return f"{count}, too many for chance: {examples}"


def _track_record(issued: Mapping[str, float]) -> str:
    wordings = {
        "issued_wmape": "WMAPE {:.1%}",
        "issued_bias": "bias {:+.1%}",
        "issued_value_added": "value added over seasonal naive {:+.0%}",
        "issued_coverage_80": "the 80% interval held {:.0%}",
    }
    parts = [wording.format(issued[name]) for name, wording in wordings.items() if name in issued]
    if issued.get("issued_model_wmape") != issued.get("issued_wmape"):
        parts[0] += f" ({issued['issued_model_wmape']:.1%} without overrides)"
    points = counted(int(issued["issued_points"]), "forecast")
    return f"{', '.join(parts)} ({points} scored)" if parts else ""


def _movers(job: Job, previous: Job) -> str:
    """By the total over the dates that both versions forecast."""
    totals = job.runtime.sql(
        """
        SELECT now.combo, sum(earlier.forecast) AS was, sum(now.forecast - earlier.forecast) AS move
        FROM {now} AS now JOIN {earlier} AS earlier
        ON now.combo = earlier.combo AND now.`date` = earlier.`date`
        GROUP BY now.combo
        HAVING abs(sum(now.forecast - earlier.forecast)) > 1e-9 * abs(sum(earlier.forecast))
        """,
        now=job.read(FORECASTS),
        earlier=previous.read(FORECASTS),
    )
    return "; ".join(
        f"{row.combo} {_amount(row.move, '+')}"
        + (f" ({row.move / abs(row.was):+.1%})" if row.was else "")
        for row in _first(job, totals, "abs(move) DESC, combo", _RANKED).itertuples()
    )


def _first(job: Job, rows: Frame, order: str, limit: int) -> pd.DataFrame:
    """`total` says how many rows there are in all."""
    query = f"""
        SELECT * FROM (SELECT * FROM {{given}} ORDER BY {order} LIMIT {limit}) AS shown
        CROSS JOIN (SELECT count(*) AS total FROM {{given}}) AS counted ORDER BY {order}
    """
    return job.runtime.collect(job.runtime.sql(query, given=rows))


def _amount(value: float, sign: str = "") -> str:
    return f"{value:{sign},.0f}" if abs(value) >= 100 else f"{value:{sign}.3g}"
