"""A job's notes, and all that the LLM has made of notes in the versions that led to it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Literal

from combocast.agent.notes.chat import ChatResult, Context
from combocast.core.notes import Note, Proposal, Reading, called_off, standing
from combocast.core.series import Keys
from combocast.inputs import Input, combo_name
from combocast.llm.chat import Endpoint
from combocast.pipeline.notes.proposal_checks import ProposalChecker
from combocast.settings import Settings
from combocast.statements.event_placer import Events
from combocast.statements.series_index import SeriesIndex
from combocast.statements.statement import refuse

Status = Literal["proposed", "applied", "stated", "withdrawn", "refused"]

TOKENS_PER_CHAT = 3000  # the benchmark's take 1,900, with short notes and one turn


@dataclass(frozen=True)
class JobNotes:
    checker: ProposalChecker
    notes: Sequence[Note]
    readings: Sequence[Reading]
    fresh: Sequence[ChatResult] = ()  # of the chats that this job held before its version began
    endpoint: Endpoint | None = None  # once it is checked
    # By their kind, the reviews that it held then too, since the last version had lost them.
    retried: Mapping[str, list[ChatResult]] = field(default_factory=dict)

    @property
    def settings(self) -> Settings:
        return self.checker.placer.names.settings

    def with_readings(self, readings: Sequence[Reading]) -> "JobNotes":
        return self if list(readings) == list(self.readings) else replace(self, readings=readings)

    def with_results(self, held: Sequence[ChatResult]) -> "JobNotes":
        readings = [*self.readings, *(one.reading for one in held)]
        return replace(self, readings=readings, fresh=[*self.fresh, *held]) if held else self

    @property
    def has_work_left(self) -> bool:
        return bool(self.unread) or any(reading.is_lost for reading in self.readings)

    @cached_property
    def refusals(self) -> dict[str, str]:
        return self.checker.refusals(self._unstated)

    @cached_property
    def admitted(self) -> list[Proposal]:
        return [proposal for proposal in self._unstated if proposal.id not in self.refusals]

    @property
    def applied(self) -> list[Proposal]:
        admitted = self.admitted if self.settings.llm_events == "apply" else []
        return [x for x in admitted if not (x.objection or self.checker.corrected_by(x))]

    @property
    def withdrawals(self) -> list[Proposal]:
        """People's events that a note calls off. They stand until somebody accepts that."""
        off = called_off(self.readings)
        corrected = {name for proposal in self._unstated for name in proposal.replaces}
        return [
            replace(event, note=notes[0] if len(notes := off[event.id].notes) == 1 else "")
            for event in self.checker.stated
            if event.id in off and event.id not in corrected
        ]

    @cached_property
    def placed(self) -> tuple[Input, Events]:
        """The input with people's events, and those of the LLM that apply."""
        refuse(
            "events would count twice, since another row is their correction; remove them",
            (
                (row, row.reason)
                for proposal in standing(self.readings)
                if proposal.id in self.checker.by_handle
                for row in self.checker.corrected_by(proposal)
            ),
        )
        return self.checker.with_proposals(self.applied)

    def statuses(self) -> dict[Proposal, Status]:
        statuses: dict[Proposal, Status] = {
            proposal: "stated" if proposal.id in self.checker.by_handle else "withdrawn"
            for reading in self.readings
            for proposal in reading.proposals
        }
        statuses |= dict.fromkeys(standing(self.readings), "stated")
        statuses |= dict.fromkeys(self._unstated, "refused")
        statuses |= dict.fromkeys([*self.admitted, *self.withdrawals], "proposed")
        return statuses | dict.fromkeys(self.applied, "applied")

    @cached_property
    def _unstated(self) -> list[Proposal]:
        return [one for one in standing(self.readings) if not self.checker.is_stated(one)]

    @property
    def known(self) -> list[Proposal]:
        """Under the names that their series have now."""
        heirs_of = self.placed[1].names.heirs_of
        own = [replace(one, keys=keys) for one in self.admitted for keys in heirs_of(one.keys)]
        corrected = {name for proposal in own for name in proposal.replaces}
        stated = [event for event in self.checker.stated if event.id not in corrected]
        return sorted([*stated, *own], key=lambda one: one.first)

    @cached_property
    def index(self) -> SeriesIndex:
        data, events = self.placed
        return SeriesIndex(events.names.leaves, data.layout)

    @cached_property
    def filed(self) -> dict[Note, Keys]:
        """Notes whose keys name one series. Those that may tell of a rename are the reader's."""
        keyed = [note for note in self.notes if any(note.keys)]
        if not keyed:
            return {}
        data, events = self.placed
        leaves, end = events.names.leaves, data.layout.end
        lately = end - data.layout.frequency.spans.spike
        new = {keys for keys, leaf in leaves.items() if leaf.span.start > lately}
        named = self.index.leaves_named([note.keys for note in keyed])
        alone = {note: found[0] for note in keyed if len(found := named[note.keys]) == 1}
        return {
            note: keys
            for note, keys in alone.items()
            if keys not in new and not (new and leaves[keys].span.stop <= end)
        }

    @cached_property
    def for_reader(self) -> list[Note]:
        read = {note for reading in self.readings for note in reading.notes}
        return [note for note in self.notes if note.id not in read and note not in self.filed]

    @cached_property
    def for_reviews(self) -> dict[str, list[Note]]:
        """By combo, those that it has yet to read."""
        read = {(reading.combo, note) for reading in self.readings for note in reading.notes}
        read_at_all = {note for _, note in read}
        routed: dict[str, list[Keys]] = defaultdict(list)
        for route in (route for reading in self.readings for route in reading.routes):
            if (combo_name(route.keys), route.note) not in read:
                routed[route.note] += self.placed[1].names.heirs_of(route.keys)
        due: dict[str, list[Note]] = defaultdict(list)
        for note in self.notes:
            own = [self.filed[note]] if note in self.filed and note.id not in read_at_all else []
            for keys in dict.fromkeys([*own, *routed[note.id]]):
                if (combo_name(keys), note.id) not in read and keys in self.placed[1].names.leaves:
                    due[combo_name(keys)].append(note)
        return dict(due)

    @property
    def unread(self) -> list[Note]:
        due = (note for notes in self.for_reviews.values() for note in notes)
        return list(dict.fromkeys([*self.for_reader, *due]))

    @property
    def reserved_tokens(self) -> int:
        """Of the budget, since a note is worth more than a search."""
        return sum(one.tokens for one in self.fresh) + TOKENS_PER_CHAT * len(self.for_reviews)

    def context(self, endpoint: Endpoint) -> Context:
        settings, layout = self.settings, self.checker.placer.data.layout
        return Context(
            endpoint,
            settings.target_variable,
            settings.description,
            settings.combo_variables,
            layout.calendar,
            layout.end,
            partial(self.checker.vetted, self.admitted),
            settings.negative_forecast,
            settings.max_combo_seconds,
            settings.revises,
            settings.llm_events == "apply",
        )
