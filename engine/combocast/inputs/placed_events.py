"""Events with the keys that they name, and those of them that fall to one combo."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.event import Event
from combocast.core.series import Keys
from combocast.hierarchy.levels import keys_at, level_of
from combocast.settings import Settings
from combocast.settings.data import Selector
from combocast.tables.layout import Layout

DISCONTINUED = "discontinued"
_EXCLUDED = "excluded"


@dataclass(frozen=True)
class Placed:
    keys: Keys  # None for all of a key's values
    event: Event
    leaves: int = 1  # that it covers
    volume: float = 0.0  # of those leaves in the last year, by which an amount is shared out
    # The volumes that count for those series that had a one-off in it.
    usual: Mapping[Keys, float] = field(default_factory=dict, compare=False)
    but: tuple[Keys, ...] = ()  # for the LLM's: those of which a person has said otherwise
    spans_measures: bool = False  # whether it was said of several at once
    is_proposed: bool = False  # by the LLM

    def share_of(self, keys: Keys, volume: float) -> float:
        return self.usual.get(keys, volume) / self.volume if self.volume else 1 / self.leaves


class EventIndex:
    """The stated events, and the settings that are short for some. It takes a combo's labels."""

    def __init__(self, stated: Sequence[Placed], settings: Settings, layout: Layout) -> None:
        self._layout = layout
        self._excluded: list[Placed] = []
        self._by_keys: dict[Keys, list[Placed]] = defaultdict(list)
        for placed in (*stated, *discontinued(settings, layout), *exclusions(settings, layout)):
            if placed.event.name == _EXCLUDED:
                self._excluded.append(placed)
            else:
                self._by_keys[layout.widened(placed.keys)].append(placed)
        self._levels = {level_of(keys) for keys in self._by_keys}

    def __bool__(self) -> bool:
        return bool(self._by_keys or self._excluded)

    def of(self, keys: Keys, volume: float) -> tuple[Event, ...]:
        """In order of time. A total gets those that are the same for all of its leaves."""
        part_in, end = self._layout.measures.of(keys).part_in, self._layout.end
        events = [
            replace(event, share=placed.share_of(keys[: len(self._layout.keys)], volume))
            for placed in self._covering(keys)
            if None not in keys or (placed.event.amount is None and placed.event.kind != "launch")
            if not any(share_a_leaf(keys, other) for other in placed.but)
            if (event := part_in(placed.event, end) if placed.spans_measures else placed.event)
        ]
        # A total that may hold an excluded leaf is as distorted as the leaf.
        events += [placed.event for placed in self._excluded if share_a_leaf(keys, placed.keys)]
        return tuple(sorted(events, key=lambda event: (event.first, repr(event))))

    def of_parts(self, keys: Keys, values: Floats, start: int) -> list[Event]:
        """For a total: a one-off for each far-out value that an event in its series explains."""
        if None not in keys or not self._by_keys or np.isnan(values).all():
            return []
        low, high = np.nanquantile(values, [0.25, 0.75])
        room = tuning.FAR_OUT * (high - low)
        periods = start + np.flatnonzero((values < low - room) | (values > high + room))
        explained = {
            int(period)
            for others in (self._by_keys if len(periods) else ())
            if share_a_leaf(keys, others) and set(level_of(others)) - set(level_of(keys))
            for placed in self._by_keys[others]
            for period in periods[placed.event.disturbs(periods)]
        }
        return [
            Event("one_off", "one_off: in a part", at, at, known_from=at)
            for at in sorted(explained)
        ]

    def _covering(self, keys: Keys) -> Iterator[Placed]:
        for level in self._levels:
            if all(keys[at] is not None for at in level):
                yield from self._by_keys.get(keys_at(keys, level), ())


def discontinued(settings: Settings, layout: Layout) -> list[Placed]:
    closure = Event("closed", DISCONTINUED, layout.end + 1, None)
    return [Placed(keys_picked(selector, layout), closure) for selector in settings.discontinued]


def exclusions(settings: Settings, layout: Layout) -> Iterator[Placed]:
    for span in settings.exclude_periods:
        first, _ = layout.calendar.holding(span.start)
        _, last = layout.calendar.holding(span.end or span.start)
        yield Placed(keys_picked(span.where, layout), Event("constrained", _EXCLUDED, first, last))


def keys_picked(selector: Selector, layout: Layout) -> Keys:
    labels = tuple(selector.get(label.name) for label in layout.labels)
    return labels if any(labels[len(layout.keys) :]) else labels[: len(layout.keys)]


def share_a_leaf(keys: Keys, others: Keys) -> bool:
    """As far as both tell: to be sure of a series, give its labels."""
    return all(None in pair or pair[0] == pair[1] for pair in zip(keys, others, strict=False))
