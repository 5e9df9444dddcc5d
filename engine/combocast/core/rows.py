"""Arithmetic on equally long series at once. Time is the last axis, and no row affects another."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from combocast.core.arrays import Flags, Floats

_Key = TypeVar("_Key", bound=Hashable)

_VALUES_AT_ONCE = 16_000  # so that the work on a stack stays in the processor's cache
_BLOCK = 24  # periods of a recursion that one matrix product covers


def groups(keys: Iterable[_Key]) -> dict[_Key, list[int]]:
    """The positions at which each key occurs."""
    positions = defaultdict(list)
    for position, key in enumerate(keys):
        positions[key].append(position)
    return positions


def stacks(arrays: Sequence[Floats]) -> Iterator[tuple[list[int], Floats]]:
    """The equally long ones as the rows of a table, with their positions among `arrays`."""
    for length, positions in groups(map(len, arrays)).items():
        size = _VALUES_AT_ONCE // (length + 1) + 1
        for first in range(0, len(positions), size):
            part = positions[first : first + size]
            yield part, np.array([arrays[position] for position in part], dtype=float)


def records(*columns: NDArray[Any]) -> Iterator[tuple[Any, ...]]:
    """For each row, its entry in every column, as plain numbers."""
    return zip(*(column.tolist() for column in columns), strict=True)


def dots(left: Floats, right: Floats) -> Floats:
    products: Floats = np.einsum("...t,...t->...", left, right)
    return products


def centred(values: Floats) -> Floats:
    return np.asarray(values - values.sum(axis=-1, keepdims=True) / values.shape[-1])


def changes(values: Floats) -> Floats:
    """From each period to the next, and from zero to the first."""
    return np.concatenate([values[..., :1], values[..., 1:] - values[..., :-1]], axis=-1)


def medians(values: Floats) -> Floats:
    """Without the NaNs, as a column. Numpy's takes several times as long on short rows."""
    ranked = np.sort(values.reshape(-1, values.shape[-1]))
    rows, counts = np.arange(len(ranked)), (~np.isnan(ranked)).sum(axis=1)
    middles: Floats = (ranked[rows, (counts - 1) // 2] + ranked[rows, counts // 2]) / 2
    return middles.reshape(*values.shape[:-1], 1)


def windows(values: Floats, width: int) -> Floats:
    """Each run of `width` periods, along a new last axis."""
    values = np.ascontiguousarray(values, float)
    shape = (*values.shape[:-1], values.shape[-1] - width + 1, width)
    return np.ndarray(shape, float, values, strides=(*values.strides[:-1], 8, 8))


def running_median(values: Floats, width: int, is_sampled: bool = True) -> Floats:
    """Mirrored at the ends. A wide window may be sampled evenly about its middle."""
    half = (min(width, values.shape[-1]) - 1) // 2
    stride = half // 16 + 1 if is_sampled else 1
    reach = half // stride
    edge = stride * reach
    parts = [values[..., edge:0:-1], values, values[..., -2 : -edge - 2 : -1]]
    around = windows(np.concatenate(parts, -1), 2 * edge + 1)[..., ::stride].copy()
    around.sort()
    return around[..., reach]


def moving_sums(values: Floats, weights: Floats) -> Floats:
    """Of each run that is as long as the weights."""
    sums = np.correlate(values.ravel(), weights, "full")[len(weights) - 1 :].reshape(values.shape)
    return sums[..., : values.shape[-1] - len(weights) + 1]


def by_cycle(values: Floats, period: int, padding: float = np.nan) -> Floats:
    """With time as two axes: the cycle, then the position in it."""
    *rows, length = values.shape
    padded = np.full((*rows, length + -length % period), padding, dtype=float)
    padded[..., :length] = values
    return padded.reshape(*rows, -1, period)


def median_by_position(values: Floats, period: int) -> Floats:
    """For each value, that of all at its position in the cycle; zero if they are all NaN."""
    pattern = medians(by_cycle(values, period).swapaxes(-1, -2))[..., 0]
    return repeated(np.where(np.isnan(pattern), 0, pattern), values.shape[-1])


def last_cycles(values: Floats, period: int, most: int | None = None) -> Floats:
    """As `by_cycle`, but only whole cycles, counted back from the end."""
    *rows, length = values.shape
    count = min(length // period, most or length)
    return values[..., length - count * period :].reshape(*rows, count, period)


def repeated(cycle: Floats, length: int) -> Floats:
    return np.asarray(cycle.take(np.arange(length) % cycle.shape[-1], axis=-1))


def least(errors: Floats, floor: Floats | float = 0) -> Flags:
    """Along the first axis, all that are as low as any, so that rounding decides nothing."""
    return np.asarray(errors <= errors.min(axis=0) * (1 + 1e-9) + floor)


def decayed_sums(values: Floats, decays: tuple[float, ...]) -> Floats:
    """`sums[t] = values[t] + decay * sums[t - 1]`, by decay, row and period.

    The values are by row and period, or have the axis for the decays already. Within a block
    of periods the recursion is a matrix product, and from block to block it is itself again.
    """
    powers, (rows, length) = _powers(decays), values.shape[-2:]
    if length <= _BLOCK:
        return np.ascontiguousarray(values) @ powers[:, :length, :length]
    padded = np.zeros((len(decays), rows, length + -length % _BLOCK))
    padded[..., :length] = values
    blocks = padded.reshape(len(decays), -1, _BLOCK)
    ends = (blocks @ powers[..., -1:]).reshape(len(decays), rows, -1)
    carried = decayed_sums(ends[..., :-1], tuple(decay**_BLOCK for decay in decays))
    padded[..., _BLOCK::_BLOCK] += powers[:, :1, 1:2] * carried
    return (blocks @ powers).reshape(padded.shape)[..., :length]


@lru_cache(maxsize=64)
def _powers(decays: tuple[float, ...]) -> Floats:
    """By decay, what is left of a value in one period of a block at each later one."""
    lags = np.abs(np.arange(_BLOCK) - np.arange(_BLOCK)[:, None])
    return np.asarray(np.triu(np.reshape(decays, (-1, 1, 1)) ** lags))
