"""What the trees are told of a window: the network's forecast, and how others differ from it."""

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Floats, Ints, mean_of
from combocast.core.candidate import Recipe
from combocast.core.frequency import Frequency
from combocast.models.panel.combonet.averages import averages, changes
from combocast.models.panel.combonet.features import Features
from combocast.models.panel.combonet.model import Outlook

# A name may come several times, for its variants. Each is by step and window, or by window alone.
Columns = list[tuple[str, Floats]]
_TRAITS = ("history_length", "zero_share", "pause", "season_strength", "growth", "roughness")


class Baseline:
    """The network's forecast and its likely error, by step and window, in the series' units."""

    def __init__(self, history: Floats, steps: Ints, frequency: Frequency) -> None:
        self._history, self._steps = history, steps
        self._features = features = Features(history, steps, frequency)
        self.window = window = features.window
        self.outlook = outlook = Outlook.of(features)
        self.is_sparse = averages(window.values == 0, window.seen, np.inf)[0] >= tuning.SPARSE_SHARE
        self.forecast = outlook.point(self.is_sparse)
        usual = (outlook.quantile(0.9) - outlook.quantile(0.1)) / 2.5
        widest = (outlook.quantile(0.975) - outlook.quantile(0.025)) / 4
        unit = np.where(self.is_sparse, np.maximum(usual, widest), usual)
        self.unit = unit + 0.02 * features.unit * window.scale  # zero for a constant

    def in_units(self, amounts: Floats) -> Floats:
        return amounts / np.where(self.unit > 0, self.unit, np.inf)

    @property
    def naive_error(self) -> Floats:
        """The scale of MASE."""
        window = self.window
        moves, paired = changes(window.values, window.seen, window.frequency.season)
        error = averages(np.abs(moves), paired, np.inf)[0] * window.scale
        return np.asarray(np.where((error > 0) & ~self.is_sparse, error, self.unit))

    def corrected(self, corrections: Floats) -> Floats:
        """Not beyond zero where the window never was."""
        values = self.forecast + self.unit * corrections
        return np.where(self.window.is_positive * self.window.sign * values < 0, 0, values)

    def columns(self, recipe: Recipe) -> Columns:
        features, outlook, forecast = self._features, self.outlook, self.forecast
        scale = self.window.sign * self.window.scale
        plain = features.plain * scale - forecast
        low, median, high = map(outlook.quantile, (0.1, 0.5, 0.9))
        distances = [
            ("plain_forecast", plain),
            ("skew", outlook.mean - median),
            ("skew", low + high - 2 * median),
            ("noise", features.unit * self.window.scale),
            *((name, values - forecast) for name, values in self._asked_for(recipe)),
        ]
        for name, rows in features.alternatives.items():
            shift = 0 if name.endswith("season") else plain
            distances += [(name, row * scale + shift) for row in rows[::2]]
        return [
            ("step", self._steps.astype(float)),
            ("uncertainty", 1 / (1 + self.in_units(np.abs(forecast)))),
            *((name, self.in_units(amounts)) for name, amounts in distances),
            *((name, row) for name in _TRAITS for row in features.traits[name][::2]),
        ]

    def _asked_for(self, recipe: Recipe) -> Columns:
        history = self._history
        return [
            *((f"lag_{lag}", history[-lag]) for lag in recipe.lags if lag <= len(history)),
            *((f"mean_{span}", mean_of(history[-span:].T)) for span in recipe.rolling_windows),
        ]
