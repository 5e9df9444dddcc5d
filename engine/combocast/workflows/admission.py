"""Which of the LLM's proposals can stand beside people's events. None of them may stop a job."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from threading import Lock

from combocast.core.errors import UserError
from combocast.core.notes import Proposal
from combocast.inputs import Input
from combocast.inputs.events import EventRow
from combocast.inputs.placed_events import share_a_leaf
from combocast.inputs.proposals import as_event_rows
from combocast.inputs.wording import muted
from combocast.workflows.stages.events import Events, Ground


@dataclass(frozen=True)
class Admission:
    ground: Ground
    rows: Sequence[EventRow]  # people's
    events: Events  # the same, as placed
    _lock: Lock = field(default_factory=Lock)  # chats run side by side, and a runtime does not

    @cached_property
    def stated(self) -> list[Proposal]:
        """People's events, in the form in which a chat is told of any."""
        return [
            Proposal(
                id="",
                keys=one.keys,
                **{name: getattr(one.event, name) for name in _SHARED},
                like=one.row.source,
                reason=one.row.reason,
            )
            for one in self.events.placements
        ]

    def is_stated(self, proposal: Proposal) -> bool:
        """A person has kept it, however edited, or has said something of its kind themselves."""
        return proposal.id in self._kept or any(_overlap(proposal, one) for one in self.stated)

    def with_proposals(self, proposals: Sequence[Proposal]) -> tuple[Input, Events]:
        ground = self.ground
        with self._lock, muted():
            rows = as_event_rows(proposals, ground.data.layout, ground.settings, ground.runtime)
            return ground.place([*self.rows, *rows])

    def objection(self, new: Sequence[Proposal], accepted: Sequence[Proposal]) -> str | None:
        if any(map(self.is_stated, new)):
            return "A person has stated this already."
        for one in accepted:
            if any(_repeats(proposal, one) for proposal in new):
                return f"It repeats {one.reason!r}. To replace a known event, withdraw it."
        return self._fault([*accepted, *new])

    def refusals(self, proposals: Sequence[Proposal]) -> dict[str, str]:
        """By id. What once held may not on today's input, or beside today's events."""
        facts: dict[str, list[Proposal]] = defaultdict(list)
        for one in sorted(proposals, key=lambda one: one.kind not in ("renamed", "launch")):
            facts[one.id].append(one)
        accepted: list[Proposal] = []
        refused, waiting = {}, [list(facts)] if facts else []
        while waiting:  # by halves, since most are sound and each trial places them all
            ids = waiting.pop()
            some = [one for name in ids for one in facts[name]]
            if not (fault := self._fault([*accepted, *some])):
                accepted += some
            elif len(ids) == 1:
                refused[ids[0]] = fault
            else:
                waiting += [ids[len(ids) // 2 :], ids[: len(ids) // 2]]
        return refused

    def _fault(self, proposals: Sequence[Proposal]) -> str | None:
        try:
            self.with_proposals(proposals)
        except UserError as error:
            heading, *lines = str(error).split("\n  ")
            details = filter(None, (line.partition(": ")[2] for line in lines))
            return " ".join([heading, *dict.fromkeys(details)]).rstrip(":")
        return None

    @cached_property
    def _kept(self) -> set[str]:
        return {row.proposal for row in self.rows}


_SHARED = ("kind", "first", "last", "percent", "amount", "to", "known_from")


def _overlap(one: Proposal, other: Proposal) -> bool:
    is_apart = any(x.last is not None and x.last < y.first for x, y in ((one, other), (other, one)))
    is_alike = (one.kind, one.like) == (other.kind, other.like)
    return is_alike and not is_apart and share_a_leaf(one.keys, other.keys)


def _repeats(one: Proposal, other: Proposal) -> bool:
    """Two orders of different sizes may well fall in one month."""
    sizes = {(x.percent, x.amount) for x in (one, other)}
    return _overlap(one, other) and (len(sizes) == 1 or (None, None) in sizes)
