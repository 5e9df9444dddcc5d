"""Find the series that each event names, and refuse events that cannot be or cannot all hold."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import compress, pairwise
from math import inf
from operator import eq

import numpy as np

from combocast.core import tuning
from combocast.core.event import Event
from combocast.core.series import BLANK, Keys
from combocast.hierarchy.levels import level_of
from combocast.inputs.combos import combo_name, keys_named
from combocast.inputs.placed_events import Placed, share_a_leaf
from combocast.inputs.wording import quoted, some, warn
from combocast.planning.measures import Measure, Measures
from combocast.statements.events import StatedEvent
from combocast.statements.history import Leaf
from combocast.statements.names import Directory, Names, Target
from combocast.statements.renames import WHOLE, Rename
from combocast.statements.statement import Statement, refuse
from combocast.tables.layout import Layout

_OF_ANY_MEASURES = ("launch", "closed", "constrained")
_DIVIDED = "name a series that was split or merged; name the new ones"
_EARLY = 14  # periods by which first sales may come before a launch


@dataclass(frozen=True)
class Placement:
    """An event on some keys. A row that names many renames or launches has one for each."""

    row: StatedEvent
    keys: Keys
    leaves: Sequence[Keys]
    sources: Sequence[Keys] = ()  # what a rename continues, or a launch is like
    is_merged: bool = False  # whether a rename leads to a series that has another history too
    has_own_past: bool = False  # whether some of that is under its own name

    @property
    def statement(self) -> Statement:
        return self.row.statement

    @property
    def event(self) -> Event:
        return self.row.event

    @property
    def rename(self) -> Rename:
        share = (self.event.percent or 100) / 100
        return Rename(
            combo_name(self.sources[0]),
            combo_name(self.keys),
            self.event.first,
            share,
            self.is_merged,
            self.has_own_past,
        )

    def placed(
        self, names: Names, usual: Mapping[Keys, float], closures: Sequence[Placed]
    ) -> Iterator[Placed]:
        """What is shut takes no share of an amount, so it has a part for each set that is open."""
        leaves = names.leaves
        parts = list(self._parts(names, closures if self.event.amount is not None else ()))
        is_open = [part for part, sharing in parts if sharing]
        if self.event.is_spread and 0 < len(is_open) < len(parts):
            amount = (self.event.amount or 0) * _length(self.event) / sum(map(_length, is_open))
            parts = [(replace(part, amount=amount), sharing) for part, sharing in parts]
        if len({(part.amount, sharing) for part, sharing in parts if sharing}) == 1:
            part, sharing = max(parts, key=lambda pair: len(pair[1]))
            parts = [(replace(self.event, amount=part.amount), sharing)]
        for part, sharing in parts:
            volume = sum(usual.get(leaf, leaves[leaf].volume) for leaf in sharing if leaf in leaves)
            yield Placed(self.keys, part, max(len(sharing), 1), volume, usual)

    def _parts(
        self, names: Names, closures: Sequence[Placed]
    ) -> Iterator[tuple[Event, tuple[Keys, ...]]]:
        """Each with its open series. One that opens again has its share of a lasting change."""
        event = self.event
        closures = [closure for closure in closures if share_a_leaf(closure.keys, self.keys)]
        parts = [event]
        if event.kind in ("one_off", "recurring") and event.last is not None:
            ends = (x.event.last + 1 for x in closures if x.event.last is not None)
            cuts = {*(closure.event.first for closure in closures), *ends}
            edges = sorted({event.first, event.last + 1, *(x for x in cuts if _covers(event, x))})
            parts = [replace(event, first=first, last=stop - 1) for first, stop in pairwise(edges)]
        for part in parts:
            last = inf if part.kind == "level_change" else part.last or inf
            shut = [x.keys for x in closures if _covers(x.event, part.first, last)]
            is_open = (
                not any(share_a_leaf(names.labels_of(x), y) for y in shut) for x in self.leaves
            )
            yield part, tuple(compress(self.leaves, is_open))


def place_renames(rows: Sequence[StatedEvent], names: Names) -> list[Placement]:
    """The old name may be one that only earlier versions had, or that another row brings in.

    A launch goes where its rows would, even before it has any.
    """
    leaves, count = names.leaves, len(names.layout.keys)
    whos = (names.present.as_keys(x.statement.who) for x in rows if x.event.kind == "launch")
    unborn = {keys for who in whos for keys in _in_full(who, names)} - set(leaves)
    known = {*leaves, *(labels[:count] for labels in names.history.former), *unborn}
    waiting = [row for row in rows if row.event.kind == "renamed"]
    placements: list[Placement] = []
    while waiting:
        directory = Directory({*known, *(one.keys for one in placements)})
        members = directory.members([directory.as_keys(row.statement.source) for row in waiting])
        found = {row: members[directory.as_keys(row.statement.source)] for row in waiting}
        if not any(found.values()):
            lines = ((row, directory.hint(row.statement.source)) for row in waiting)
            _refuse("have an unknown series under `from`", lines)
        placements += [
            Placement(row, new, [new], [old])
            for row in waiting
            for old, new in _counterparts(
                row, directory.as_keys(_keys_in(row.statement.who, count)), found[row], directory
            )
        ]
        waiting = [row for row in waiting if not found[row]]
    # The input need have no rows for a launch or a formula.
    spared = {
        x.keys
        for x in placements
        if x.sources[0] in unborn or names.layout.measures.of(x.keys).formula
    }
    _refuse_impossible_renames(placements, leaves, known | spared, names.layout.end)
    placements = _with_formulas(placements, known, names.layout.measures)
    arrivals = Counter(one.keys for one in placements)

    def marked(rename: Placement) -> Placement:
        own = leaves.get(rename.keys, Leaf()).span
        has_past = bool(own) and own.start < rename.event.first
        return replace(
            rename, is_merged=arrivals[rename.keys] > 1 or has_past, has_own_past=has_past
        )

    return list(map(marked, placements))


def _keys_in(who: Keys | str, count: int) -> Keys | str:
    return who if isinstance(who, str) else who[:count]


def _in_full(keys: Keys, names: Names) -> list[Keys]:
    """The series that they name. A blank measure stands for those that its siblings have."""
    at, found = names.layout.measures.key, {keys}
    if len(keys) > len(names.layout.keys):
        return []
    if keys and at is not None and keys[at] is None:
        alike = {leaf: sum(map(eq, leaf, keys)) for leaf in names.leaves}
        most = max(alike.values())
        found = {names.layout.measures.sibling(keys, str(x[at])) for x in alike if alike[x] == most}
    return sorted(keys for keys in found if keys and all(keys))


def _with_formulas(
    renames: list[Placement], known: set[Keys], measures: Measures
) -> list[Placement]:
    """A formula goes where all of its measures go."""
    if measures.key is None:
        return renames
    uses = {formula.name: formula.parsed.operands for formula in measures.formulas}
    weights = {measure.weight for measure in measures.listed}
    named = {*(x.name for x in measures.listed), *weights, *(x for y in uses.values() for x in y)}
    labels = [(x.row, measures.of(x.sources[0]).name, measures.of(x.keys).name) for x in renames]
    _refuse(
        "rename a measure that `measures` still has under its old name; give it the new one there",
        ((row, quoted(old)) for row, old, new in labels if old != new and old in named - {new}),
    )
    groups: dict[tuple[Keys, Keys, int], dict[str, Placement]] = defaultdict(dict)
    for rename in renames:
        old, new = (measures.sibling(keys, "") for keys in (rename.sources[0], rename.keys))
        groups[old, new, rename.event.first][measures.of(rename.keys).name] = rename
    renames, known = list(renames), known | {rename.keys for rename in renames}
    for (old, new, _), moved in sorted(groups.items(), key=lambda group: group[0][2]):
        for name, operands in uses.items():
            source, heir = measures.sibling(old, name), measures.sibling(new, name)
            if (
                name in moved
                or old == new
                or source not in known
                or moved.keys().isdisjoint(operands)
            ):
                continue
            going = [moved[operand] for operand in operands if operand in moved]
            scaled = [x for x in going if measures.of(x.keys).kind != "rate"] or going
            if len(going) == len(operands) and len({x.rename.share for x in scaled}) == 1:
                moved[name] = Placement(scaled[0].row, heir, [heir], [source])
                renames.append(moved[name])
                known.add(heir)
            elif len(going) < len(operands) and heir not in known:
                fault = "rename only some of a formula's measures; leave the measure blank"
                _refuse(fault, ((rename.row, name) for rename in going))
    return renames


def _counterparts(
    row: StatedEvent, given: Keys, olds: list[Keys], directory: Directory
) -> list[tuple[Keys, Keys]]:
    """A key that the row leaves blank is the same as in the series under `from`."""
    if not given:
        _refuse("name no single combo; give its keys", [(row, quoted(row.statement.who))])
    others = set(level_of(given)) - set(level_of(directory.as_keys(row.statement.source)))
    agreeing = [old for old in olds if all(old[at] == given[at] for at in others)]
    return [
        (old, tuple(new or was for new, was in zip(given, old, strict=True)))
        for old in agreeing or olds
    ]


def _refuse_impossible_renames(
    placements: list[Placement], leaves: Mapping[Keys, Leaf], known: set[Keys], end: int
) -> None:
    def pairs(wrong: Iterable[Placement]) -> list[tuple[StatedEvent, str]]:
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
            warn(f"Check the rename in row {one.statement.row}: the input has no {one.rename.new}.")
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


class Placer:
    """For the events after the renames. `beside` are a version's, where these are a scenario's."""

    def __init__(self, names: Names, beside: Sequence[Placement] = ()) -> None:
        self.names, self.beside = names, beside
        self.leaves, self.end = names.leaves, names.layout.end

    def place(self, rows: Sequence[StatedEvent]) -> list[Placement]:
        launches = [one for row in rows if row.event.kind == "launch" for one in self._launch(row)]
        names = self.names.including(launch.keys for launch in launches)
        rest = [row for row in rows if row.event.kind not in ("launch", "renamed")]
        targets = names.targets(row.statement.who for row in rest)
        names.refuse_unknown(
            "events", (x.statement for x in rest if x.statement.who not in targets)
        )
        placements = launches + [
            placement for row in rest for placement in self._on(row, targets[row.statement.who])
        ]
        _refuse_contradictions([*self.beside, *placements], names)
        self._refuse_shut_out([*self.beside, *placements])
        self._refuse_unsized(placements)
        self._warn_of_surprises(placements)
        return placements

    def _on(self, row: StatedEvent, targets: Sequence[Target]) -> list[Placement]:
        """An event follows a plain rename. One for a series that has vanished does nothing."""
        if not targets:
            number = row.statement.row
            warn(f"The event in row {number} does nothing: its series has left the input.")
            return [Placement(row, self.names.ever.as_keys(row.statement.who), [])]
        if not (former := targets[0].former):
            return [Placement(row, target.keys, target.leaves) for target in targets]
        renames = [x for x in self.names.renames if share_a_leaf(keys_named(x.old), former)]
        about = [(row, quoted(combo_name(former)))]
        if any(rename.is_merged or rename.share < WHOLE for rename in renames):
            _refuse(_DIVIDED, about)
        if row.event.kind == "closed" and row.event.last is None:
            _refuse("close a name that a rename has ended already; remove them", about)
        heirs = [leaf for target in targets for leaf in target.leaves]
        if len(targets) == 1 and not targets[0].is_merged:
            return [Placement(row, targets[0].keys, heirs)]
        return [Placement(row, heir, heirs) for heir in heirs]

    @cached_property
    def _with_heirs(self) -> Names:
        olds = {keys_named(rename.old) for rename in self.names.renames}
        return self.names.including(heir for old in olds for heir in self.names.heirs_of(old))

    def _launched(self, row: StatedEvent) -> Keys:
        """Its keys as they are after the renames."""
        who = row.statement.who
        targets = self._with_heirs.targets([who]).get(who) if self.names.renames else None
        if not (targets and targets[0].former):
            return self.names.present.as_keys(who)
        if len(targets) > 1 or targets[0].is_merged:
            _refuse(_DIVIDED, [(row, quoted(row.statement.combo))])
        return targets[0].keys

    def _launch(self, row: StatedEvent) -> list[Placement]:
        directory, keys = self.names.present, self._launched(row)
        likes: dict[Keys, list[Keys]] = defaultdict(list)
        if row.statement.source:
            targets = self.names.targets([row.statement.source]).get(row.statement.source, [])
            olds = [leaf for target in targets for leaf in target.leaves]
            if not olds:
                _refuse(
                    "have an unknown series under `from`",
                    [(row, directory.hint(row.statement.source))],
                )
            for old, new in _counterparts(row, keys, olds, self.names.ever):
                likes[new] += [old] if old != new and self.leaves[old].span else []
        else:
            news = directory.members_of(keys) or _in_full(keys, self.names)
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
            if len(directory.unknown_labels(new)) > 1:
                warn(
                    f"Check the launch in row {row.statement.row}: several keys of "
                    f"{combo_name(new)} are new."
                )
        _refuse("launch a series that has no other, with a history, to be like", lonely)
        return [Placement(row, new, [new], self._sample(olds)) for new, olds in likes.items()]

    def _siblings(self, new: Keys, launched: set[Keys]) -> list[Keys]:
        """Those that share the most labels with it. Of several such groups, the smallest."""
        groups: dict[tuple[bool, ...], list[Keys]] = defaultdict(list)
        measure_of, attributes = (
            self.names.layout.measures.of,
            self.names.labels_of(new)[len(new) :],
        )
        labels = (*new, *(None if label == BLANK else label for label in attributes))
        for keys, leaf in self.leaves.items():
            if leaf.volume and keys not in launched and measure_of(keys) == measure_of(new):
                groups[tuple(map(eq, self.names.labels_of(keys), labels))].append(keys)
        best = min(groups, key=lambda one: (-sum(one), len(groups[one]), one), default=())
        return groups[best]

    def _sample(self, siblings: list[Keys]) -> list[Keys]:
        """Evenly over their sizes."""
        ranked = sorted(siblings, key=lambda keys: (self.leaves[keys].volume, keys))
        places = np.linspace(0, len(ranked) - 1, min(len(ranked), tuning.MOST_SIBLINGS))
        return [ranked[round(place)] for place in places.tolist()]

    def _refuse_shut_out(self, placements: list[Placement]) -> None:
        closures_of = closures_by_measure(placements, self.names.layout)

        def shutting(placement: Placement, *periods: float) -> list[Placement]:
            closures = closures_of(self.names.layout.measures.of(placement.leaves[0]))
            return [closure for closure, event in closures if _covers(event, *periods)]

        for one in (placement for placement in placements if placement.leaves):
            event, fault = one.event, "put an amount in periods that are closed"
            if not (event.to or (event.kind == "one_off" and event.is_sized)):
                continue
            span = event.first, event.last or inf
            for closure in shutting(one, *((event.to,) if event.to else span)):
                shut = set(one.leaves).intersection(closure.leaves)
                if shut.issuperset(one.leaves):
                    _refuse(fault, map(_named, (one, closure)))
                # A one-off goes to the series that are open, but each one's move is its own.
                if event.to and (
                    lost := shut.difference(*(x.leaves for x in shutting(one, *span)))
                ):
                    series = some([quoted(combo_name(keys)) for keys in sorted(lost)])
                    _refuse(f"{fault} for {series}", map(_named, (one, closure)))

    def _refuse_unsized(self, placements: list[Placement]) -> None:
        seen = {x.event.name for x in (*self.beside, *placements) if x.event.first <= self.end}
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
                    f"The closure in row {one.statement.row} of the events has sales, "
                    "which are ignored."
                )
            warn_of_old_names(f"The event in row {one.statement.row}", one.keys, self.names.renames)
        for row in dict.fromkeys(one.row for one in placements):
            event = row.event
            if event.kind == "constrained" and (event.last or 0) > self.end:
                warn(
                    f"The constraint in row {row.statement.row} of the events does not lower the "
                    "forecast, which is of demand. For lost sales, use closed or one_off."
                )
            if event.kind == "closed" and event.first >= self.end and not row.statement.end:
                warn(
                    f"The closure in row {row.statement.row} of the events has no end, so it "
                    "covers its start alone. If it is for good, write never under end."
                )


def warn_of_old_names(subject: str, keys: Keys, renames: Sequence[Rename]) -> None:
    for rename in renames:
        old, new = keys_named(rename.old), keys_named(rename.new)
        if share_a_leaf(old, keys) and not share_a_leaf(new, keys):
            warn(f"{subject} does not touch {rename.new}, which was {rename.old}.")
            return


def measures_by_row(
    placements: Iterable[Placement], measures: Measures
) -> dict[StatedEvent, set[Measure]]:
    covered = defaultdict[StatedEvent, set[Measure]](set)
    for placement in placements if measures else ():
        covered[placement.row].update(map(measures.of, placement.leaves))
    return covered


def closures_by_measure(
    placements: Sequence[Placement], layout: Layout
) -> Callable[[Measure], list[tuple[Placement, Event]]]:
    """Each with what it means for a measure, where it was said of several at once."""
    covered = measures_by_row(placements, layout.measures)

    @cache
    def closures_of(measure: Measure) -> list[tuple[Placement, Event]]:
        meant = (
            (x, measure.part_in(x.event, layout.end) if len(covered[x.row]) > 1 else x.event)
            for x in placements
            if x.event.kind == "closed"
        )
        return [(closure, event) for closure, event in meant if event]

    return closures_of


def refuse_across_measures(placements: Sequence[Placement], measures: Measures) -> None:
    by_row = measures_by_row(placements, measures)

    def fault(one: Placement) -> str | None:
        covered, event = by_row[one.row], one.event
        if len(covered) > 1 and (event.kind not in _OF_ANY_MEASURES or event.amount is not None):
            return "name its measure"
        if not covered or event.kind in ("launch", "constrained"):
            return None
        kind = next(iter(covered)).kind
        if event.kind == "moved" and kind != "flow":
            return f"a {kind} does not add up over time, so it cannot be moved; use a one_off"
        if all(measure.formula for measure in covered):
            return "it is on a formula; put it on a measure that the formula uses"
        if event.amount is not None and len(one.leaves) > 1 and kind == "rate":
            return "an amount cannot be shared among rates; give a percent, or name each one"
        return None

    if measures:
        faults = ((one.row, why) for one in placements if (why := fault(one)))
        _refuse("do not fit their measures", faults)


def _refuse_contradictions(placements: list[Placement], names: Names) -> None:
    alike, moves = defaultdict(list), []
    for one in placements:
        fact = "launch" if one.event.kind == "launch" else replace(one.event, known_from=0)
        alike[one.keys, fact].append(one)
        if one.event.kind == "moved" and one.event.amount is None:
            moves.append(one)
    repeated = (one for group in alike.values() if len(group) > 1 for one in group)
    _refuse("say the same thing twice, or launch a series twice", map(_named, repeated))

    def moved_from(move: Placement) -> float:
        leaves = list(map(names.labels_of, move.leaves))
        on_all = [one.event for one in moves if all(share_a_leaf(one.keys, x) for x in leaves)]
        return sum(one.percent or 100 for one in on_all if _covers(one, move.event.first))

    overdrawn = (one for one in moves if one.leaves and moved_from(one) > 100.01)
    _refuse("move more than all of a period's amount", map(_named, overdrawn))


def _covers(event: Event, *periods: float) -> bool:
    return event.first <= min(periods) and (event.last is None or max(periods) <= event.last)


def _length(event: Event) -> int:
    assert event.last is not None
    return event.last - event.first + 1


def _named(placement: Placement) -> tuple[StatedEvent, str]:
    return placement.row, f"{quoted(placement.event.name)} on {quoted(combo_name(placement.keys))}"


def _refuse(fault: str, rows: Iterable[tuple[StatedEvent, str]]) -> None:
    refuse(f"events {fault}", ((row.statement, why) for row, why in rows))
