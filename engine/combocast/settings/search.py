"""Settings that steer the search for each combo's forecast, and say when an update repeats it."""

from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator, model_validator

from combocast.core.task import Effort
from combocast.llm.settings import Llm
from combocast.models.protocols import LocalModel
from combocast.models.registry import (
    ALIASES,
    FOUNDATION_MODELS,
    LOCAL_MODELS,
    model_names,
    registered,
)
from combocast.settings.group import Group, Location, Mark


class SearchSettings(Group):
    llm: Llm | None = None
    llm_revisions: bool | None = None  # by default, wherever the LLM searches or reads notes
    description: str = Field("", max_length=4000)
    effort: Effort = "balanced"
    weighted_mape_goal: Annotated[float, Mark.FRACTION] = Field(0.03, ge=0, allow_inf_nan=False)
    max_iter: int = Field(3, ge=0, le=50)
    max_steps: int = Field(12, ge=1, le=100)
    seed: int = Field(123, ge=0, lt=2**31)

    back_test_scenarios: int | None = Field(None, ge=1, le=100)
    back_test_spacing: int | None = Field(None, ge=1)
    max_silent_periods: int | None = Field(None, ge=0)

    models_to_run: tuple[str, ...] | None = Field(None, min_length=1)
    models_not_to_run: tuple[str, ...] = ()
    extra_models: tuple[str, ...] = Field((), max_length=4)
    foundation_models: tuple[str, ...] = ()
    foundation_weights: Annotated[str | None, Mark.LOCATION] = None
    run_global_models: bool | None = None
    run_local_models: bool = True

    negative_forecast: bool | None = None
    holiday_country: str | None = None
    weekly_to_daily: bool = False

    @property
    def send_values(self) -> bool:
        return self.llm is None or self.llm.send_values

    @property
    def own_models(self) -> tuple[LocalModel, ...]:
        return registered((*(self.models_to_run or ()), *self.extra_models))

    @field_validator("foundation_models")
    @classmethod
    def _are_foundation_models(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if others := [name for name in names if name not in FOUNDATION_MODELS]:
            choices = ", ".join(FOUNDATION_MODELS)
            raise ValueError(f"{others[0]} is not a foundation model; use {choices}")
        return names

    @field_validator("models_to_run", "models_not_to_run", "extra_models")
    @classmethod
    def _are_models(cls, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        models = model_names()
        for name in names or ():
            if name not in models:
                nearest = get_close_matches(name, models, 1)
                hint = f"did you mean {nearest[0]}?" if nearest else f"use {', '.join(models)}."
                raise ValueError(
                    f"{name} is not a model; {hint} If it is your own, call "
                    "combocast.register_model first, in the program that runs the job"
                )
        return names and tuple(dict.fromkeys(ALIASES.get(name, name) for name in names))

    @field_validator("extra_models")
    @classmethod
    def _are_per_series(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if name in FOUNDATION_MODELS:
                raise ValueError(f"{name} belongs in foundation_models")
            if name not in LOCAL_MODELS and not registered((name,)):
                raise ValueError(f"{name} is not a model of one series; list it in models_to_run")
        return names


class NoteSettings(Group):
    notes: Location = None
    llm_events: Literal["propose", "apply"] | None = None  # with None, no note is read

    @model_validator(mode="before")
    @classmethod
    def _notes_are_read(cls, values: Any) -> Any:
        if isinstance(values, dict) and values.get("notes") and not values.get("llm_events"):
            return {**values, "llm_events": "propose"}
        return values


class UpdateSettings(Group):
    allow_iterate_forecast: bool = False

    degradation_threshold: Annotated[float, Mark.FRACTION] = Field(0.2, ge=0, allow_inf_nan=False)
    degradation_versions: int = Field(3, ge=1)
    max_degraded_share: Annotated[float, Mark.FRACTION] = Field(0.4, ge=0, le=1)

    # New series and failed ones are each held to the larger of these two.
    max_default_series: int = Field(10, ge=0)
    max_default_share: Annotated[float, Mark.FRACTION] = Field(0.2, ge=0, allow_inf_nan=False)
