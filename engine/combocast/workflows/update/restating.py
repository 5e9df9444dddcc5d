"""Find where a series' history was changed after it had been used."""

from collections.abc import Iterable

import numpy as np

from combocast.core.arrays import Floats
from combocast.core.series import Regressor, Series


def restated_from(old: Series, new: Series, regressors: Iterable[str]) -> int | None:
    """The first period that differs. Dropping the oldest periods restates nothing."""
    pairs = [(old.values, new.values)]
    for name in regressors:
        if name in old.regressors and name in new.regressors:
            before = old.regressors[name]
            pairs.append((before.values, _coded_as(before, new.regressors[name])))
    length = max(old.end + 1 - new.start, 0)
    same = np.ones(length, bool)
    for was, now in pairs:
        aligned = Series(old.calendar, old.start, was).after(new.start - 1, length)
        same &= np.isclose(aligned, now[:length], rtol=1e-9, atol=0, equal_nan=True)
    return None if same.all() else new.start + int(same.argmin())


def _coded_as(old: Regressor, new: Regressor) -> Floats:
    """A new label shifts the positions of those that sort after it."""
    if not new.labels:
        return new.values
    positions = {label: position for position, label in enumerate(old.labels)}
    codes = np.array([*(positions.get(label, -1) for label in new.labels), np.nan])
    return np.asarray(codes[np.nan_to_num(new.values, nan=-1).astype(int)])
