"""How long `iterate` will take, from a few measured costs.

`python -m benchmarks.estimates` holds them against real panels, and `benchmarks.growth` gives the
cost of large ones.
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
    period: float  # of a series' history
    global_model: float  # whose examples are capped, so that few series cost it as much as many


_COSTS: dict[Effort, _Costs] = {
    "fast": _Costs(series=0.02, period=0.00015, global_model=4),
    "balanced": _Costs(series=0.03, period=0.0002, global_model=8),
    "thorough": _Costs(series=3.0, period=0.01, global_model=60),
}
_PER_DRIVER = 0.25  # added to the cost of a period, as a share of it
_AROUND_THE_JOB = {"local": 8, "spark": 60}  # seconds that more cores do not shorten
_WORK_ON = {"local": 1.0, "spark": 1.5}  # Spark's own queries and commits add to every series'


def seconds_for(settings: Settings, series: int, periods: int, workers: int) -> float:
    """`series` counts the totals too, and `periods` is the average one's history."""
    costs = _COSTS[settings.effort]
    drivers = 1 + _PER_DRIVER * len(settings.external_regressors)
    work = series * (costs.series + costs.period * periods * drivers)
    if any(model.is_trained for model in panel_models(settings.task)):
        work += costs.global_model * (series >= tuning.FEWEST_PANEL_SERIES)
    shared = work * _WORK_ON[settings.engine] / max(min(workers, series), 1)
    return _AROUND_THE_JOB[settings.engine] + shared
