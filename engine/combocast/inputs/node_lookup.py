"""Find the combos and totals that people name, however they spell them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Self
from unicodedata import normalize

from combocast.core.series import Keys
from combocast.hierarchy.levels import Level, level_of, summing_matrix
from combocast.inputs.combos import combo_name
from combocast.inputs.wording import quoted

_EVERYTHING = {combo_name([None]), "all", "total"}


@dataclass(frozen=True)
class Directory:
    """The nodes that exist."""

    leaves: Sequence[Keys]
    levels: Sequence[Level]

    @classmethod
    def of_leaves(cls, leaves: Iterable[Keys]) -> Self:
        """With no hierarchy, so that any total may be named."""
        ordered = sorted(leaves)
        return cls(ordered, [level_of(ordered[0])])

    def find(self, nodes: Sequence[Keys | str]) -> list[Keys | None]:
        """Each node's keys in full, or None where there is no such node."""
        written = {node: self.as_keys(node) for node in set(nodes)}
        members = self.members(list(written.values()))
        found = {keys: self._completed(keys, leaves) for keys, leaves in members.items() if leaves}
        return [found.get(written[one]) for one in nodes]

    def as_keys(self, node: Keys | str) -> Keys:
        """Whether or not it exists. Empty for a name that cannot be taken apart."""
        return self._spelled(self._parsed(node) if isinstance(node, str) else node)

    def members(self, nodes: Sequence[Keys]) -> dict[Keys, list[Keys]]:
        distinct = [keys for keys in set(nodes) if keys]
        columns = summing_matrix(distinct, self.leaves).tolil().rows if distinct else []
        found = zip(distinct, columns, strict=True)
        return {(): []} | {keys: [self.leaves[at] for at in row] for keys, row in found}

    def unknown_labels(self, keys: Keys) -> list[str | None]:
        return [one for one, labels in zip(keys, self._labels, strict=True) if one not in labels]

    def hint(self, node: Keys | str) -> str:
        name = node if isinstance(node, str) else combo_name(node)
        nearest = get_close_matches(name, [*self._names, *set[str]().union(*self._labels)], 1, 0.8)
        advice = f"; did you mean {quoted(nearest[0])}?" if nearest not in ([], [name]) else ""
        return f"{quoted(name)}{advice}"

    def _parsed(self, text: str) -> Keys:
        """A combo's name, a label that only one key has, `Total`, or a total's name."""
        if text in self._names:
            return self._names[text]
        having = [loose_label(text) in spellings for spellings in self._spellings]
        if sum(having) == 1 or (not any(having) and loose_label(text) in _EVERYTHING):
            return tuple(text if has else None for has in having)
        parts = text.split("--")
        return tuple(parts) if len(parts) == len(having) else ()

    def _spelled(self, keys: Keys) -> Keys:
        return tuple(label and self._label(at, label) for at, label in enumerate(keys))

    def _label(self, position: int, text: str) -> str | None:
        """As the history spells it, where case and outer spaces leave no doubt."""
        if text in self._labels[position]:
            return text
        if spellings := self._spellings[position].get(loose_label(text)):
            return spellings[0] if len(spellings) == 1 else text
        return None if loose_label(text) in _EVERYTHING else text

    def _completed(self, keys: Keys, members: list[Keys]) -> Keys | None:
        """A country implies its region. Without a hierarchy, any total may be named."""
        given = set(level_of(keys))
        shared = {at for at in range(len(keys)) if len({leaf[at] for leaf in members}) == 1}
        for level in self.levels:
            if given <= set(level) <= shared:
                return tuple(label if at in level else None for at, label in enumerate(members[0]))
        return keys if len(self.levels) == 1 else None

    @cached_property
    def _names(self) -> dict[str, Keys]:
        return {combo_name(keys): keys for keys in self.leaves}

    @cached_property
    def _labels(self) -> list[set[str]]:
        return [set(map(str, labels)) for labels in zip(*self.leaves, strict=True)]

    @cached_property
    def _spellings(self) -> list[dict[str, list[str]]]:
        spellings: list[dict[str, list[str]]] = [{} for _ in self._labels]
        for labels, found in zip(self._labels, spellings, strict=True):
            for label in labels:
                found.setdefault(loose_label(label), []).append(label)
        return spellings


def loose_label(label: str) -> str:
    """The same for all the ways in which people type or save one key value."""
    text = label.strip().removeprefix("'")  # as an export guards against formulas
    return normalize("NFKC", text).casefold()
