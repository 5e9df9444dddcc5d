"""A whole version's accuracy and cost, and what a job tells its user when it ends."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from combocast.hierarchy.backtest import Accuracy
from combocast.hierarchy.reconciliation import Findings
from combocast.inputs.wording import counted, some
from combocast.models.defaults import BENCHMARK
from combocast.pipeline.job import Job
from combocast.pipeline.notes.note_tables import note_lines
from combocast.pipeline.totals.solving import findings_of
from combocast.project.runs import Run
from combocast.settings import Settings
from combocast.summaries.reviews import review_lines
from combocast.summaries.suggestions import suggestions
from combocast.tables import errors
from combocast.tables.results import BEST_RUNS, CURRENT_FORECAST
from combocast.tables.table import Table

# Each by whether it is the blend's, and whether on the holdout.
_WMAPES = {
    "weighted_mape": (True, False),
    "naive_wmape": (False, False),
    "holdout_wmape": (True, True),
    "holdout_naive_wmape": (False, True),
}
ACCURACY_AND_TOKENS = {*_WMAPES, "expected_wmape", "input_tokens", "output_tokens", "tokens"}
_LABEL_WIDTH = 16
_SHOWN = 3


@dataclass(frozen=True, repr=False)
class Summary:
    """Print it. The figures in it are in the `runs` and `best_runs` tables."""

    agent_version: int
    text: str

    def __repr__(self) -> str:
        return self.text


def run_totals(job: Job) -> dict[str, float | None]:
    """Errors are pooled over the leading measure's combos, so that large ones count for more."""
    pooled = job.leading.query(
        f"""
        SELECT is_best, is_holdout, {errors.wmape()} AS wmape
        FROM {{backtests}} WHERE (is_best OR candidate = '{BENCHMARK.name}')
            AND combo IN (SELECT combo FROM {{best_runs}})
        GROUP BY is_best, is_holdout
        """
    )
    found = {(row.is_best, row.is_holdout): row.wmape for row in pooled.dropna().itertuples()}
    summed = job.query("SELECT sum(input_tokens), sum(output_tokens) FROM {transcripts}")
    read, written = (0 if pd.isna(count) else int(count) for count in summed.iloc[0])
    tokens = {"input_tokens": read, "output_tokens": written, "tokens": read + written}
    ahead = {"expected_wmape": _expected_wmape(job.leading)}
    return {**{name: found.get(kind) for name, kind in _WMAPES.items()}, **ahead, **tokens}


def _expected_wmape(job: Job) -> float | None:
    pooled = job.query(
        """
        SELECT sum(expected_wmape * abs(expected_value)) / nullif(sum(abs(expected_value)), 0)
        FROM {forecasts} JOIN {best_runs} USING (combo)
        """
    ).iat[0, 0]
    return None if pd.isna(pooled) else float(pooled)


def summarise(job: Job, more: Sequence[str] = ()) -> Summary:
    counts = job.query(
        """
        SELECT status, planner, committed, count(*) AS combos, min(reason) AS reason
        FROM {best_runs} GROUP BY status, planner, committed
        """
    )
    expected = job.run.expected_wmape
    texts = {
        "Combos": _statuses(counts),
        "Accuracy": _accuracy(job.run, job.leading.count(BEST_RUNS, "holdout_wmape"))
        + f", of {job.layout.measures.lead.name}" * (job.layout.measures.key is not None),
        "Expected": "" if expected is None else f"WMAPE {expected:.1%} over the horizon",
        "Least accurate": _worst(job),
        "Planner": _planner(job.settings, job.run, counts),
        "Fallback": _example(counts, "fallback"),
        "Skipped": _example(counts, "skipped"),
        **(_reconciliation(job, findings) if (findings := findings_of(job)) else {}),
        "Events": _events(job),
        **note_lines(job),
        **review_lines(job),
    }
    lines = [
        f"Version {job.version} of {job.settings.project_name} is complete.",
        *labelled(texts),
        *more,
        *labelled(suggestions(job)),
        *labelled({"Results": where_stored(job.settings, "start with", CURRENT_FORECAST)}),
    ]
    return Summary(job.version, "\n".join(lines))


def labelled(texts: Mapping[str, str]) -> list[str]:
    """A line for each text that says anything."""
    return [f"{label + ':':<{_LABEL_WIDTH}}{text}" for label, text in texts.items() if text]


def under_one_label(lines: Sequence[str]) -> str:
    return ("\n" + " " * _LABEL_WIDTH).join(lines)


def _events(job: Job) -> str:
    kinds = job.query("SELECT kind, count(*) AS stated FROM {events} GROUP BY kind ORDER BY kind")
    return ", ".join(f"{row.stated:,} {row.kind}" for row in kinds.itertuples())


def where_stored(settings: Settings, lead_in: str, table: Table) -> str:
    if settings.is_in_catalog:
        return f"{settings.path} ({lead_in} {settings.project_name}__{table.name})"
    return f"{settings.project_root} ({lead_in} {table.name})"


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
    worst = job.query(
        f"""
        SELECT combo, coalesce(holdout_wmape, weighted_mape) AS wmape FROM {{best_runs}}
        WHERE coalesce(holdout_wmape, weighted_mape) > 0 ORDER BY wmape DESC, combo LIMIT {_SHOWN}
        """,
    )
    return "; ".join(f"{row.combo} {row.wmape:.1%}" for row in worst.itertuples())


def _planner(settings: Settings, run: Run, counts: pd.DataFrame) -> str:
    if settings.llm is None:
        return "rules (no llm is set), 0 tokens"
    committed = int(counts["combos"][(counts["planner"] == "llm") & counts["committed"]].sum())
    return (
        f"the LLM committed {committed:,} of {counted(run.combos, 'combo')} "
        f"({committed / run.combos:.0%}); {run.tokens or 0:,} tokens"
    )


def _example(counts: pd.DataFrame, status: str) -> str:
    reasons = counts["reason"][counts["status"] == status].dropna()
    return f"{reasons.min()} (best_runs has each one's reason)" if len(reasons) else ""


def _reconciliation(job: Job, findings: Findings) -> dict[str, str]:
    levels = [row for row in findings.accuracy if row.method == findings.method]
    how = "chosen by backtest" if job.settings.reconciliation_method == "auto" else "as set"
    nodes = f"{sum(row.nodes for row in levels):,} nodes"
    nodes += f" of {findings.measure}" * bool(findings.measure)
    method = "several methods" if findings.method == "mixed" else findings.method
    hierarchy = [
        f"{nodes} reconciled by {method} ({how}){_in_parts(findings)}",
        *filter(None, (_before_and_after(job.layout.level_name(row.level), row) for row in levels)),
    ]
    by_hand = some(findings.by_hand)
    verdicts = Counter(verdict.status.replace("_", " ") for verdict in findings.verdicts)
    return {
        "Hierarchy": under_one_label(hierarchy) if levels else "",
        "Set aside": _set_aside(findings),
        "Runaways": some(findings.runaways) if levels else "",  # only totals act on them
        "By hand alone": by_hand and f"{by_hand}, with zero wherever no override says otherwise",
        "Overrides": ", ".join(f"{verdicts[status]:,} {status}" for status in sorted(verdicts)),
    }


def _in_parts(findings: Findings) -> str:
    spanning = f"{counted(findings.spanning, 'total')} summed over them"
    return f", in {findings.parts:,} parts, with {spanning}" if findings.parts > 1 else ""


def _before_and_after(name: str, row: Accuracy) -> str:
    for window, before, after in (
        ("holdout", row.base_holdout_wmape, row.holdout_wmape),
        ("backtest", row.base_wmape, row.weighted_mape),
    ):
        if before is not None and after is not None:
            return f"{name} ({row.nodes:,}): {window} WMAPE {before:.1%} before, {after:.1%} after"
    return ""


def _set_aside(findings: Findings) -> str:
    if findings.method == "bottom_up" or not findings.set_aside:
        return ""
    return (
        f"the own forecast of {counted(findings.set_aside, 'total')}, "
        "where combos have lately started, ended or run away"
    )
