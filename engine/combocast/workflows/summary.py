"""What a job tells its user when it ends."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from combocast.inputs.wording import counted
from combocast.project.runs import Run
from combocast.settings import Settings
from combocast.tables.results import BEST_RUNS
from combocast.workflows.hierarchy import summary_lines
from combocast.workflows.job import Job

_SHOWN = 3


@dataclass(frozen=True, repr=False)
class Summary:
    """Print it. The figures in it are in the `runs` and `best_runs` tables."""

    agent_version: int
    text: str

    def __repr__(self) -> str:
        return self.text


def summarise(job: Job, run: Run, more: Sequence[str] = ()) -> Summary:
    counts = _query(
        job,
        """
        SELECT status, planner, committed, count(*) AS combos, min(reason) AS reason,
            count(holdout_wmape) AS held_out
        FROM {best} GROUP BY status, planner, committed
        """,
    )
    lines = [
        f"Version {run.agent_version} of {job.settings.project_name} is complete.",
        _line("Combos", _statuses(counts)),
        _line("Accuracy", _accuracy(run, int(counts["held_out"].sum()))),
        _line("Least accurate", _worst(job)),
        _line("Planner", _planner(job, run, counts)),
        *(
            _line(status.capitalize(), _example(counts, status))
            for status in ("fallback", "skipped")
        ),
        *summary_lines(job),
        *more,
        _line("Results", _where(job.settings)),
    ]
    return Summary(run.agent_version, "\n".join(filter(None, lines)))


def nothing_to_do(job: Job) -> Summary:
    return summarise(job, job.run, ["Nothing has changed since it was made, so nothing was run."])


def _where(settings: Settings) -> str:
    prefix = f"{settings.project_name}__" if settings.is_in_catalog else ""
    place = settings.path if settings.is_in_catalog else settings.project_root
    return f"{place} (start with {prefix}current_forecast)"


def _line(label: str, text: str) -> str:
    return f"{label + ':':<16}{text}" if text else ""


def _query(job: Job, query: str) -> pd.DataFrame:
    return job.runtime.collect(job.runtime.sql(query, best=job.read(BEST_RUNS)))


def _statuses(counts: pd.DataFrame) -> str:
    by_status = counts.groupby("status")["combos"].sum()
    return ", ".join(f"{by_status.get(one, 0):,} {one}" for one in ("ok", "fallback", "skipped"))


def _accuracy(run: Run, held_out: int) -> str:
    if run.holdout_wmape is not None:
        against = _against(run.holdout_wmape, run.holdout_naive_wmape)
        return f"{against} on the holdout of {counted(held_out, 'combo')}"
    if run.weighted_mape is not None:
        against = _against(run.weighted_mape, run.naive_wmape)
        return f"{against} on the folds that the search saw; too short for a holdout"
    return "unknown: there was nothing to backtest on"


def _against(wmape: float, naive: float | None) -> str:
    return f"WMAPE {wmape:.1%}" + ("" if naive is None else f" (seasonal naive {naive:.1%})")


def _worst(job: Job) -> str:
    worst = _query(
        job,
        f"""
        SELECT combo, coalesce(holdout_wmape, weighted_mape) AS wmape FROM {{best}}
        WHERE coalesce(holdout_wmape, weighted_mape) > 0 ORDER BY wmape DESC, combo LIMIT {_SHOWN}
        """,
    )
    return "; ".join(f"{row.combo} {row.wmape:.1%}" for row in worst.itertuples())


def _planner(job: Job, run: Run, counts: pd.DataFrame) -> str:
    if job.settings.llm is None:
        return "rules (no llm is set), 0 tokens"
    committed = int(counts["combos"][(counts["planner"] == "llm") & counts["committed"]].sum())
    return (
        f"the LLM committed {committed:,} of {counted(run.combos, 'combo')} "
        f"({committed / run.combos:.0%}); {run.tokens or 0:,} tokens"
    )


def _example(counts: pd.DataFrame, status: str) -> str:
    reasons = counts["reason"][counts["status"] == status].dropna()
    return f"{reasons.min()} (best_runs has each one's reason)" if len(reasons) else ""
