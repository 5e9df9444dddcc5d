"""How long `iterate` will take. `python -m benchmarks.estimates` holds it against real panels."""

from combocast.pipeline.fitting.cohorts import count_cohorts
from combocast.settings import Settings
from combocast.tables.layout import Layout

# In seconds of one core.
_PER_COHORT = 1.2  # mostly for growing the trees
_PER_SERIES = 0.001
_PER_VALUE = 0.000035
_PER_DRIVER = 0.5  # as a share of a value's cost without any
_THOROUGH_PER_SERIES, _THOROUGH_PER_VALUE = 3.0, 0.005
_AROUND_THE_JOB = {"local": 3, "spark": 60}  # which more cores do not shorten


def seconds_for(settings: Settings, layout: Layout, series: int, periods: int, cores: int) -> float:
    """`series` counts the totals too, and `periods` is the average one's history."""
    values = series * periods * (1 + _PER_DRIVER * len(settings.external_regressors))
    cohorts, _ = count_cohorts(settings.task, layout, series)
    work = cohorts * _PER_COHORT + series * _PER_SERIES + values * _PER_VALUE
    seconds = work / min(cores, cohorts)  # a cohort takes one core
    if settings.effort == "thorough":
        search = series * _THOROUGH_PER_SERIES + values * _THOROUGH_PER_VALUE
        seconds += search / min(cores, series)
    return _AROUND_THE_JOB[settings.engine] + seconds
