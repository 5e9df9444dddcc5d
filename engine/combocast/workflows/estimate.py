"""How long `iterate` will take, from a few costs.

`python -m benchmarks.estimates` holds them against real panels, and `benchmarks.growth` shows what
Spark adds to large ones.
"""

from dataclasses import dataclass

from combocast.core import tuning
from combocast.core.task import Effort
from combocast.models.registry import panel_models
from combocast.settings import Settings


@dataclass(frozen=True)
class _Costs:
    """In core-seconds, for all the stages together."""

    series: float
    period: float  # of one series' history
    training: float  # of the global model, once the panel has all the examples that it takes


_COSTS: dict[Effort, _Costs] = {
    "fast": _Costs(series=0.036, period=0.00012, training=3.3),
    "balanced": _Costs(series=0.048, period=0.00013, training=5),
    "thorough": _Costs(series=3.0, period=0.005, training=60),
}
_PER_DRIVER = 0.25  # as a share of a series' cost without any
_AMPLE_PERIODS = 10_000  # in the whole panel, for those examples
_AROUND_THE_JOB = {"local": 12, "spark": 90}  # seconds that more cores do not shorten
_TIMES_THE_WORK = {"local": 1.0, "spark": 1.7}  # for the engine's own queries and commits


def seconds_for(settings: Settings, series: int, periods: int, workers: int) -> float:
    """`series` counts the totals too, and `periods` is the average one's history."""
    costs = _COSTS[settings.effort]
    drivers = 1 + _PER_DRIVER * len(settings.external_regressors)
    work = series * (costs.series + costs.period * periods) * drivers
    is_trained = any(model.is_trained for model in panel_models(settings.task))
    if is_trained and series >= tuning.FEWEST_PANEL_SERIES:
        work += costs.training * min(series * periods / _AMPLE_PERIODS, 1)
    shared = work * _TIMES_THE_WORK[settings.engine] / max(min(workers, series), 1)
    return _AROUND_THE_JOB[settings.engine] + shared
