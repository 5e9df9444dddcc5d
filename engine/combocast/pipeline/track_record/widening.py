"""Correct the intervals' width by how the issued ones fared: adaptive conformal inference."""

import numpy as np

from combocast.core import tuning
from combocast.pipeline.earlier import issued_as_renamed
from combocast.pipeline.job import Job
from combocast.pipeline.track_record.scoring import actuals_since
from combocast.project.runs import Run, all_runs
from combocast.tables.intervals import INTERVALS
from combocast.tables.results import FORECASTS

_WATCHED = INTERVALS[0]


def widening_of(job: Job) -> float:
    """What every spread is multiplied by. A search starts afresh, and an update takes one step."""
    if job.run.kind == "iterate":
        return 1.0
    (earlier,) = (run for run in all_runs(job.runtime) if run.agent_version == job.run.based_on)
    if not earlier.has_same_subject(job.run):
        return 1.0
    factor = earlier.widening
    if earlier.read_layout().end < job.layout.end:
        return next_widening(factor, *_misses(job, earlier))
    return factor


def next_widening(factor: float, misses: float, bounds: int) -> float:
    """The step is small, so that one shock moves little and only a habit moves much."""
    if not bounds:
        return factor
    excess = 2 * misses / bounds - (1 - _WATCHED.coverage)
    gain = min(tuning.WIDENING_GAIN * np.sqrt(bounds / 2), tuning.MOST_WIDENING_GAIN)
    step = np.clip(gain * excess, -tuning.MOST_WIDENING_STEP, tuning.MOST_WIDENING_STEP)
    return float(np.clip(factor * np.exp(step), *tuning.WIDENING_RANGE))


def _misses(job: Job, earlier: Run) -> tuple[float, int]:
    """Of the bounds that the new actuals could have passed, so none at zero or with no width.

    A count that lands on its bound is half a miss.
    """
    low, high = _WATCHED.low, _WATCHED.high
    sides_passed, bounds = job.query(
        f"""
        SELECT coalesce(sum(_below), 0) + coalesce(sum(_above), 0), count(_below) + count(_above)
        FROM (
            SELECT 1 + sign(nullif({low}, 0) - actual) AS _below,
                1 + sign(actual - nullif({high}, 0)) AS _above
            FROM {{issued}} JOIN {{actuals}} USING (combo, horizon)
            WHERE agent_version = {earlier.agent_version} AND {high} - {low} > 1e-9 * abs(actual)
        ) AS sides
        """,
        issued=issued_as_renamed(job, FORECASTS, [earlier]),
        actuals=actuals_since(job, [earlier]),
    ).iloc[0]
    return float(sides_passed) / 2, int(bounds)
