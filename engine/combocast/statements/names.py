"""Find the combos and totals that people name, however they spell them, and under old names."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from math import inf, nan
from typing import Self

from combocast.core.series import BLANK, Keys
from combocast.hierarchy.levels import Level, keys_at, level_of, summing_matrix
from combocast.inputs.attributes import Attribute
from combocast.inputs.columns import loose_label
from combocast.inputs.combos import combo_name, keys_named
from combocast.inputs.wording import quoted, some, warn
from combocast.settings import Settings
from combocast.statements.history import History, Leaf
from combocast.statements.renames import WHOLE, Flow, Rename, Router
from combocast.statements.statement import Statement, refuse
from combocast.tables.layout import Layout

_EVERYTHING = {combo_name([None]), "all", "total"}
_HINTS = 10  # each searches all the names


class Directory:
    """Some series, and any total of them. Without a `layout`, all their labels are keys."""

    def __init__(self, labels: Iterable[Keys], layout: Layout | None = None) -> None:
        self.labels, self._naming = sorted(labels), layout
        self._count = len(layout.keys) if layout else None
        self.leaves = [labels[: self._count] for labels in self.labels]

    def as_keys(self, node: Keys | str) -> Keys:
        """Whether or not it exists. Empty for a name that cannot be taken apart."""
        keys = self.spelled(self._parsed(node) if isinstance(node, str) else node)
        return self._naming.named_by(keys) if self._naming else keys

    def spelled(self, keys: Keys) -> Keys:
        return tuple(label and self._label(at, label) for at, label in enumerate(keys))

    def members(self, nodes: Sequence[Keys]) -> dict[Keys, list[Keys]]:
        distinct = [keys for keys in set(nodes) if keys]
        wide = list(map(self._naming.widened, distinct)) if self._naming else distinct
        columns = summing_matrix(wide, self.labels).tolil().rows if distinct else []
        found = zip(distinct, columns, strict=True)
        return {(): []} | {keys: [self.leaves[at] for at in row] for keys, row in found}

    def members_of(self, keys: Keys) -> list[Keys]:
        return self.members([keys])[keys]

    def unknown_labels(self, keys: Keys) -> list[str | None]:
        return [one for one, labels in zip(keys, self._labels, strict=False) if one not in labels]

    def are_labels(self, position: int, texts: Iterable[str]) -> bool:
        return all(loose_label(text) in self._spellings[position] for text in texts)

    def hint(self, node: Keys | str) -> str:
        name = node if isinstance(node, str) else combo_name(node)
        nearest = get_close_matches(name, [*self._names, *set[str]().union(*self._labels)], 1, 0.8)
        advice = f"; did you mean {quoted(nearest[0])}?" if nearest not in ([], [name]) else ""
        return f"{quoted(name)}{advice}"

    def _parsed(self, text: str) -> Keys:
        """A combo's name, a label of only one key or else attribute, `Total`, or a total's name."""
        if text in self._names:
            return self._names[text]
        having = [loose_label(text) in spellings for spellings in self._spellings]
        of_keys, is_total = having[: self._count], loose_label(text) in _EVERYTHING
        found = of_keys if any(of_keys) or is_total else having
        if sum(found) == 1 or (not any(found) and is_total):
            return tuple(text if has else None for has in found)
        parts = keys_named(text)
        return parts if len(of_keys) <= len(parts) <= len(having) else ()

    def _label(self, position: int, text: str) -> str | None:
        """As the history spells it, where case and outer spaces leave no doubt."""
        if text in self._labels[position]:
            return text
        if spellings := self._spellings[position].get(loose_label(text)):
            return spellings[0] if len(spellings) == 1 else text
        return None if loose_label(text) in _EVERYTHING else text

    @cached_property
    def _names(self) -> dict[str, Keys]:
        return {combo_name(keys): keys for keys in self.leaves}

    @cached_property
    def _labels(self) -> list[Counter[str]]:
        return [Counter(map(str, labels)) for labels in zip(*self.labels, strict=True)]

    @cached_property
    def _spellings(self) -> list[dict[str, list[str]]]:
        spellings: list[dict[str, list[str]]] = [{} for _ in self._labels]
        for labels, found in zip(self._labels, spellings, strict=True):
            for label in labels:
                found.setdefault(loose_label(label), []).append(label)
        return spellings


@dataclass(frozen=True)
class Target:
    """A series or a total that a statement falls on."""

    keys: Keys
    leaves: Sequence[Keys]
    former: Keys | None = None  # the name that was given, if renames have led from it
    share: float = 1.0  # of that, which went here
    is_merged: bool = False  # whether this holds more than came from there


@dataclass(frozen=True)
class Names:
    """A history's series, and those that they were."""

    history: History
    renames: Sequence[Rename] = ()  # that it has been through
    unborn: Sequence[Keys] = ()  # series that have no rows yet
    attributes: Sequence[Attribute] = ()  # for those

    @property
    def layout(self) -> Layout:
        return self.history.layout

    @property
    def settings(self) -> Settings:
        return self.history.settings

    @cached_property
    def leaves(self) -> Mapping[Keys, Leaf]:
        return dict.fromkeys(self.unborn, Leaf()) | self.history.leaves

    @cached_property
    def present(self) -> Directory:
        return Directory(map(self.labels_of, self.leaves), self.layout)

    @cached_property
    def ever(self) -> Directory:
        olds = (self.labels_of(keys_named(rename.old)) for rename in self.renames)
        return Directory({*self.present.labels, *self.history.former, *olds}, self.layout)

    def labels_of(self, keys: Keys) -> Keys:
        """A series' keys and attributes."""
        if keys in self.history.leaves:
            return (*keys, *self.history.leaves[keys].attributes)
        known = [attribute.of(keys) for attribute in self.attributes]
        return (*keys, *(known or [BLANK] * len(self.layout.attributes)))

    def briefly(self, who: Keys | str) -> Keys | str:
        """Beside the keys that it follows from, an attribute is a remark, which may go stale."""
        if isinstance(who, str) or len(who) == (count := len(self.layout.keys)):
            return who
        return (*who[:count], *self.present.as_keys(who)[count:])

    def at_odds(self, whos: Iterable[Keys | str]) -> set[Keys]:
        """Those whose series do not have the attributes that are given beside their keys."""
        remarked = [who for who in set(whos) if isinstance(who, tuple) and self.briefly(who) != who]
        spelt = {who: self.present.spelled(who) for who in remarked}
        members = (
            self.present.members([*spelt.values(), *map(self.present.as_keys, spelt)])
            if spelt
            else {}
        )
        return {
            who for who in spelt if members[self.present.as_keys(who)] and not members[spelt[who]]
        }

    def heirs_of(self, keys: Keys) -> list[Keys]:
        """The series that carry on its history: itself, unless it was wholly renamed."""
        heirs = self._router.heirs(combo_name(keys))
        return list(dict.fromkeys(keys_named(heir.new) for heir in heirs))

    def including(self, series: Iterable[Keys]) -> Self:
        return replace(self, unborn=[*new, *self.unborn]) if (new := list(series)) else self

    def targets(self, whos: Iterable[Keys | str]) -> dict[Keys | str, list[Target]]:
        """None for a series that has left the input. A name that never was is left out."""
        spelt = {who: self.present.as_keys(who) for who in set(whos)}
        members = self.present.members(list(spelt.values()))
        found = {who: [Target(keys, members[keys])] for who, keys in spelt.items() if members[keys]}
        if strays := {who: self.ever.as_keys(who) for who in spelt.keys() - found.keys()}:
            olds = self.ever.members(list(strays.values()))
            heirs = {keys: self._heirs_of_all(keys, olds[keys]) for keys in olds if olds[keys]}
            members = self.present.members([node for nodes in heirs.values() for node in nodes])
            found |= {
                who: [self._followed(keys, x, heirs[keys], members[x]) for x in heirs[keys]]
                for who, keys in strays.items()
                if keys in heirs
            }
        return found

    def nodes(
        self, whos: Iterable[Keys | str], levels: Sequence[Level]
    ) -> dict[Keys | str, list[Target]]:
        """As `targets`, with each one's labels in full, for those that are in the hierarchy."""

        def in_full(target: Target) -> Target:
            members = list(map(self.labels_of, target.leaves))
            labels = completed(self.layout.widened(target.keys), members, levels)
            return replace(target, keys=labels or ())

        found = {who: list(map(in_full, targets)) for who, targets in self.targets(whos).items()}
        return {who: nodes for who, nodes in found.items() if all(node.keys for node in nodes)}

    def warn_of_blanks(self) -> None:
        lacking = defaultdict(list)
        for at, column in enumerate(self.layout.attributes, len(self.layout.keys)):
            pairs = zip(self.present.leaves, self.present.labels, strict=True)
            if leaves := tuple(combo_name(keys) for keys, labels in pairs if labels[at] == BLANK):
                lacking[leaves].append(column.name)
        for leaves, columns in lacking.items():
            warn(f"With no {some(columns)}, these series are under {BLANK}: {some(leaves)}.")

    def refuse_unknown(self, noun: str, unknown: Iterable[Statement]) -> None:
        firsts = {statement.who: statement for statement in reversed(list(unknown))}
        refuse(
            f"{noun} name no single series or total; give each one's keys in full",
            (
                (statement, self.present.hint(statement.who) if at < _HINTS else statement.combo)
                for at, statement in enumerate(sorted(firsts.values(), key=lambda x: x.row))
            ),
        )

    def _heirs_of_all(self, keys: Keys, olds: list[Keys]) -> dict[Keys, list[Flow]]:
        """By the total that each is in, at the level of `keys`."""
        by_node = defaultdict(list)
        for heir in (x for old in dict.fromkeys(olds) for x in self._router.heirs(combo_name(old))):
            if (new := keys_named(heir.new)) in self.leaves:
                labels = keys_at(self.labels_of(new), level_of(keys))
                by_node[self.layout.named_by(labels)].append(heir)
        return by_node

    def _followed(
        self, former: Keys, node: Keys, by_node: Mapping[Keys, list[Flow]], members: list[Keys]
    ) -> Target:
        """A total that took unequal shares of the old one's series has no one share of it.

        Series that have begun in it since the rename would have begun in the old one.
        """
        shares = {heir.old: 0.0 for heirs in by_node.values() for heir in heirs}
        for heir in by_node[node]:
            shares[heir.old] += heir.share
        is_even = max(shares.values()) - min(shares.values()) < 1 - WHOLE
        heirs = {keys_named(heir.new) for heir in by_node[node]}
        since = min(self._renamed_in.get(old, inf) for old in shares)
        spans = (self.leaves[leaf].span for leaf in members if leaf not in heirs)
        has_others = any(span and span.start < since for span in spans)
        is_merged = has_others or any(heir.is_merged for heir in by_node[node])
        leaves = sorted(heirs) if has_others else members
        return Target(node, leaves, former, max(shares.values()) if is_even else nan, is_merged)

    @cached_property
    def _renamed_in(self) -> dict[str, int]:
        return {rename.old: rename.start for rename in sorted(self.renames, key=lambda x: -x.start)}

    @cached_property
    def _router(self) -> Router:
        return Router(self.renames)


def completed(keys: Keys, members: Sequence[Keys], levels: Sequence[Level]) -> Keys | None:
    """A country implies its region. Without a hierarchy, any total may be named."""
    shared = {at for at in range(len(keys)) if len({leaf[at] for leaf in members}) == 1}
    for level in levels:
        if set(level_of(keys)) <= set(level) <= shared:
            return keys_at(members[0], level)
    return keys if len(levels) == 1 else None
