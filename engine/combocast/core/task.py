"""What is asked of every combo in a job."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from combocast.core.prior import Prior

Effort = Literal["fast", "balanced", "thorough"]
Metric = Literal["wmape", "mape", "mae", "rmse"]


class Named(Protocol):
    @property
    def name(self) -> str: ...


@dataclass(frozen=True)
class Task:
    horizon: int
    effort: Effort = "balanced"
    negative_forecast: bool | None = None  # by default, each series keeps its history's signs
    fiscal_year_start: int = 1
    holiday_country: str | None = None
    time_zone: str | None = None
    seed: int = 123
    priors: Mapping[int, Prior] = field(default_factory=dict, compare=False)  # by origin

    back_test_scenarios: int | None = None
    back_test_spacing: int | None = None
    max_silent_periods: int | None = None
    # For a search on one series. A batch shares its folds and measures, so these are no settings.
    metric: Metric | None = None
    holdout: int | None = None

    models_to_run: tuple[str, ...] | None = None
    models_not_to_run: tuple[str, ...] = ()
    extra_models: tuple[str, ...] = ()
    own_models: tuple[Named, ...] = ()  # the registered ones that are named above
    run_local_models: bool = True
    run_global_models: bool | None = None
    foundation_models: tuple[str, ...] = ()
    foundation_weights: str | None = None

    description: str = ""
    weighted_mape_goal: float = 0.03
    max_iter: int = 3
    max_steps: int = 12
    send_values: bool = True  # whether a planner may be told figures in the series' own units
