"""The input's series for a reader who knows them by ordinary words, however many there are."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import cached_property
from heapq import nsmallest
from typing import Any

from combocast.core.series import Keys
from combocast.inputs.combos import combo_name
from combocast.statements.history import Leaf
from combocast.statements.names import Directory
from combocast.tables.layout import Layout

_LISTED = 40  # series, or labels of a key
_FOUND = 20
_ALIKE = 0.8


class SeriesIndex(Directory):
    """It gives names and dates, and never a value."""

    def __init__(self, leaves: Mapping[Keys, Leaf], layout: Layout) -> None:
        super().__init__(leaves)
        self._leaves, self._layout = leaves, layout

    def name_of(self, keys: Keys) -> str:
        return combo_name(keys)

    def leaves_named(self, nodes: Sequence[Keys]) -> dict[Keys, list[Keys]]:
        """For each of these, however it is spelt."""
        spelt = {node: self.as_keys(node) for node in set(nodes)}
        members = self.members(list(spelt.values()))
        return {node: members[keys] for node, keys in spelt.items()}

    def overview(self) -> dict[str, Any]:
        names = [key.name for key in self._layout.keys]
        if len(self._leaves) <= _LISTED:
            return {"keys": names, "all_series": list(map(self._described, self.leaves))}
        labels = {
            name: sorted(counts)
            if len(counts) <= _LISTED
            else {"count": len(counts), "examples": nsmallest(3, counts)}
            for name, counts in zip(names, self._labels, strict=True)
        }
        return {"keys": names, "series_count": len(self._leaves), "labels": labels}

    def search(self, words: str) -> dict[str, Any]:
        scores = self._scores(words)
        labels = {
            key.name: {
                label: f"{counts[label]:,} series"
                for label in nsmallest(_FOUND, scores.keys() & counts, lambda x: (-scores[x], x))
            }
            for key, counts in zip(self._layout.keys, self._labels, strict=True)
        }
        totals = {keys: sum(scores[str(label)] for label in keys) for keys in self._leaves}
        best = nsmallest(_FOUND, filter(totals.get, totals), lambda keys: (-totals[keys], keys))
        return {"labels": labels, "series": list(map(self._described, best))}

    def _scores(self, words: str) -> Counter[str]:
        """By label. A word counts for more where it is whole, and where few labels have it."""
        scores: Counter[str] = Counter()
        for word in _words(words):
            near = [known for known in self._having if word in known]
            for known in near or get_close_matches(word, self._having, 5, _ALIKE):
                weight = 100 * (1 + (known == word)) + 100 // len(self._having[known])
                scores.update(dict.fromkeys(self._having[known], weight))
        return scores

    def _described(self, keys: Keys) -> str:
        span, dates = self._leaves[keys].span, self._layout.calendar.dates
        active = f"{dates(span[0])} to {dates(span[-1])}" if span else "no history"
        return f"{combo_name(keys)}: {active}"

    @cached_property
    def _having(self) -> dict[str, set[str]]:
        having: dict[str, set[str]] = {}
        for label in set[str]().union(*self._labels):
            for word in _words(label):
                having.setdefault(word, set()).add(label)
        return having


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())
