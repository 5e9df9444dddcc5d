"""Events with the keys that they name, and those of them that fall to one combo."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from combocast.core.calendar import first_and_last
from combocast.core.event import Event
from combocast.core.series import Keys
from combocast.hierarchy.levels import level_of
from combocast.settings import Settings
from combocast.settings.data import Selector

DISCONTINUED = "discontinued"


@dataclass(frozen=True)
class Placed:
    keys: Keys  # None for all of a key's values
    event: Event
    leaves: int = 1  # that it covers
    volume: float = 0.0  # of those leaves in the last year, by which an amount is shared out
    but: tuple[Keys, ...] = ()  # for the LLM's: those of which a person has said otherwise


class EventIndex:
    """The stated events, and the settings that are short for some."""

    def __init__(self, stated: Sequence[Placed], settings: Settings, end: int) -> None:
        self._excluded = list(exclusions(settings))
        self._by_keys: dict[Keys, list[Placed]] = defaultdict(list)
        for one in (*stated, *discontinued(settings, end)):
            self._by_keys[one.keys].append(one)
        self._levels = {level_of(keys) for keys in self._by_keys}

    def of(self, keys: Keys, volume: float) -> tuple[Event, ...]:
        """In order of time. A total gets those that are the same for all of its leaves."""
        events = [
            replace(one.event, share=volume / one.volume if one.volume else 1 / one.leaves)
            for one in self._covering(keys)
            if None not in keys or (one.event.amount is None and one.event.kind != "launch")
            if not any(share_a_leaf(keys, other) for other in one.but)
        ]
        # A total that may hold an excluded leaf is as distorted as the leaf.
        events += [one.event for one in self._excluded if share_a_leaf(keys, one.keys)]
        return tuple(sorted(events, key=lambda one: (one.first, repr(one))))

    def _covering(self, keys: Keys) -> Iterator[Placed]:
        for level in self._levels:
            if all(keys[at] is not None for at in level):
                selector = tuple(key if at in level else None for at, key in enumerate(keys))
                yield from self._by_keys.get(selector, ())


def discontinued(settings: Settings, end: int) -> list[Placed]:
    closure = Event("closed", DISCONTINUED, end + 1, None)
    return [Placed(_keys(one, settings), closure) for one in settings.discontinued]


def exclusions(settings: Settings) -> Iterator[Placed]:
    for span in settings.exclude_periods:
        first, _ = first_and_last(span.start, settings.frequency)
        _, last = first_and_last(span.end or span.start, settings.frequency)
        yield Placed(_keys(span.where, settings), Event("constrained", "excluded", first, last))


def _keys(selector: Selector, settings: Settings) -> Keys:
    return tuple(map(selector.get, settings.combo_variables))


def share_a_leaf(keys: Keys, others: Keys) -> bool:
    return all(None in pair or pair[0] == pair[1] for pair in zip(keys, others, strict=True))
