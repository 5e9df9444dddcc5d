"""Score the earlier revisions, and add to each forecast the part of its own that they earn."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import get_args

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.codec import decode, encode
from combocast.core.notes import Confidence, Reading, Revision, digest_of, revisions_by
from combocast.core.outcome import Outcome
from combocast.core.series import Combo
from combocast.evaluation.revisions import Scored, weight_of
from combocast.pipeline.batches import Block
from combocast.pipeline.job import Job
from combocast.pipeline.notes.refitting import replace_rows
from combocast.project.readings import readings_of
from combocast.tables.notes import REVIEWS
from combocast.tables.table import TEXT, WHOLE
from combocast.tables.work import OUTCOMES

Revisions = Mapping[tuple[str, int], Revision]  # by combo and origin

_REVISIONS = pa.schema({"combo": TEXT, "origin": WHOLE, "revision": TEXT})


def apply_revisions(job: Job, readings: Sequence[Reading]) -> None:
    """A revision lapses with the forecast that it was made of, as when an event changes that."""
    assert job.settings.llm
    every = revisions_by(job.settings.llm.model, readings) if job.settings.revises else {}
    changes, end = {key: made for key, made in every.items() if made.change}, job.layout.end
    record = _scored(job, {key: made for key, made in changes.items() if made.origin < end})
    weights = {level: weight_of(level, [*record.values()]) for level in get_args(Confidence)}
    now = {key: made for key, made in every.items() if made.origin == end}
    standing = _store(job, now, weights) & changes.keys() if now else set()
    fresh = set(readings_of(job, "chat IS NOT NULL"))
    rows = []
    for reading in readings:
        made, key = reading.revision, (reading.combo or "", end)
        if made and every.get(key := (key[0], made.origin)) is not made:
            continue
        weight = weights[made.confidence] if made and key in standing else None
        if (reading in fresh and not reading.is_lost) or key in record or weight is not None:
            rows.append(_row(job, reading, weight, record.get(key) if made else None))
    if rows:
        job.write(REVIEWS, pa.Table.from_pylist(rows, REVIEWS.schema(job.layout)))


def _row(job: Job, reading: Reading, weight: float | None, scored: Scored | None) -> Block:
    made = reading.revision
    change = made.change if made else ()
    remarks = [reading.remark, *(f"Refused: {fault}" for fault in reading.refused)]
    return {
        "combo": reading.combo,
        "origin": job.layout.calendar.dates(made.origin if made else job.layout.end).item(),
        "is_blind": bool(made and made.is_blind),
        "notes": len(reading.notes),
        "remark": " ".join(remarks).strip() or None,
        "confidence": made.confidence if made and change else None,
        "proposed": sum(change) if change else None,
        "weight": weight,
        "error_kept": scored and scored.errors[0],
        "error_revised": scored and scored.errors[-1],
    }


def _as_rows(revisions: Revisions) -> pa.Table:
    rows = [(*key, encode(revision)) for key, revision in revisions.items()]
    named = [dict(zip(_REVISIONS.names, row, strict=True)) for row in rows]
    return pa.Table.from_pylist(named, _REVISIONS)


def _scored(job: Job, revisions: Revisions) -> dict[tuple[str, int], Scored]:
    """In an order that no engine sways."""
    if not revisions:
        return {}
    query = "SELECT combo, origin, revision, series FROM {_series} JOIN {made} USING (combo)"
    rows = job.map_combos(job.sql(query, made=_as_rows(revisions)), _score, _REVISIONS)
    found = sorted(job.runtime.collect(rows).itertuples(index=False, name=None))
    return {(combo, int(origin)): decode(Scored, text) for combo, origin, text in found}


def _score(rows: pd.DataFrame) -> Iterator[Block]:
    for row in rows.itertuples():
        if scored := Scored.of(decode(Revision, row.revision), decode(Combo, row.series).series):
            yield {"combo": row.combo, "origin": row.origin, "revision": encode(scored)}


def _store(job: Job, now: Revisions, weights: Mapping[Confidence, float]) -> set[tuple[str, int]]:
    """Gives those that it changed."""
    query = "SELECT * FROM {_outcomes} JOIN {made} USING (combo)"
    schema = pa.schema(OUTCOMES.columns)
    rows = job.map_combos(job.sql(query, made=_as_rows(now)), partial(_add, weights), schema)
    revised = job.runtime.collect(rows)
    if len(revised):
        replace_rows(job, OUTCOMES, job.runtime.frame(pa.Table.from_pandas(revised, schema, False)))
    return {(combo, job.layout.end) for combo in revised["combo"]}


def _add(weights: Mapping[Confidence, float], rows: pd.DataFrame) -> Iterator[Block]:
    for row in rows.to_dict("records"):
        outcome, made = decode(Outcome, row["outcome"]), decode(Revision, row["revision"])
        stands = outcome.forecast is not None and digest_of(outcome.forecast) == made.digest
        stands = stands and bool(made.change)
        if stands or outcome.review is not None:  # a retry starts with the outcomes before it
            review = weights[made.confidence] * np.array(made.change) if stands else None
            yield {**row, "outcome": encode(replace(outcome, review=review))}
