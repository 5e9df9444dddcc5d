"""Which reviews a job holds, in what order, and what they are likely to cost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, zip_longest
from math import ceil

import pyarrow as pa

from combocast.agent.notes.surprise import surprise_in
from combocast.core import tuning
from combocast.core.notes import Reading, digest_of, revisions_by
from combocast.core.outcome import Outcome
from combocast.inputs.wording import warn
from combocast.pipeline.batches import Block
from combocast.pipeline.job import Job
from combocast.pipeline.notes.job_notes import TOKENS_PER_CHAT, JobNotes
from combocast.pipeline.rows import Results, derive_together
from combocast.project.readings import readings_of
from combocast.settings import Settings
from combocast.tables.table import NUMBER, TEXT, WHOLE

TOKENS_PER_REVIEW = 700  # with no notes, as in the benchmark
_USUAL_SHARE = 0.3  # of a business's series, to which something has happened
_MOST_SURPRISES = 1000
_SURPRISES = pa.schema(
    {"combo": TEXT, "origin": WHOLE, "forecast": TEXT, "amount": NUMBER, "times": NUMBER}
)


@dataclass(frozen=True)
class Due:
    combo: str
    origin: int
    chat: str = "review"  # or "blind review", at an earlier origin
    tokens: int = TOKENS_PER_REVIEW


def agenda(job: Job, job_notes: JobNotes) -> list[Due]:
    """It goes by earlier versions alone, so that a job which is resumed has the same."""
    held = job.query("SELECT combo, chat FROM {_readings} WHERE chat IS NOT NULL")
    done = set(held.itertuples(index=False, name=None))
    due = due_after(readings_of(job, "chat IS NULL"), job, job_notes)
    return [review for review in due if (review.combo, review.chat) not in done]


def due_after(readings: Sequence[Reading], job: Job, job_notes: JobNotes) -> list[Due]:
    """Notes come first. The others alternate with the blind ones, so that a budget buys both."""
    noted = job.query(
        "SELECT combo FROM {_series} JOIN {noted} USING (combo) ORDER BY stake DESC, combo",
        noted=pa.table({"combo": pa.array(job_notes.for_reviews, TEXT)}),
    )["combo"].tolist()
    due = {combo: Due(combo, job.layout.end, tokens=TOKENS_PER_CHAT) for combo in noted}
    surprising, blind = _by_their_values(job, readings) if job.settings.revises else ([], [])
    others = zip_longest((review for review in surprising if review.combo not in due), blind)
    return list(filter(None, chain(due.values(), *others)))


def _by_their_values(job: Job, readings: Sequence[Reading]) -> tuple[list[Due], list[Due]]:
    """One that was revised last time is looked at again. One that has not changed is not."""
    assert job.settings.llm
    end = job.layout.end
    earlier = revisions_by(job.settings.llm.model, readings)
    issued = {key: made for key, made in earlier.items() if not made.is_blind}
    last = max((at for _, at in issued if at < end), default=end)
    revised = [(combo, at) for (combo, at), made in issued.items() if at >= last and made.change]
    # A blind review would take the place of any on record, so there the forecast is no matter.
    seen = [f"{at} {x.digest * (at == end)} {combo}" for (combo, at), x in earlier.items()]
    found = job.runtime.cached(
        derive_together(job, _surprises, _SURPRISES, "is_leaf", kind=Outcome)
    )
    unseen = job.sql(
        """
        SELECT * FROM {found} JOIN (SELECT combo, digest FROM {_series}) AS series USING (combo)
        WHERE concat(CAST(origin AS STRING), ' ', forecast, ' ', combo)
            NOT IN (SELECT * FROM {seen})
        """,
        found=found,
        seen=pa.table({"seen": pa.array(seen, TEXT)}),
    )
    now = job.query(
        f"""
        SELECT combo, count(*) OVER () AS combos FROM {{unseen}}
        LEFT JOIN (SELECT combo, 1 AS is_again FROM {{again}}) AS revised USING (combo)
        WHERE origin = {end} AND (times > 1 OR is_again = 1)
        ORDER BY amount DESC, digest, combo LIMIT {_MOST_SURPRISES}
        """,
        unseen=unseen,
        again=pa.table({"combo": pa.array({combo for combo, _ in revised}, TEXT)}),
    )
    if len(now) and (combos := int(now["combos"].iloc[0])) > len(now):
        warn(f"Something has happened to {combos:,} combos. The largest {len(now):,} are reviewed.")
    to_weigh = len(now) + sum(at == end for _, at in revised)
    wanted = _blind_sample(to_weigh) - sum(at < end for _, at in earlier)
    then = job.query(
        f"""
        SELECT combo, origin FROM {{unseen}} WHERE origin < {end}
        ORDER BY least(times, 1) DESC, digest, combo LIMIT {max(wanted, 0)}
        """,
        unseen=unseen,
    )
    blind = [Due(row.combo, int(row.origin), "blind review") for row in then.itertuples()]
    return [Due(combo, end) for combo in now["combo"]], blind


def _surprises(results: Results) -> Iterator[Block]:
    """At the end of history, and at the holdout's origin or else the last fold's."""
    for result in results.each:
        series, outcome = result.combo.series, result.unreviewed
        is_formula = results.layout.measures.of(result.combo.keys).formula
        if is_formula or outcome.forecast is None or not outcome.members:
            continue
        folds, forecasts = outcome.folds, {series.end: outcome.forecast}
        for origin in folds.origins[: len(folds.search) + 1][-1:]:
            forecasts[origin] = outcome.backtest[origin]
        for origin, forecast in forecasts.items():
            digest = digest_of(forecast) if origin == series.end else ""
            about = {"combo": result.combo.name, "origin": origin, "forecast": digest}
            yield about | surprise_in(series.until(origin), forecast)._asdict()


def _blind_sample(reviews: int) -> int:
    least, most = tuning.BLIND_SAMPLE
    return min(max(reviews, least), most) if reviews else 0


def within(tokens: float, waiting: Sequence[Due]) -> list[Due]:
    """As many as these are likely to pay for, and at least one."""
    costs = accumulate(due.tokens for due in waiting)
    return list(waiting[: max(sum(cost <= tokens for cost in costs), 1)])


def usual_review_tokens(settings: Settings, combos: int) -> tuple[int, int]:
    """Of a job's reviews without notes, and of the blind ones that a project begins with."""
    reviews = min(ceil(_USUAL_SHARE * combos), _MOST_SURPRISES) * settings.revises
    return reviews * TOKENS_PER_REVIEW, min(_blind_sample(reviews), combos) * TOKENS_PER_REVIEW


def reserved_tokens(job: Job, job_notes: JobNotes) -> int:
    """What searches may not spend: all that notes need, and up to half of the rest for reviews."""
    for_notes = job_notes.reserved_tokens
    half = max((job.settings.token_budget or 0) - for_notes, 0) // 2
    return for_notes + min(sum(usual_review_tokens(job.settings, job.run.combos)), half)
