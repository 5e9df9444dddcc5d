"""The kinds of array. Floats can be fields of stored records."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator

# JSON has no NaN: it is stored as null, which numpy reads back as NaN.
Floats = Annotated[
    NDArray[np.float64],
    PlainValidator(lambda values: np.asarray(values, dtype=float)),
    PlainSerializer(lambda values: values.tolist()),
]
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
