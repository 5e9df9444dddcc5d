"""Settings that say what is read off each forecast's distribution."""

from numbers import Real
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from combocast.core.distribution import Point
from combocast.settings.data import HierarchySettings
from combocast.settings.group import Mark

MAX_QUANTILES = 199


def as_chance(given: Any) -> float:
    """From 0.95 or 95%."""
    text = str(given).strip()
    try:
        chance = round(float(text[:-1]) / 100, 12) if text.endswith("%") else float(text)
    except ValueError:
        chance = 0.0
    if not 0 < chance < 1:
        raise ValueError(f"{text} is not above 0 and below 1; write 0.95 or 95%")
    return chance


Chance = Annotated[float, BeforeValidator(as_chance)]


class DistributionSettings(HierarchySettings):
    quantiles: tuple[Chance, ...] = Field((), max_length=MAX_QUANTILES)
    point_forecast: Point = "auto"
    service_level: Annotated[Chance, Mark.FRACTION] = 0.95

    @field_validator("quantiles", mode="before")
    @classmethod
    def _one_needs_no_list(cls, given: Any) -> Any:
        return [given] if isinstance(given, Real | str) else given

    @field_validator("quantiles")
    @classmethod
    def _in_order(cls, levels: tuple[float, ...]) -> tuple[float, ...]:
        return tuple(sorted({*levels}))

    @model_validator(mode="after")
    def _totals_can_add_up(self) -> Self:
        if self.point_forecast == "median" and self.allow_hierarchical_forecast:
            raise ValueError(
                "medians do not add up, so a hierarchy takes point_forecast: auto or mean. For "
                "each node's median, set quantiles: [0.5]"
            )
        return self
