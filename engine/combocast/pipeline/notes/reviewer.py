"""Hold a wave of reviews on the workers. Only the driver can check events, so it reads notes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Self

import pandas as pd
import pyarrow as pa

from combocast.agent.notes.chat import ChatResult, Context
from combocast.agent.notes.reader import in_batches
from combocast.agent.notes.review import MOST_CHARACTERS, MOST_NOTES, Overridden, Papers, Review
from combocast.core.codec import decode, encode
from combocast.core.notes import Note, Proposal
from combocast.core.outcome import Outcome
from combocast.core.series import Combo
from combocast.hierarchy.overrides import Override
from combocast.inputs.placed_events import share_a_leaf
from combocast.llm.chat import Endpoint
from combocast.pipeline.batches import Block, map_batches
from combocast.pipeline.job import Job
from combocast.pipeline.notes.agenda import Due
from combocast.pipeline.notes.job_notes import JobNotes
from combocast.planning.measures import Measures
from combocast.runtime import Frame
from combocast.tables.table import TEXT, WHOLE

_WAVE = pa.schema({"place": WHOLE, "combo": TEXT, "origin": WHOLE, "batch": pa.int32()})
_HELD = pa.schema({"place": WHOLE, "result": TEXT})


@dataclass(frozen=True)
class Reviewer:
    context: Context
    known: Sequence[Proposal]
    overrides: Sequence[Overridden]
    measures: Measures
    notes: Mapping[str, Sequence[Note]] = field(default_factory=dict)  # by combo, the new ones
    earlier: Mapping[str | None, Sequence[Note]] = field(default_factory=dict)

    @classmethod
    def of(
        cls, job: Job, job_notes: JobNotes, overrides: Sequence[Override], endpoint: Endpoint
    ) -> Self:
        context = replace(job_notes.context(endpoint), version=job.version)
        due = [override for override in overrides if 0 <= override.step < job.task.horizon]
        in_force = list(_in_periods(due, job.layout.end))
        notes = job_notes.for_reviews, _read_before(job_notes)
        return cls(context, job_notes.known, in_force, job.layout.measures, *notes)

    @property
    def at_once(self) -> int:
        return self.context.endpoint.llm.max_concurrency

    def held(self, job: Job, wave: Sequence[Due]) -> list[ChatResult]:
        """In the wave's order."""
        endpoint, batches = self.context.endpoint, min(job.runtime.workers, self.at_once)
        here, away, rows = dict[int, Due](), dict[int, Due](), list[Block]()
        for place, due in enumerate(wave):
            has_notes = due.chat == "review" and due.combo in self.notes
            (here if has_notes or endpoint.is_on_driver else away)[place] = due
        if here:
            rows += self(job.runtime.collect(_cases(job, here, 1)))
        if away:
            batches = min(batches, len(away))
            context = replace(self.context, endpoint=endpoint.shared_among(batches), vet=None)
            remote = Reviewer(context, self.known, self.overrides, self.measures)
            made = map_batches(job.runtime, _cases(job, away, batches), remote, _HELD, batches)
            rows += job.runtime.collect(made).to_dict("records")
        return [decode(ChatResult, row["result"]) for row in sorted(rows, key=lambda x: x["place"])]

    def __call__(self, rows: pd.DataFrame) -> Iterator[Block]:
        with ThreadPoolExecutor(self.at_once) as pool:
            return pool.map(self._review, rows.to_dict("records"))

    def _review(self, row: Block) -> Block:
        combo, origin = decode(Combo, row["series"]), int(row["origin"])
        labels, outcome = combo.stored_labels, decode(Outcome, row["outcome"])
        known = [event for event in self.known if share_a_leaf(event.keys, labels)]
        if origin < self.context.end:
            papers = Papers([event for event in known if event.known_from <= origin])
        else:
            overrides = [x for x in self.overrides if share_a_leaf(x.keys, labels)]
            due = self.notes.get(combo.name, [])
            notes = next(in_batches(due, MOST_NOTES, MOST_CHARACTERS), [])
            papers = Papers(known, overrides, notes, self.earlier.get(combo.name, []))
        revises = self.context.revises and not self.measures.of(combo.keys).formula
        context = replace(self.context, end=origin, revises=revises)
        result = Review(context, combo, outcome, papers).hold()
        return {"place": row["place"], "result": encode(result)}


def _cases(job: Job, wave: Mapping[int, Due], batches: int) -> Frame:
    rows = [
        {"place": place, "combo": due.combo, "origin": due.origin, "batch": nth % batches}
        for nth, (place, due) in enumerate(wave.items())
    ]
    query = """
        SELECT place, origin, batch, series, outcome
        FROM {_series} JOIN {_outcomes} USING (combo) JOIN {wave} USING (combo)
    """
    return job.sql(query, wave=pa.Table.from_pylist(rows, _WAVE))


def _in_periods(overrides: Sequence[Override], end: int) -> Iterator[Overridden]:
    """A row's steps are told together."""
    rows = defaultdict(list)
    for override in overrides:
        sizes = {"value": override.value, "percent": override.percent, "amount": override.amount}
        size = next((kind, size) for kind, size in sizes.items() if size is not None)
        rows[override.row, override.keys, size].append(override)
    for (_, keys, size), steps in rows.items():
        first, last = steps[0], steps[-1]
        span = end + 1 + first.step, end + last.step + last.steps
        is_total = bool(first.spread) or first.steps > 1
        yield Overridden(keys, first.combo, *span, *size, is_total, first.reason)


def _read_before(job_notes: JobNotes) -> dict[str | None, list[Note]]:
    readers, notes = defaultdict(list), defaultdict(list)
    for reading in job_notes.readings:
        for note_id in reading.notes:
            readers[note_id].append(reading.combo)
    for note in job_notes.notes:
        for combo in readers[note.id]:
            notes[combo].append(note)
    return notes
