"""Series that are alike are worked on together, as the rows of an array."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import TypeVar

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.series import Series

_Item = TypeVar("_Item")

_MOST_CELLS = 2**21  # so that a block stays in the processor's cache
_CELLS_PER_PERIOD = 64  # about as many as running medians need


def blocks(
    items: Iterable[_Item], kind: Callable[[_Item], Hashable], cells: Callable[[_Item], int]
) -> Iterator[list[_Item]]:
    """Each of one kind. Few items are held at a time, so like ones should come together."""
    waiting: dict[Hashable, list[_Item]] = {}
    held = 0
    for item in items:
        waiting.setdefault(kind(item), []).append(item)
        if (held := held + cells(item)) > _MOST_CELLS:
            yield from waiting.values()
            waiting, held = {}, 0
    yield from waiting.values()


def by_length(histories: Iterable[Series]) -> Iterator[tuple[list[Series], Floats]]:
    """Blocks of one length, with their values."""
    for block in blocks(histories, _length, lambda history: _CELLS_PER_PERIOD * _length(history)):
        yield block, np.array([history.values for history in block])


def _length(history: Series) -> int:
    return len(history.values)
