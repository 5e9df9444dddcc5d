"""What became of each series, and whether its backtest has got worse."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import pyarrow as pa

from combocast.core.calendar import Calendar
from combocast.core.codec import decode
from combocast.core.outcome import Outcome
from combocast.project.runs import Run, complete_runs
from combocast.runtime import Frame
from combocast.tables.accuracy import CARRIED, REFITS, UPDATE_CHECKS
from combocast.tables.results import BACKTESTS, BEST_RUNS, INPUT_DATA
from combocast.tables.table import NUMBER, TEXT
from combocast.workflows import rows
from combocast.workflows.batches import Block
from combocast.workflows.job import Job
from combocast.workflows.results import Result, derive

_POINTS = pa.schema([("combo", TEXT), ("actual", NUMBER), ("forecast", NUMBER)])
_WMAPE = "sum(abs(forecast - actual)) / nullif(sum(abs(actual)), 0)"
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Checks:
    """Counts of the input's own combos."""

    actions: Counter[str]
    compared: int
    degraded: int
    is_degraded: bool  # the panel as a whole

    @property
    def metrics(self) -> dict[str, float]:
        counts = {f"{one}_combos": self.actions[one] for one in ("new", "failed", "vanished")}
        share = {"degraded_share": self.degraded / self.compared} if self.compared else {}
        return {**counts, **share}


def check_refits(job: Job, previous: Job) -> Checks:
    if not job.count(UPDATE_CHECKS):
        job.write(UPDATE_CHECKS, _checked(job, previous))
    query = """
        SELECT action, count(*) AS combos, count(is_degraded) AS compared,
            count(CASE WHEN is_degraded THEN 1 END) AS degraded
        FROM {checks} GROUP BY action
    """
    counts = job.runtime.collect(job.runtime.sql(query, checks=job.read(UPDATE_CHECKS)))
    actions = Counter(dict(zip(counts["action"], counts["combos"].tolist(), strict=True)))
    compared, degraded = int(counts["compared"].sum()), int(counts["degraded"].sum())
    share = degraded / max(compared, 1)
    return Checks(actions, compared, degraded, share > job.settings.max_degraded_share)


def mark_searched(job: Job) -> None:
    kept = ", ".join(name for name in UPDATE_CHECKS.columns if name != "searched_again")
    query = f"SELECT {kept}, action <> 'vanished' AS searched_again FROM {{checks}}"
    job.write(UPDATE_CHECKS, job.runtime.sql(query, checks=job.read(UPDATE_CHECKS)))


def first_failure(job: Job) -> str:
    query = """
        SELECT combo, outcome FROM {refits}
        WHERE combo IN (SELECT combo FROM {checks} WHERE action = 'failed') ORDER BY combo LIMIT 1
    """
    found = job.runtime.sql(query, refits=job.read(REFITS), checks=job.read(UPDATE_CHECKS))
    combo, outcome = job.runtime.collect(found).iloc[0]
    return f"{combo}: {decode(Outcome, outcome).reason}"


def _checked(job: Job, previous: Job) -> Frame:
    worse = f"CAST({1 + job.settings.degradation_threshold!r} AS DOUBLE)"
    return job.runtime.sql(
        f"""
        SELECT combo,
            CASE WHEN action = 'refitted' AND status <> 'ok' THEN 'failed' ELSE action END
                AS action,
            restated_from, has_ended, backtest_wmape, baseline_wmape,
            backtest_wmape > baseline_wmape * {worse} + {_ROUNDING} AS is_degraded,
            false AS searched_again
        FROM {{leaves}} JOIN {{carried}} USING (combo) JOIN {{refits}} USING (combo)
        LEFT JOIN {{scores}} USING (combo) LEFT JOIN {{baselines}} USING (combo)
        UNION ALL
        SELECT combo, 'vanished', NULL, false, NULL, NULL, NULL, false
        FROM (SELECT combo FROM {{earlier}} EXCEPT SELECT combo FROM {{leaves}}) AS gone
        """,
        leaves=_leaves(job, previous),
        carried=job.read(CARRIED),
        refits=job.read(REFITS),
        scores=_scores(job),
        baselines=_baselines(job),
        earlier=previous.read(BEST_RUNS),
    )


def _leaves(job: Job, previous: Job) -> Frame:
    """A series has ended if its rows reached the previous version's last period, but not ours."""
    was, now = Calendar(job.layout.date_type).dates([previous.layout.end, job.layout.end])
    may_end = job.settings.absent_rows != "zero"
    return job.runtime.sql(
        f"""
        SELECT combo,
            {may_end} AND max(`date`) >= DATE '{was}' AND max(`date`) < DATE '{now}' AS has_ended
        FROM {{given}} GROUP BY combo
        """,
        given=job.read(INPUT_DATA),
    )


def _scores(job: Job) -> Frame:
    points = derive(job, _blend_points, _POINTS, "is_leaf", outcomes=REFITS)
    query = f"SELECT combo, {_WMAPE} AS backtest_wmape FROM {{points}} GROUP BY combo"
    return job.runtime.sql(query, points=points)


def _blend_points(result: Result) -> Iterator[Block]:
    return rows.backtests(replace(result, outcome=replace(result.outcome, trials=())))


def _baselines(job: Job) -> Frame:
    runs = [run for run in complete_runs(job.runtime) if _is_a_baseline(run, job)]
    versions = [run.agent_version for run in runs[-job.settings.degradation_versions :]]
    return job.runtime.sql(
        f"""
        SELECT combo, avg(wmape) AS baseline_wmape FROM (
            SELECT combo, {_WMAPE} AS wmape FROM {{backtests}}
            WHERE is_best AND agent_version IN ({", ".join(map(str, versions or [0]))})
            GROUP BY combo, agent_version
        ) AS scores GROUP BY combo
        """,
        backtests=job.runtime.read(BACKTESTS.name),
    )


def _is_a_baseline(run: Run, job: Job) -> bool:
    """A reconciliation repeats the backtests before it, and a rerun must not judge itself."""
    layout = run.read_layout()
    return (
        run.kind != "reconcile"
        and run.input_fingerprint != job.run.input_fingerprint
        and run.read_settings()["forecast_horizon"] == job.settings.forecast_horizon
        and (layout.date_type, layout.keys) == (job.layout.date_type, job.layout.keys)
    )
