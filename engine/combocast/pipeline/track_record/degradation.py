"""Write `update_checks`: what became of each series, and whether its backtest has got worse."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from combocast.core.codec import decode
from combocast.core.outcome import Outcome
from combocast.pipeline.batches import Block
from combocast.pipeline.job import Job
from combocast.pipeline.results.fit_rows import Backtests
from combocast.pipeline.rows import BLEND, Results, derive_together
from combocast.project.runs import Run, earlier_runs
from combocast.runtime import Frame
from combocast.tables import errors
from combocast.tables.accuracy import UPDATE_CHECKS
from combocast.tables.results import BACKTESTS, BEST_RUNS
from combocast.tables.table import NUMBER, TEXT

_SCORES = pa.schema({"combo": TEXT, "backtest_wmape": NUMBER})
_ROUNDING = 1e-9


@dataclass(frozen=True)
class UpdateCounts:
    """Of the input's own combos."""

    actions: Counter[str]
    compared: int
    degraded: int
    is_degraded: bool  # the panel as a whole

    @classmethod
    def of(cls, job: Job) -> Self:
        counts = job.query(
            """
            SELECT action, count(*) AS combos, count(is_degraded) AS compared,
                count(CASE WHEN is_degraded THEN 1 END) AS degraded
            FROM {update_checks} GROUP BY action
            """
        )
        actions = Counter(dict(zip(counts["action"], counts["combos"].tolist(), strict=True)))
        compared, degraded = int(counts["compared"].sum()), int(counts["degraded"].sum())
        share = degraded / max(compared, 1)
        return cls(actions, compared, degraded, share > job.settings.max_degraded_share)

    @property
    def metrics(self) -> dict[str, float]:
        counts = {f"{one}_combos": self.actions[one] for one in ("new", "failed", "vanished")}
        share = {"degraded_share": self.degraded / self.compared} if self.compared else {}
        return {**counts, **share}


def check_refits(job: Job, previous: Job) -> UpdateCounts:
    if not job.count(UPDATE_CHECKS):
        job.write(UPDATE_CHECKS, _checked(job, previous))
    return UpdateCounts.of(job)


def first_failure(job: Job) -> str:
    combo, outcome = job.query(
        """
        SELECT combo, outcome FROM {_outcomes}
        WHERE combo IN (SELECT combo FROM {update_checks} WHERE action = 'failed')
        ORDER BY combo LIMIT 1
        """
    ).iloc[0]
    return f"{combo}: {decode(Outcome, outcome).reason}"


def _checked(job: Job, previous: Job) -> Frame:
    worse = f"CAST({1 + job.settings.degradation_threshold!r} AS DOUBLE)"
    # A series has ended if its rows reached the previous version's last period, but not ours.
    was, now = job.start_of(previous.layout.end), job.start_of(job.layout.end)
    has_ended = (
        f"{job.settings.absent_rows != 'zero'} AND max(`date`) >= {was} AND max(`date`) < {now}"
    )
    return job.sql(
        f"""
        SELECT combo,
            CASE WHEN action = 'refitted' AND status <> 'ok' THEN 'failed' ELSE action END
                AS action,
            restated_from, has_ended, backtest_wmape, baseline_wmape,
            backtest_wmape > baseline_wmape * {worse} + {_ROUNDING} AS is_degraded,
            false AS searched_again, plan, reason
        FROM (SELECT combo, {has_ended} AS has_ended FROM {{input_data}} GROUP BY combo) AS leaves
        JOIN (SELECT DISTINCT * FROM {{_plans}}) AS plans USING (combo)
        JOIN {{_outcomes}} USING (combo)
        LEFT JOIN {{scores}} USING (combo) LEFT JOIN {{baselines}} USING (combo)
        UNION ALL
        SELECT combo, 'vanished', NULL, false, NULL, NULL, NULL, false, 'none', 'It has no rows.'
        FROM (SELECT combo FROM {{earlier}} EXCEPT SELECT combo FROM {{input_data}}) AS gone
        """,
        scores=derive_together(job, _scores, _SCORES, "is_leaf"),
        baselines=_baselines(job),
        earlier=previous.read(BEST_RUNS),
    )


def _scores(results: Results) -> Iterator[Block]:
    wmape = Backtests(results).blend_wmape()
    yield results.rows(~np.isnan(wmape), {"backtest_wmape": wmape})


def _baselines(job: Job) -> Frame:
    """A backtest is left out once its actuals are corrected by enough to sway the test.

    Each series' own blend is compared, since that is what a new search could improve.
    """
    runs = [run for run in earlier_runs(job.runtime, job.run) if _is_a_baseline(run, job)]
    versions = [run.agent_version for run in runs[-job.settings.degradation_versions :]]
    sway = f"CAST({job.settings.degradation_threshold!r} AS DOUBLE)"
    return job.sql(
        f"""
        SELECT combo, avg(wmape) AS baseline_wmape FROM (
            SELECT combo, {errors.wmape()} AS wmape FROM {{tested}}
            LEFT JOIN (SELECT combo, `date`, target FROM {{input_data}}) AS now
                USING (combo, `date`)
            WHERE candidate = '{BLEND}'
                AND agent_version IN ({", ".join(map(str, versions or [0]))})
            GROUP BY combo, agent_version
            HAVING coalesce(sum(abs(target - actual)), 0) <= {sway} * {errors.missed()}
        ) AS scores GROUP BY combo
        """,
        tested=job.read_all(BACKTESTS),
    )


def _is_a_baseline(run: Run, job: Job) -> bool:
    """A reconciliation repeats the backtests before it, and a rerun must not judge itself."""
    return (
        run.is_complete
        and run.kind != "reconcile"
        and run.input_fingerprint != job.run.input_fingerprint
        and run.read_settings()["forecast_horizon"] == job.settings.forecast_horizon
        and run.has_same_subject(job.run)
    )
