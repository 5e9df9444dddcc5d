"""Which signs a history has: a usual one, and perhaps the other too."""

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Flags, Floats


def bounds_of(sides: Floats | int) -> tuple[Floats, Floats]:
    """Floors and ceilings. A side is 1 for never negative, -1 for never positive, 0 for either."""
    return np.where(sides > 0, 0.0, -np.inf), np.where(sides < 0, 0.0, np.inf)


def on_side(values: Floats, side: int) -> Floats:
    """With zero in place of any on the other side."""
    return values if not side else np.maximum(values, 0.0) if side > 0 else np.minimum(values, 0.0)


def usual_sign(values: Floats) -> int:
    """That of most values, or in a tie of the last. So no one credit decides, however large."""
    if not np.count_nonzero(values < 0):
        return 1
    signs = np.sign(values[np.abs(values) > 0])
    return int(np.sign(signs.sum()) or signs[-1])


def swings(values: Floats, year: int) -> bool:
    """Whether the other sign is more than a stray entry. `year` is in periods."""
    if not np.count_nonzero(values < 0):
        return False
    values = values * usual_sign(values)
    return bool((values < 0).any()) and (_is_material(values) or _is_seasonal(values < 0, year))


def _is_material(upright: Floats) -> bool:
    """In some stretch up to the end, so that a series which has only just crossed zero counts."""
    newest_first = upright[np.abs(upright) > 0][::-1]
    lengths = np.arange(1, len(newest_first) + 1)
    is_often = np.cumsum(newest_first < 0) >= np.clip(lengths / 3, 2, tuning.MOST_STRAYS + 1)
    share = np.cumsum(np.maximum(-newest_first, 0)) / np.cumsum(np.abs(newest_first))
    return bool((is_often & (share >= tuning.STRAY_SHARE)).any())


def _is_seasonal(is_other: Flags, year: int) -> bool:
    """As a loss in every January is, however small. Two years in a row may be chance."""
    years = min(len(is_other) // year, tuning.MOST_STRAYS + 1)
    if years < 2:
        return False
    by_year = is_other[-years * year :].reshape(years, year)
    return bool(by_year.all(axis=0).sum() >= max(by_year[-1].sum() / 2, 1))
