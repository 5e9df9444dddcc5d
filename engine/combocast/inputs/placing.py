"""Find the series that each event names, and refuse events that cannot be or cannot all hold."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from combocast.core import tuning
from combocast.core.errors import UserError
from combocast.core.event import Event
from combocast.core.series import Keys
from combocast.hierarchy.levels import level_of
from combocast.inputs.combos import combo_name
from combocast.inputs.events import EventRow
from combocast.inputs.node_lookup import Directory
from combocast.inputs.placed_events import Placed, share_a_leaf
from combocast.inputs.renames import WHOLE, Rename
from combocast.inputs.sheet import listed
from combocast.inputs.wording import quoted, warn
from combocast.planning.measures import Measures

_EARLY = 14  # periods by which first sales may come before a launch


@dataclass(frozen=True)
class Leaf:
    volume: float = 0.0  # over the last year
    span: range = range(0)  # the periods from its first value that is not zero to its last


@dataclass(frozen=True)
class Placement:
    """An event on some keys. A row that names many renames or launches has one for each."""

    row: EventRow
    keys: Keys
    leaves: Sequence[Keys]
    sources: Sequence[Keys] = ()  # what a rename continues, or a launch is like

    @property
    def event(self) -> Event:
        return self.row.event

    @property
    def rename(self) -> Rename:
        share = (self.event.percent or 100) / 100
        return Rename(combo_name(self.sources[0]), combo_name(self.keys), self.event.first, share)

    def placed(self, leaves: Mapping[Keys, Leaf], closures: Sequence[Placed]) -> Placed:
        """Series that are shut take no share of an amount."""
        first, is_amount = self.event.first, self.event.amount is not None
        shut = [one.keys for one in closures if is_amount and _covers(one.event, first)]
        sharing = [one for one in self.leaves if not any(share_a_leaf(one, keys) for keys in shut)]
        volume = sum(leaves[one].volume for one in sharing if one in leaves)
        return Placed(self.keys, self.event, max(len(sharing), 1), volume)


def place_renames(
    rows: Sequence[EventRow], leaves: Mapping[Keys, Leaf], earlier: Collection[Keys], end: int
) -> list[Placement]:
    """The old name may be one that only earlier versions had, or that another row brings in."""
    known, waiting = {*leaves, *earlier}, [row for row in rows if row.event.kind == "renamed"]
    placements: list[Placement] = []
    while waiting:
        directory = Directory.of_leaves({*known, *(one.keys for one in placements)})
        members = directory.members([directory.as_keys(row.source) for row in waiting])
        found = {row: members[directory.as_keys(row.source)] for row in waiting}
        if not any(found.values()):
            lines = ((row, directory.hint(row.source)) for row in waiting)
            _refuse("have an unknown series under `from`", lines)
        placements += [
            Placement(row, new, [new], [old])
            for row in waiting
            for old, new in _counterparts(row, found[row], directory)
        ]
        waiting = [row for row in waiting if not found[row]]
    _refuse_impossible_renames(placements, leaves, known, end)
    return placements


def _counterparts(row: EventRow, olds: list[Keys], directory: Directory) -> list[tuple[Keys, Keys]]:
    """A key that the row leaves blank is the same as in the series under `from`."""
    if not (given := directory.as_keys(row.node)):
        _refuse("name no single combo; give its keys", [(row, quoted(row.node))])
    others = set(level_of(given)) - set(level_of(directory.as_keys(row.source)))
    agreeing = [old for old in olds if all(old[at] == given[at] for at in others)]
    return [
        (old, tuple(new or was for new, was in zip(given, old, strict=True)))
        for old in agreeing or olds
    ]


def _refuse_impossible_renames(
    placements: list[Placement], leaves: Mapping[Keys, Leaf], known: set[Keys], end: int
) -> None:
    def pairs(wrong: Iterable[Placement]) -> list[tuple[EventRow, str]]:
        return [(one.row, f"{quoted(one.rename.old)} to {quoted(one.rename.new)}") for one in wrong]

    _refuse("rename a series to itself", pairs(x for x in placements if x.keys == x.sources[0]))
    shares: dict[tuple[str, int], float] = defaultdict(float)
    for one in placements:
        shares[one.rename.old, one.rename.start] += one.rename.share
    _refuse(
        "pass on more than all of a series; give each one's share under percent",
        pairs(one for one in placements if shares[one.rename.old, one.rename.start] > 2 - WHOLE),
    )
    known = known | {one.sources[0] for one in placements}
    for one in placements:
        if one.keys not in known and one.event.first <= end:
            warn(f"Check the rename in row {one.row.row}: the input has no {one.rename.new}.")
    _refuse(
        "continue an ended series under a name that the input does not have",
        pairs(
            one
            for one in placements
            if one.keys not in known
            and len(span := leaves.get(one.sources[0], Leaf()).span) > 0
            and span.stop <= one.event.first <= end
        ),
    )


@dataclass(frozen=True)
class Placer:
    """For the events that come after the renames. `former` is all that was before them."""

    leaves: Mapping[Keys, Leaf]
    former: Mapping[Keys, Leaf]
    renames: Sequence[Placement]
    end: int
    begun: Collection[str] = ()  # the names of events in the history that were placed before

    def place(self, rows: Sequence[EventRow]) -> list[Placement]:
        launches = [one for row in rows if row.event.kind == "launch" for one in self._launch(row)]
        launched = [one.keys for one in launches]
        directory = Directory.of_leaves({*self.leaves, *launched}) if launched else self._present
        rest = [row for row in rows if row.event.kind not in ("launch", "renamed")]
        keys = [directory.as_keys(row.node) for row in rest]
        members = directory.members(keys)
        placements = [
            Placement(row, one, members[one]) for row, one in zip(rest, keys, strict=True)
        ]
        strays = [one.row for one in placements if not one.leaves]
        placements = [*launches, *(one for one in placements if one.leaves)]
        placements += self._of_former_names(strays, directory)
        _refuse_contradictions(placements)
        self._refuse_unsized(placements)
        self._warn_of_surprises(placements)
        return placements

    @cached_property
    def _present(self) -> Directory:
        return Directory.of_leaves(self.leaves)

    def _launch(self, row: EventRow) -> list[Placement]:
        directory = self._present
        likes: dict[Keys, list[Keys]] = defaultdict(list)
        if row.source:
            source = directory.as_keys(row.source)
            olds = directory.members([source])[source] or self._heirs_of(row.source, row)
            if not olds:
                _refuse("have an unknown series under `from`", [(row, directory.hint(row.source))])
            for old, new in _counterparts(row, olds, directory):
                likes[new] += [old] if old != new and self.leaves[old].span else []
        else:
            keys = directory.as_keys(row.node)
            news = directory.members([keys])[keys] if None in keys or not keys else [keys]
            if not news or not any(keys):
                _refuse("launch no single series; give all its keys", [(row, "")])
            likes |= {new: self._siblings(new, set(news)) for new in news}
        lonely = [(row, quoted(combo_name(new))) for new in likes if not likes[new]]
        spans = {new: self.leaves.get(new, Leaf()).span for new in likes}
        selling = [
            new for new, span in spans.items() if span and span.start < row.event.first - _EARLY
        ]
        _refuse(
            "launch a series that sold long before",
            ((row, quoted(combo_name(one))) for one in selling),
        )
        for new in likes:
            if len(self._present.unknown_labels(new)) > 1:
                warn(
                    f"Check the launch in row {row.row}: several keys of {combo_name(new)} are new."
                )
        _refuse("launch a series that has no other, with a history, to be like", lonely)
        return [Placement(row, new, [new], self._sample(olds)) for new, olds in likes.items()]

    def _siblings(self, new: Keys, launched: set[Keys]) -> list[Keys]:
        """Those that share the most keys with it. Of several such groups, the smallest."""
        groups: dict[tuple[bool, ...], list[Keys]] = defaultdict(list)
        for keys, leaf in self.leaves.items():
            if leaf.volume and keys not in launched:
                groups[tuple(one == own for one, own in zip(keys, new, strict=True))].append(keys)
        best = min(groups, key=lambda one: (-sum(one), len(groups[one]), one), default=())
        return groups[best]

    def _sample(self, siblings: list[Keys]) -> list[Keys]:
        """Evenly over their sizes."""
        ranked = sorted(siblings, key=lambda keys: (self.leaves[keys].volume, keys))
        places = np.linspace(0, len(ranked) - 1, min(len(ranked), tuning.MOST_SIBLINGS))
        return [ranked[round(place)] for place in places.tolist()]

    def _of_former_names(self, rows: list[EventRow], present: Directory) -> list[Placement]:
        """They follow a plain rename. Those of a series that has just vanished do nothing."""
        directory = Directory.of_leaves({*self.leaves, *self.former}) if rows else present
        keys = [directory.as_keys(row.node) for row in rows]
        members, placements = directory.members(keys), []
        unknown = [row for row, one in zip(rows, keys, strict=True) if not members[one]]
        _refuse("name no series", ((row, directory.hint(row.node)) for row in unknown))
        for row, one in zip(rows, keys, strict=True):
            heirs = [self._heir(old, row) for old in members[one]]
            heirs = [heir for heir in heirs if heir in self.leaves]
            if not heirs:
                warn(f"The event in row {row.row} does nothing: its series has left the input.")
                placements.append(Placement(row, one, []))
            placements += [Placement(row, heir, heirs) for heir in heirs]
        return placements

    def _heirs_of(self, name: str, row: EventRow) -> list[Keys]:
        directory = Directory.of_leaves({*self.leaves, *self.former})
        olds = directory.members([keys := directory.as_keys(name)])[keys]
        return [heir for old in olds if (heir := self._heir(old, row)) in self.leaves]

    def _heir(self, old: Keys, row: EventRow) -> Keys:
        for rename in sorted(self.renames, key=lambda one: one.event.first):
            if rename.sources[0] == old:
                own = self.former.get(rename.keys, Leaf()).span
                is_merged = sum(one.keys == rename.keys for one in self.renames) > 1
                is_merged |= bool(own) and own.start < rename.event.first
                if is_merged or rename.rename.share < WHOLE:
                    fault = "name a series that was split or merged; name the new ones"
                    _refuse(fault, [(row, quoted(combo_name(old)))])
                if row.event.kind == "closed" and row.event.reach[1] >= rename.event.first:
                    fault = "close a name that a rename has ended already; remove them"
                    _refuse(fault, [(row, quoted(combo_name(old)))])
                old = rename.keys
        return old

    def _refuse_unsized(self, placements: list[Placement]) -> None:
        seen = {one.event.name for one in placements if one.event.first <= self.end}
        seen.update(self.begun)
        _refuse(
            "need a percent or an amount, since no history shows their size",
            (
                (one.row, one.event.name)
                for one in placements
                if one.event.kind in ("one_off", "level_change", "recurring")
                and not one.event.is_sized
                and one.event.first > self.end
                and not (one.event.kind == "recurring" and one.event.name in seen)
            ),
        )

    def _warn_of_surprises(self, placements: list[Placement]) -> None:
        for one in placements:
            sales = (self.leaves.get(keys, Leaf()).span for keys in one.leaves)
            if one.event.kind == "closed" and any(x and _covers(one.event, x[-1]) for x in sales):
                warn(
                    f"The closure in row {one.row.row} of the events has sales, which are ignored."
                )
            warn_of_old_names(f"The event in row {one.row.row}", one.keys, self.renames)
        for row in dict.fromkeys(one.row for one in placements):
            event = row.event
            if event.kind == "constrained" and (event.last or 0) > self.end:
                warn(
                    f"The constraint in row {row.row} of the events does not lower the forecast, "
                    "which is of demand. For sales that will be lost, use closed or one_off."
                )
            if event.kind == "closed" and event.first >= self.end and not row.has_end:
                warn(
                    f"The closure in row {row.row} of the events has no end, so it covers its "
                    "start alone. If it is for good, write never under end."
                )


def warn_of_old_names(subject: str, keys: Keys, renames: Sequence[Placement]) -> None:
    for one in renames:
        if share_a_leaf(one.sources[0], keys) and not share_a_leaf(one.keys, keys):
            warn(f"{subject} does not touch {one.rename.new}, which was {one.rename.old}.")
            return


def refuse_across_measures(placements: Iterable[Placement], measures: Measures) -> None:
    def fault(one: Placement) -> str | None:
        covered, event = {measures.of(keys) for keys in one.leaves}, one.event
        if not covered or event.kind in ("launch", "constrained"):
            return None
        if len(covered) > 1 and event.kind != "closed":
            return "name its measure"
        if all(measure.formula for measure in covered):
            return "it is on a formula; put it on a measure that the formula uses"
        if event.amount is not None and len(one.leaves) > 1 and covered.pop().kind == "rate":
            return "an amount cannot be shared among rates; give a percent, or name each one"
        return None

    if measures:
        faults = ((one.row, why) for one in placements if (why := fault(one)))
        _refuse("do not fit their measures", faults)


def _refuse_contradictions(placements: list[Placement]) -> None:
    alike, moves = defaultdict(list), []
    for one in placements:
        fact = "launch" if one.event.kind == "launch" else replace(one.event, known_from=0)
        alike[one.keys, fact].append(one)
        if one.event.kind == "moved" and one.event.amount is None:
            moves.append(one)
    repeated = (one for group in alike.values() if len(group) > 1 for one in group)
    _refuse("say the same thing twice, or launch a series twice", map(_named, repeated))

    def moved_from(move: Placement) -> float:
        on_all = [one.event for one in moves if all(share_a_leaf(one.keys, x) for x in move.leaves)]
        return sum(one.percent or 100 for one in on_all if _covers(one, move.event.first))

    overdrawn = (one for one in moves if one.leaves and moved_from(one) > 100.01)
    _refuse("move more than all of a period's amount", map(_named, overdrawn))
    closures = [(one, set(one.leaves)) for one in placements if one.event.kind == "closed"]
    for one in placements:
        event = one.event
        if event.kind in ("one_off", "moved") and one.leaves and event.last is not None:
            periods = (event.first, event.last) if event.to is None else (event.to,)
            for closure, shut in closures:
                is_shut = all(_covers(closure.event, period) for period in periods)
                if is_shut and (event.is_sized or event.to) and shut.issuperset(one.leaves):
                    _refuse("put an amount in periods that are closed", map(_named, (one, closure)))


def _covers(event: Event, period: int) -> bool:
    return event.first <= period and (event.last is None or period <= event.last)


def _named(placement: Placement) -> tuple[EventRow, str]:
    return placement.row, f"{quoted(placement.event.name)} on {quoted(combo_name(placement.keys))}"


def _refuse(fault: str, rows: Iterable[tuple[EventRow, str]]) -> None:
    lines = list(dict.fromkeys(f"row {row.row}: {text}".rstrip(": ") for row, text in rows))
    if lines:
        raise UserError(listed(f"These events {fault}", lines, len(lines)))
