"""A series in a few hundred characters, however long it is."""

from itertools import count
from math import ceil, floor, log10
from typing import Any

import numpy as np

from combocast.agent.notes.surprise import means_of
from combocast.core.arrays import Floats
from combocast.core.rows import groups
from combocast.core.series import Series
from combocast.effects.effect import Explanation

_LATEST, _MOST_MEANS = 56, 28
_MOST_EFFECTS, _MOST_SPELLS = 5, 3
_DATED = ("shock", "event", "closure")


def index_unit(history: Series) -> float:
    """What 1 is worth in an index whose mean size, zeros apart, is 100."""
    sizes = np.abs(history.observed)
    return float(sizes[sizes > 0].mean()) / 100 if sizes.any() else 1.0


class Picture:
    def __init__(self, history: Series, unit: float = 1.0) -> None:
        """Figures are written as multiples of `unit`, and most of them to three digits."""
        self._history, self._unit = history, unit
        sizes = np.abs(history.observed[history.observed != 0]) / unit
        power = floor(log10(np.quantile(sizes, 0.9))) - 2 if len(sizes) else 0
        self._times, self._decimals = 10 ** max(power, 0), max(-power, 0)

    def values(self) -> dict[str, Any]:
        """The latest one by one, and all the earlier ones as means. `_` was not observed."""
        values, season = self._history.values, min(self._history.frequency.seasons)
        older = len(values) - _LATEST if len(values) > _LATEST + _MOST_MEANS else 0
        shown: dict[str, Any] = {"times": self._times} if self._times > 1 else {}
        if older:
            widths = count(ceil(older / _MOST_MEANS))
            width = next(width for width in widths if not (season % width and width % season))
            means = means_of(width, values[:older])
            shown[f"{self._dates(0, older - 1)}, means of {width}"] = self._row(means)
        return shown | {self._dates(older, len(values) - 1): self._row(values[older:])}

    def taken_out(self, explanation: Explanation) -> dict[str, str]:
        """By name, what each effect had added to the values. Dated ones first, then the largest."""
        values, own = explanation.history.values, -len(self._history.values)
        added: dict[str, Floats] = {}
        for effect in reversed(explanation.effects):
            before, values = values, effect.take_out(values)
            amounts = np.where(np.isnan(before), 0, before - values)[own:]
            added[effect.name] = added.get(effect.name, 0) + amounts
        dated = {effect.name for effect in explanation.effects if effect.source in _DATED}
        dust = 1e-6 * index_unit(self._history)
        added = {name: np.where(abs(added[name]) < dust, 0, added[name]) for name in added}
        names = [name for name, amounts in added.items() if amounts.any()]
        names.sort(key=lambda name: (name not in dated, -np.nansum(np.abs(added[name]))))
        told = {
            name: (self._spells if name in dated else self._range)(added[name])
            for name in names[:_MOST_EFFECTS]
        }
        return told | ({"others": str(len(names) - len(told))} if len(names) > len(told) else {})

    def _spells(self, amounts: Floats) -> str:
        """The largest runs of one sign, each with its mean. NaN marks what is set aside."""
        kinds = np.nan_to_num(np.sign(amounts), nan=2)
        runs = groups(np.cumsum(np.diff(kinds, prepend=0) != 0).tolist()).values()
        spells = [run for run in runs if kinds[run[0]]]
        spells.sort(key=lambda run: (np.nansum(np.abs(amounts[run])), len(run), run[0]))
        told = [
            f"{self._dates(run[0], run[-1])} {self._size(amounts[run].mean())}"
            for run in sorted(spells[-_MOST_SPELLS:])
        ]
        more = len(spells) - len(told)
        return "; ".join(told) + (f"; {more} more" if more else "")

    def _range(self, amounts: Floats) -> str:
        sizes = amounts[amounts != 0]
        ends = dict.fromkeys(map(self._size, (np.fmin.reduce(sizes), np.fmax.reduce(sizes))))
        return f"{' to '.join(ends)} in {len(sizes)} periods"

    def _size(self, amount: float) -> str:
        return "set aside" if np.isnan(amount) else "+" * int(amount > 0) + self._figure(amount)

    def _row(self, values: Floats) -> str:
        return " ".join("_" if np.isnan(value) else self._figure(value) for value in values)

    def _figure(self, value: float) -> str:
        """Only a zero is written as one."""
        shown = float(value) / self._unit / self._times + 0.0
        return f"{rounded:g}" if (rounded := round(shown, self._decimals)) else f"{shown:.1g}"

    def _dates(self, first: int, last: int) -> str:
        dates = self._history.calendar.dates(self._history.start + np.unique([first, last]))
        return "/".join(dates.astype(str))
