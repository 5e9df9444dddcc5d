"""Which of the LLM's proposals can stand beside people's events. None of them may stop a job."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Lock

from combocast.core.errors import UserError
from combocast.core.notes import Proposal
from combocast.core.series import Keys
from combocast.inputs import Input
from combocast.inputs.placed_events import share_a_leaf
from combocast.inputs.wording import muted
from combocast.statements.events import proposed
from combocast.statements.ground import Events, Ground
from combocast.statements.statement import Statement


@dataclass(frozen=True)
class Admission:
    ground: Ground
    rows: Sequence[Statement]  # people's
    input: Input  # with those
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
                like=one.statement.source,
                reason=one.statement.reason,
            )
            for one in self.events.placements
        ]

    def is_stated(self, proposal: Proposal) -> bool:
        """A person has kept it, however edited, or has said the like of all of its series."""
        alike = [one.keys for one in self.stated if _is_like(proposal, one)]
        heirs = self.events.heirs_of(proposal.keys)
        is_covered = all(any(_includes(keys, heir) for keys in alike) for heir in heirs)
        return proposal.id in self._kept or is_covered

    def with_proposals(self, proposals: Sequence[Proposal]) -> tuple[Input, Events]:
        if not proposals:
            return self.input, self.events
        ground = self.ground
        with self._lock, muted():
            rows = proposed(proposals, ground.data.layout, ground.settings, ground.runtime)
            return ground.place([*self.rows, *rows])

    def objection(self, new: Sequence[Proposal], accepted: Sequence[Proposal]) -> str | None:
        if not (new := [one for one in new if not self.is_stated(one)]):
            return "A person has stated this already."
        for one in accepted:
            heirs = (replace(one, keys=keys) for keys in self.events.heirs_of(one.keys))
            if any(_repeats(proposal, heir) for heir in heirs for proposal in new):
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


def _is_like(one: Proposal, other: Proposal) -> bool:
    """A merger has a rename from each of its series."""
    return one.event.is_like(other.event) and (one.kind != "renamed" or one.like == other.like)


def _includes(keys: Keys, others: Keys) -> bool:
    return all(key in (None, other) for key, other in zip(keys, others, strict=True))


def _repeats(one: Proposal, other: Proposal) -> bool:
    """Two orders of different sizes may well fall in one month."""
    sizes = {(x.percent, x.amount) for x in (one, other)}
    overlaps = _is_like(one, other) and share_a_leaf(one.keys, other.keys)
    return overlaps and (len(sizes) == 1 or (None, None) in sizes)
