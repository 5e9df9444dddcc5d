"""Settings that steer the search for each combo's forecast."""

from typing import Self

from pydantic import Field, model_validator

from combocast.core.task import Effort
from combocast.llm.template import Llm
from combocast.settings.group import Group


class SearchSettings(Group):
    llm: Llm | None = None
    description: str = Field("", max_length=4000)
    effort: Effort = "balanced"
    weighted_mape_goal: float = Field(0.03, ge=0)
    max_iter: int = Field(3, ge=0, le=50)
    max_steps: int = Field(12, ge=1, le=100)
    seed: int = Field(123, ge=0, lt=2**31)

    back_test_scenarios: int | None = Field(None, ge=1, le=100)
    back_test_spacing: int | None = Field(None, ge=1)
    max_silent_periods: int | None = Field(None, ge=0)

    models_to_run: tuple[str, ...] | None = Field(None, min_length=1)
    models_not_to_run: tuple[str, ...] = ()
    run_global_models: bool | None = None
    run_local_models: bool = True

    negative_forecast: bool = False
    fiscal_year_start: int = Field(1, ge=1, le=12)
    holiday_country: str | None = None
    weekly_to_daily: bool = False

    @model_validator(mode="after")
    def _some_model_runs(self) -> Self:
        if self.run_global_models is False and not self.run_local_models:
            raise ValueError("run_global_models and run_local_models are both off: turn one on")
        return self
