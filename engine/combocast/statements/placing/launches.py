"""Find the series that a launch brings in, and those that each is like."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import eq

import numpy as np

from combocast.core import tuning
from combocast.core.series import BLANK, Keys
from combocast.hierarchy.levels import level_of
from combocast.inputs.combos import combo_name, keys_named
from combocast.inputs.wording import quoted, warn
from combocast.statements.events import StatedEvent
from combocast.statements.history import Leaf
from combocast.statements.names import Directory, Names
from combocast.statements.placing.placement import Placement
from combocast.statements.statement import Statement, refuse

UNKNOWN_SOURCE = "events have an unknown series under `from`"
DIVIDED = "events name a series that was split or merged; name the new ones"
_EARLY = 14  # periods by which first sales may come before a launch


def place_launches(stated: Sequence[StatedEvent], names: Names) -> Iterator[Placement]:
    olds = {keys_named(rename.old) for rename in names.renames}
    with_heirs = names.including(heir for old in olds for heir in names.heirs_of(old))
    for row, event in (pair for pair in stated if pair.event.kind == "launch"):
        likes = _likes(row, _launched(row, names, with_heirs), names)
        spans = {new: names.leaves.get(new, Leaf()).span for new in likes}
        selling = [new for new in likes if spans[new] and spans[new].start < event.first - _EARLY]
        _refuse("that sold long before", row, selling)
        for name in (combo_name(x) for x in likes if len(names.present.unknown_labels(x)) > 1):
            warn(f"Check the launch in row {row.row}: several keys of {name} are new.")
        lonely = [new for new in likes if not likes[new]]
        _refuse("that has no other, with a history, to be like", row, lonely)
        yield from (Placement(row, event, new, [new], _sample(likes[new], names)) for new in likes)


def in_full(keys: Keys, names: Names) -> list[Keys]:
    """The series that they name. A blank measure stands for those that its siblings have."""
    at, found = names.layout.measures.key, {keys}
    if len(keys) > len(names.layout.keys):
        return []
    if keys and at is not None and keys[at] is None:
        alike = {leaf: sum(map(eq, leaf, keys)) for leaf in names.leaves}
        most = max(alike.values())
        found = {names.layout.measures.sibling(keys, str(x[at])) for x in alike if alike[x] == most}
    return sorted(keys for keys in found if keys and all(keys))


def counterparts(
    row: Statement, given: Keys, olds: list[Keys], directory: Directory
) -> list[tuple[Keys, Keys]]:
    """Old and new. A key that the row leaves blank is the same as in the series under `from`."""
    if not given:
        refuse("events name no single combo; give its keys", [(row, quoted(row.who))])
    others = set(level_of(given)) - set(level_of(directory.as_keys(row.source)))
    agreeing = [old for old in olds if all(old[at] == given[at] for at in others)]
    return [
        (old, tuple(new or was for new, was in zip(given, old, strict=True)))
        for old in agreeing or olds
    ]


def _launched(row: Statement, names: Names, with_heirs: Names) -> Keys:
    """Its keys as they are after the renames."""
    targets = with_heirs.targets([row.who]).get(row.who) if names.renames else None
    if not (targets and targets[0].former):
        return names.present.as_keys(row.who)
    if len(targets) > 1 or targets[0].is_merged:
        refuse(DIVIDED, [(row, quoted(row.combo))])
    return targets[0].keys


def _likes(row: Statement, keys: Keys, names: Names) -> dict[Keys, list[Keys]]:
    """For each new series: those under `from`, or else its siblings."""
    if not row.source:
        news = names.present.members_of(keys) or in_full(keys, names)
        if not news or not any(keys):
            refuse("events launch no single series; give all its keys", [row])
        return {new: _siblings(new, set(news), names) for new in news}
    targets = names.targets([row.source]).get(row.source, [])
    if not (olds := [leaf for target in targets for leaf in target.leaves]):
        refuse(UNKNOWN_SOURCE, [(row, names.present.hint(row.source))])
    likes: dict[Keys, list[Keys]] = defaultdict(list)
    for old, new in counterparts(row, keys, olds, names.ever):
        likes[new] += [old] if old != new and names.leaves[old].span else []
    return likes


def _siblings(new: Keys, launched: set[Keys], names: Names) -> list[Keys]:
    """Those that share the most labels with it. Of several such groups, the smallest."""
    groups: dict[tuple[bool, ...], list[Keys]] = defaultdict(list)
    measure_of, attributes = names.layout.measures.of, names.labels_of(new)[len(new) :]
    labels = (*new, *(None if label == BLANK else label for label in attributes))
    for keys, leaf in names.leaves.items():
        if leaf.volume and keys not in launched and measure_of(keys) == measure_of(new):
            groups[tuple(map(eq, names.labels_of(keys), labels))].append(keys)
    best = min(groups, key=lambda shared: (-sum(shared), len(groups[shared]), shared), default=())
    return groups[best]


def _sample(siblings: list[Keys], names: Names) -> list[Keys]:
    """Evenly over their sizes."""
    ranked = sorted(siblings, key=lambda keys: (names.leaves[keys].volume, keys))
    places = np.linspace(0, len(ranked) - 1, min(len(ranked), tuning.MOST_SIBLINGS))
    return [ranked[round(place)] for place in places.tolist()]


def _refuse(fault: str, row: Statement, series: list[Keys]) -> None:
    refuse(f"events launch a series {fault}", ((row, quoted(combo_name(leaf))) for leaf in series))
