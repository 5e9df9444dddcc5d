"""All the settings as one flat, validated model."""

from dataclasses import fields, replace
from typing import Any, Self

from pydantic import ValidationInfo, field_validator, model_validator

from combocast.core.task import Task
from combocast.effects.days import country_code
from combocast.models.registry import allowed_models, panel_models
from combocast.settings.analyst import AnalystSettings
from combocast.settings.data import DataSettings, HierarchySettings
from combocast.settings.distribution import DistributionSettings
from combocast.settings.fiscal import FiscalSettings
from combocast.settings.gate import GateSettings
from combocast.settings.group import Mark
from combocast.settings.measures import MeasureSettings
from combocast.settings.others import OtherSettings
from combocast.settings.platform import PlatformSettings
from combocast.settings.scenarios import ScenarioSettings
from combocast.settings.search import NoteSettings, SearchSettings, UpdateSettings


class Settings(
    AnalystSettings,
    GateSettings,
    ScenarioSettings,
    OtherSettings,
    UpdateSettings,
    NoteSettings,
    DistributionSettings,
    HierarchySettings,
    FiscalSettings,
    MeasureSettings,
    SearchSettings,
    DataSettings,
    PlatformSettings,
):
    @property
    def task(self) -> Task:
        shared = {field.name for field in fields(Task)} - {"horizon", "metric", "holdout", "priors"}
        values = {name: getattr(self, name) for name in shared}
        if self.country_label:
            values["holiday_country"] = None
        return Task(self.forecast_horizon, **values)

    @property
    def revises(self) -> bool:
        """Whether the LLM reviews the series to which something has happened."""
        usually = self.effort != "fast" or self.llm_events is not None
        return self.llm is not None and (
            usually if self.llm_revisions is None else self.llm_revisions
        )

    @property
    def country_label(self) -> str | None:
        """The key or the attribute that gives each series its own holidays."""
        name, columns = self.holiday_country, (*self.combo_variables, *self.attribute_columns)
        return name if name and (name in columns or not country_code(name)) else None

    def decisive(self, with_defaults: bool = False) -> dict[str, Any]:
        """The settings that affect results. Without defaults, a new setting changes nothing."""
        ignored = self.marked(Mark.OPERATIONAL) | {"llm"}
        if self.frequency.has_clock:  # it says which hour the clocks skip
            ignored.remove("time_zone")
        chosen = self.model_dump(mode="json", exclude=ignored, exclude_defaults=not with_defaults)
        if self.own_models:
            chosen["own_models"] = {model.name: model.definition for model in self.own_models}
        return {**chosen, "llm": self.llm.identity()} if self.llm else chosen

    @field_validator("holiday_country")
    @classmethod
    def _is_a_country_or_a_key(cls, name: str | None, info: ValidationInfo) -> str | None:
        attributes = info.data.get("attributes") or ()
        if name is None or name in (*info.data.get("combo_variables", ()), *attributes):
            return name
        if (code := country_code(name)) is None and not isinstance(attributes, str):
            raise ValueError(
                f"{name} has no known holidays; use a code such as US or DE-BY, or name the one "
                "of combo_variables or attributes that holds each series' country"
            )
        return code or name

    @model_validator(mode="after")
    def _some_model_runs(self) -> Self:
        # Extra models are only tried by a search, so they cannot make a forecast alone.
        if not (allowed_models(replace(self.task, extra_models=())) or panel_models(self.task)):
            raise ValueError(
                "no model is left to run: see run_global_models, run_local_models, "
                "models_to_run and models_not_to_run"
            )
        return self
