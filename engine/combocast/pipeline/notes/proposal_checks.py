"""Which of the LLM's proposals can stand beside people's events. None of them may stop a job."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from threading import Lock

from combocast.agent.search import ToolError
from combocast.core.errors import UserError
from combocast.core.notes import Proposal
from combocast.core.series import Keys
from combocast.inputs import Input
from combocast.inputs.placed_events import share_a_leaf
from combocast.inputs.wording import muted
from combocast.statements.event_placer import EventPlacer, Events
from combocast.statements.events import proposed
from combocast.statements.statement import Statement
from combocast.statements.timing import span_of


@dataclass(frozen=True)
class ProposalChecker:
    placer: EventPlacer
    rows: Sequence[Statement]  # people's
    input: Input  # with those
    events: Events  # the same, as placed
    overrides: Sequence[Statement]
    _lock: Lock = field(default_factory=Lock)  # chats run side by side, and a runtime does not

    @cached_property
    def stated(self) -> list[Proposal]:
        """People's events, in the form in which a chat is told of any."""
        return [
            Proposal(
                id=handle_of(placement.statement),
                keys=placement.keys,
                **{name: getattr(placement.event, name) for name in _SHARED},
                like=placement.statement.source,
                reason=placement.statement.reason,
            )
            for placement in self.events.placements
        ]

    def is_stated(self, proposal: Proposal) -> bool:
        """A person has kept it, however edited, or has said the like of all of its series."""
        alike = [
            one.keys
            for one in self.stated
            if (_says_the_same if one.id in proposal.replaces else _is_like)(proposal, one)
        ]
        heirs = map(self.events.names.labels_of, self.events.names.heirs_of(proposal.keys))
        is_covered = all(any(_includes(keys, heir) for keys in alike) for heir in heirs)
        return proposal.id in self.by_handle or is_covered

    def corrected_by(self, proposal: Proposal) -> list[Statement]:
        """People's rows, which stand until somebody accepts the correction."""
        return [row for name in proposal.replaces for row in self.by_handle.get(name, ())]

    def with_proposals(self, proposals: Sequence[Proposal]) -> tuple[Input, Events]:
        if not proposals:
            return self.input, self.events
        placer = self.placer
        with self._lock, muted():
            rows = proposed(proposals, placer.names.history)
            gone = {row for proposal in proposals for row in self.corrected_by(proposal)}
            return placer.place([*(row for row in self.rows if row not in gone), *rows])

    def vetted(
        self,
        admitted: Sequence[Proposal],
        made: Sequence[Proposal],
        accepted: Sequence[Proposal],
        withdrawn: Sequence[Proposal],
    ) -> list[Proposal]:
        """With the first argument given, it is a chat's `Vet`."""
        made, gone = _linked(made, withdrawn), {proposal.id for proposal in withdrawn}
        others = [*(proposal for proposal in admitted if proposal.id not in gone), *accepted]
        if not (new := [proposal for proposal in made if not self.is_stated(proposal)]):
            raise ToolError(
                "A person has stated this already. If a note corrects it, withdraw theirs."
            )
        for one in others:
            heirs = (replace(one, keys=keys) for keys in self.events.names.heirs_of(one.keys))
            if any(_repeats(proposal, heir) for heir in heirs for proposal in new):
                raise ToolError(
                    f"It repeats {one.reason!r}. To replace a known event, withdraw it."
                )
        if fault := self._fault([*others, *new]):
            raise ToolError(fault)
        # A correction is about the event that it corrects, and is in as much doubt as that.
        objections = self._overridden([one for one in new if not one.replaces], [*others, *new])
        doubted = [old for old in withdrawn if old.objection]
        objections |= {x.id: old.objection for x in new for old in doubted if old.id in x.replaces}
        return [replace(proposal, objection=objections.get(proposal.id, "")) for proposal in made]

    def _overridden(self, new: Sequence[Proposal], every: Sequence[Proposal]) -> dict[str, str]:
        """By id, those that an override may hold already, in whatever period. Only its author can
        tell. A percentage of other series too is no such thing, on either side."""
        layout = self.input.layout
        due = [x for x in self.overrides if span_of(x, layout.calendar)[-1] > layout.end]
        ahead = [x for x in new if x.kind in _ADDING and max(x.last or 0, x.to or 0) > layout.end]
        if not (due and ahead):
            return {}
        names = self.with_proposals(every)[1].names
        with self._lock:
            targets = names.targets([*(override.who for override in due), *(x.keys for x in ahead)])
        leaves = {who: {leaf for x in targets[who] for leaf in x.leaves} for who in targets}
        return {
            event.id: f"The override {override.id} on {override.combo} may hold it already, and "
            "it would then count twice. Mend the override if so, and accept this by its id."
            for event, override in product(ahead, due)
            if (own := leaves.get(event.keys, set())) & (held := leaves.get(override.who, set()))
            if own <= held or event.amount is not None or event.kind == "moved"
            if held <= own or override.has_figure
        }

    def refusals(self, proposals: Sequence[Proposal]) -> dict[str, str]:
        """By id. What once held may not on today's input, or beside today's events."""
        facts: dict[str, list[Proposal]] = defaultdict(list)
        for proposal in sorted(proposals, key=lambda one: one.kind not in ("renamed", "launch")):
            facts[proposal.id].append(proposal)
        accepted: list[Proposal] = []
        # Corrections are tried last, since the others must stand whether or not they are accepted.
        corrections = [name for name in facts if self.corrected_by(facts[name][0])]
        others = [name for name in facts if name not in corrections]
        refused, waiting = {}, [ids for ids in (corrections, others) if ids]
        while waiting:  # by halves, since most are sound and each trial places them all
            ids = waiting.pop()
            some = [proposal for name in ids for proposal in facts[name]]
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
    def by_handle(self) -> dict[str, list[Statement]]:
        rows = defaultdict(list)
        for row in self.rows:
            rows[handle_of(row)].append(row)
        return dict(rows)


def handle_of(row: Statement) -> str:
    """What the LLM knows it by. Unlike its id, this changes when a correction is accepted."""
    return row.proposal or row.id


def _linked(made: Sequence[Proposal], withdrawn: Sequence[Proposal]) -> list[Proposal]:
    """Each corrects those of the events that were withdrawn beside it that are most like it."""

    def likeness(old: Proposal, name: str) -> tuple[bool, ...]:
        parts = [new for new in made if new.id == name and share_a_leaf(new.keys, old.keys)]
        return (
            any(_is_like(new, old) for new in parts),
            any(new.kind == old.kind or new.first == old.first for new in parts),
            any(new.reason == old.reason for new in parts),
        )

    def corrected(name: str) -> tuple[str, ...]:
        best = max((likeness(old, name) for old in withdrawn), default=())
        olds = [old for old in withdrawn if any(best) and likeness(old, name) == best]
        return tuple(dict.fromkeys(name for old in olds for name in (old.id, *old.replaces)))

    return [replace(new, replaces=corrected(new.id)) for new in made]


_ADDING = ("one_off", "level_change", "moved", "recurring")
_SHARED = ("kind", "first", "last", "percent", "amount", "to", "known_from")


def _is_like(one: Proposal, other: Proposal) -> bool:
    """A merger has a rename from each of its series."""
    return one.event.is_like(other.event) and (one.kind != "renamed" or one.like == other.like)


def _says_the_same(one: Proposal, other: Proposal) -> bool:
    return all(getattr(one, name) == getattr(other, name) for name in ("like", *_SHARED[:-1]))


def _includes(keys: Keys, others: Keys) -> bool:
    return all(key in (None, other) for key, other in zip(keys, others, strict=False))


def _repeats(one: Proposal, other: Proposal) -> bool:
    """Two orders of different sizes may well fall in one month."""
    sizes = {(proposal.percent, proposal.amount) for proposal in (one, other)}
    overlaps = _is_like(one, other) and share_a_leaf(one.keys, other.keys)
    return overlaps and (len(sizes) == 1 or (None, None) in sizes)
