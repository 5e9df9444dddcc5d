"""What the LLM's reviews changed, how its earlier ones fared, what it said, and what that cost."""

import pandas as pd

from combocast.inputs.wording import amount, counted, some
from combocast.pipeline.job import Job
from combocast.tables.notes import REVIEWS

_SHOWN, _LONGEST_REMARK = 3, 300


def review_lines(job: Job) -> dict[str, str]:
    """For the summary, by label."""
    if job.settings.llm is None or not job.count(REVIEWS):
        return {}
    rows = job.query("SELECT * FROM {reviews} ORDER BY abs(proposed) DESC, combo, remark, origin")
    standing, scored = rows.dropna(subset="weight"), rows.dropna(subset="error_kept")
    return {
        "Reviews": "; ".join(filter(None, [_revised(job, standing), _cost(job)])),
        "Review record": _record(scored),
        "LLM revised": _remarks(standing[standing["weight"] > 0]),
        "LLM remarks": _remarks(rows[rows["notes"] > 0].dropna(subset="remark")),
    }


def _revised(job: Job, standing: pd.DataFrame) -> str:
    if standing.empty:
        return "no forecast revised"
    text = f"{counted(len(standing), 'forecast')} revised"
    text += f", with a weight of {standing['weight'].mean():.0%} on average"
    if job.layout.measures.key is None and job.layout.measures.lead.kind == "flow":
        text += f", by {amount((standing['weight'] * standing['proposed']).sum(), '+')} in all"
    return f"{text}; the accuracy above takes no credit for that"


def _cost(job: Job) -> str:
    if job.run.kind == "reconcile":
        return ""
    query = """
        SELECT chat, count(*) AS chats, sum(tokens) AS tokens FROM {_readings}
        WHERE chat LIKE '%review' GROUP BY chat ORDER BY chat DESC
    """
    spent = job.query(query).itertuples()
    return " and ".join(f"{counted(x.chats, x.chat)} took {int(x.tokens):,} tokens" for x in spent)


def _record(scored: pd.DataFrame) -> str:
    if scored.empty:
        return ""
    gains = scored["error_kept"] - scored["error_revised"]
    return (
        f"of {counted(len(scored), 'earlier revision')} ({scored['is_blind'].sum():,} blind), "
        f"{(gains > 0).sum():,} cut the error and {(gains < 0).sum():,} raised it"
    )


def _remarks(rows: pd.DataFrame) -> str:
    said = [
        f"{row.combo}: " * pd.notna(row.combo) + repr(row.remark[:_LONGEST_REMARK])
        for row in rows.itertuples()
    ]
    return some(said, shown=_SHOWN) + "; see the table reviews" * (len(said) > _SHOWN)
