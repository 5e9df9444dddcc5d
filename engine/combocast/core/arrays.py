"""The kinds of array. Floats can be fields of stored records."""

from binascii import a2b_base64, b2a_base64
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator


def _stored(values: NDArray[np.float64]) -> Any:
    """A row as the base64 of its doubles, which is half as long as digits and needs no parsing."""
    if values.ndim != 1:
        return values.tolist()
    return b2a_base64(values.astype("<f8", copy=False).tobytes(), newline=False).decode()


def _loaded(stored: Any) -> NDArray[np.float64]:
    """In a list, null is NaN."""
    if isinstance(stored, str):
        return np.frombuffer(a2b_base64(stored), "<f8").copy()
    return np.asarray(stored, dtype=float)


Floats = Annotated[NDArray[np.float64], PlainValidator(_loaded), PlainSerializer(_stored)]
Ints = NDArray[np.int64]
Dates = NDArray[np.datetime64]
Flags = NDArray[np.bool_]


def median(values: Floats) -> float:
    """Of values with no NaN. On the short arrays of one series, numpy's takes ten times as long."""
    ranked = np.sort(values)
    return float(ranked[(len(ranked) - 1) // 2] + ranked[len(ranked) // 2]) / 2


def mean_of(values: Floats) -> Floats:
    """Each row's mean without its NaN; zero if there is nothing else."""
    counts = np.count_nonzero(~np.isnan(values), axis=1)
    return np.asarray(np.nansum(values, axis=1) / np.maximum(counts, 1))


def near_range(values: Floats, history: Floats) -> Floats:
    """Held to within half of the history's range beyond either end of it."""
    low, high = history.min(axis=-1, keepdims=True), history.max(axis=-1, keepdims=True)
    return np.asarray(np.clip(values, low - (high - low) / 2, high + (high - low) / 2))
