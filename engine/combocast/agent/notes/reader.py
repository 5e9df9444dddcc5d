"""Notes that belong to no one series are read once, and sent on to the series that they concern."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from pydantic import Field

from combocast.agent.notes.chat import MOST_EVENTS, Arguments, Conclusion, Context, NotesChat
from combocast.agent.notes.claims import Claim, proposals_from, require_evidence
from combocast.agent.search import ToolError
from combocast.agent.tools import ToolResult
from combocast.core.event import Kind
from combocast.core.notes import Note, Proposal, Reading, Route
from combocast.core.series import Keys

_MOST_NOTES, _MOST_CHARACTERS = 20, 24_000  # in one chat
_MOST_ROUTED = 50  # series, each of which costs a review


class Index(Protocol):
    """The input's series, by name."""

    def overview(self) -> ToolResult: ...

    def search(self, words: str) -> ToolResult: ...

    def name_of(self, keys: Keys) -> str: ...

    def as_keys(self, node: str) -> Keys:
        """Whether or not it exists. Empty for a name that cannot be taken apart."""

    def members_of(self, keys: Keys) -> Sequence[Keys]: ...


class FindSeries(Arguments):
    """Look up key labels and series by words in them. Spelling need not be exact."""

    words: str = Field(min_length=1, max_length=200)


class WideClaim(Claim):
    kind: Kind  # type: ignore[assignment]
    series: list[str] = Field(
        min_length=1, max_length=200, description="Names. Each one gets the whole amount"
    )
    like: str = Field("", alias="from", description="For renamed and launch: a series' name")


class Routing(Arguments):
    note: int
    series: list[str] = Field(min_length=1, max_length=_MOST_ROUTED)


class RouteNotes(Arguments):
    """Send notes to the series that they concern, for review. Call it before conclude."""

    routes: list[Routing] = Field(max_length=MOST_EVENTS)


class Conclude(Conclusion):
    """End the chat with the events that you state yourself."""

    events: list[WideClaim] = Field([], max_length=MOST_EVENTS)


class Reader(NotesChat):
    prompts, most_turns = ("events", "reader"), 8

    def __init__(
        self, context: Context, notes: Sequence[Note], known: Sequence[Proposal], index: Index
    ) -> None:
        super().__init__(context, None, notes, known[-MOST_EVENTS:])
        self._index = index
        self._routed: list[Route] = []

    @classmethod
    def tools(cls, sends_values: bool) -> Mapping[str, type[Arguments]]:
        return {"find_series": FindSeries, "route_notes": RouteNotes, "conclude": Conclude}

    def briefing(self) -> ToolResult:
        context = self.context
        return {
            **context.about,
            **self._index.overview(),
            "known_events": [
                {"series": self._index.name_of(proposal.keys), **context.describe(proposal)}
                for proposal in self.known
            ],
            "notes": self.numbered_notes(),
        }

    def look_up(self, request: FindSeries | RouteNotes) -> ToolResult:
        if isinstance(request, FindSeries):
            return self._index.search(request.words)
        faults = []
        for routing in request.routes:
            try:
                self._routed += self._routes(routing)
            except ToolError as error:
                faults.append(f"Note {routing.note}: {error}")
        if faults:
            raise ToolError(f"{' '.join(faults)} Any other routes stand.")
        return {"accepted": True}

    def proposals_of(self, claim: WideClaim, note: Note) -> list[Proposal]:
        calendar, end = self.context.calendar, self.context.end
        require_evidence(claim, note, calendar, end)
        return [
            proposal
            for keys in dict.fromkeys(map(self._keys, claim.series))
            for proposal in proposals_from(claim, note, keys, calendar, end, claim.like)
        ]

    def judge(self, conclusion: Conclusion) -> Reading:
        return replace(super().judge(conclusion), routes=tuple(dict.fromkeys(self._routed)))

    def _routes(self, routing: Routing) -> list[Route]:
        members = {name: self._index.members_of(self._keys(name)) for name in routing.series}
        if unknown := [name for name in members if not members[name]]:
            raise ToolError(f"There is no series {unknown[0][:100]!r}. Use find_series.")
        leaves = dict.fromkeys(keys for some in members.values() for keys in some)
        if len(leaves) > _MOST_ROUTED:
            raise ToolError(f"That is over {_MOST_ROUTED} series. State the event yourself.")
        return [Route(self.note(routing.note).id, keys) for keys in leaves]

    def _keys(self, name: str) -> Keys:
        if not (keys := self._index.as_keys(name)) or "" in keys:
            example = "--".join(self.context.key_names)
            raise ToolError(f"{name[:100]!r} names no series. Write it as {example}.")
        return keys


def in_batches(
    notes: Sequence[Note], most: int = _MOST_NOTES, characters: int = _MOST_CHARACTERS
) -> Iterator[list[Note]]:
    """In their order, each as much as one chat takes."""
    batch: list[Note] = []
    for note in notes:
        length = sum(len(member.text) for member in (*batch, note))
        if len(batch) == most or (batch and length > characters):
            yield batch
            batch = []
        batch.append(note)
    if batch:
        yield batch
