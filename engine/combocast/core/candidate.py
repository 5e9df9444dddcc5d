"""A `Candidate` is a definition, with no data. Fitted to a history, it gives a `Fit`."""

import json
import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    PlainSerializer,
    model_validator,
)

from combocast.core.arrays import Floats
from combocast.core.prior import Sizes

Periods = Annotated[tuple[Annotated[int, Field(ge=1, le=1000)], ...], Field(max_length=24)]
_DATE = r"\d{4}(-\d\d(-\d\d(T\d\d(:\d\d){0,2})?)?)?"


def moments_of(span: str) -> tuple[np.datetime64, np.datetime64]:
    """When a span such as `2020`, `2020-04` or `2020-04-06/2020-05` begins, and when it is over."""
    if not re.fullmatch(f"{_DATE}(/{_DATE})?", span, re.ASCII):
        raise ValueError("write a date as 2023, 2023-04 or 2023-04-30, and a span as FIRST/LAST")
    dates = span.split("/")
    first, last = np.datetime64(dates[0]), np.datetime64(dates[-1])
    if (end := last + 1) <= first:
        raise ValueError(f"{span} ends before it begins")
    return first, end


def _checked(span: str) -> str:
    moments_of(span)
    return span


_Span = Annotated[str, AfterValidator(_checked)]


class Guidance(BaseModel):
    """An expert's options, which any model takes. Dates stay true as the history grows."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    start: _Span | None = Field(None, description="The date from which history counts")
    leave_out: tuple[_Span, ...] = Field((), max_length=24, description="Dates, or FIRST/LAST")
    damping: float = Field(1.0, ge=0, le=1, description="The trend's share that lasts each step")
    floor: FiniteFloat | None = Field(None, description="The least forecast")
    cap: FiniteFloat | None = Field(None, description="The greatest forecast")

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.floor is not None and self.cap is not None and self.floor > self.cap:
            raise ValueError("the floor is above the cap")
        return self

    @property
    def cuts_history(self) -> bool:
        return bool(self.start or self.leave_out)

    @property
    def bounds(self) -> dict[str, float]:
        both = {"floor": self.floor, "cap": self.cap}
        return {name: bound for name, bound in both.items() if bound is not None}


GUIDANCE = frozenset(Guidance.model_fields)


class Recipe(Guidance):
    """Every step is fitted on a fold's own history. The descriptions are shown to the LLM."""

    seasonal_periods: Periods = Field(
        (), max_length=3, description="Main one first; [1] is none. Default: the calendar's"
    )
    missing: Literal["interpolate", "zero", "carry"] = Field(
        "interpolate", description="How gaps are filled"
    )
    clean_outliers: bool = Field(False, description="Replace one-off spikes and dips")
    level_shift: bool = Field(False, description="Move history before a step to the new level")
    box_cox: Literal["none", "log", "auto"] = Field("none", description="Stabilise the variance")
    difference: bool = Field(False, description="Model changes, not levels")
    regressors: tuple[str, ...] = Field((), description="External regressors to use")
    holidays: bool = Field(False, description="Use public holidays")
    lags: Periods = Field((), description="ML models: lags of the target")
    rolling_windows: Periods = Field((), description="ML models: rolling mean lengths")
    multistep: Literal["recursive", "direct", "stacked"] = Field(
        "recursive", description="ML models: one step fed back, a model per step, or step as input"
    )
    feature_selection: bool = Field(False, description="ML models: drop weak features")
    tune: bool = Field(False, description="ML models: tune hyperparameters")

    @property
    def options(self) -> dict[str, Any]:
        """Those that differ from their defaults, as JSON would have them."""
        return self.model_dump(mode="json", exclude_defaults=True) if self.model_fields_set else {}


# Most recipes are this one. Comparing it with itself is a hundred times quicker than with a copy.
_PLAIN = Recipe()
_StoredRecipe = Annotated[
    Recipe,
    BeforeValidator(lambda options: _PLAIN if options == {} else options),
    PlainSerializer(lambda recipe: recipe.options),
]


@dataclass(frozen=True)
class Candidate:
    model: str
    recipe: _StoredRecipe = _PLAIN

    def __hash__(self) -> int:
        return hash(self.model)  # a recipe's takes twenty times as long

    @property
    def guidance(self) -> dict[str, Any]:
        """Those of an expert's options that it sets."""
        if self.recipe.model_fields_set.isdisjoint(GUIDANCE):
            return {}
        return self.recipe.model_dump(include={*GUIDANCE}, exclude_defaults=True)

    @property
    def unguided(self) -> "Candidate":
        """What the model itself is asked for."""
        if not self.guidance:
            return self
        rest = self.recipe.model_dump(exclude={*GUIDANCE}, exclude_defaults=True)
        return Candidate(self.model, Recipe(**rest))

    def with_options(self, options: dict[str, Any]) -> "Candidate":
        return Candidate(self.model, self.recipe.model_copy(update=options)) if options else self

    @property
    def name(self) -> str:
        """Such as `ets` or `ets(box_cox=log, clean_outliers)`; equal names mean equal fits."""
        options = self.recipe.options
        described = ", ".join(_describe(*option) for option in sorted(options.items()))
        return f"{self.model}({described})" if described else self.model


def _describe(option: str, value: object) -> str:
    value = f"{value:.15g}" if isinstance(value, float) else value
    return option if value is True else f"{option}={value}".replace("'", "")


@dataclass(frozen=True)
class Fact:
    """A finding about a series or a fit. Numbers stay numbers."""

    section: str
    name: str
    value: float | None = None
    text: str | None = None


# Structure that is costly to choose (an ETS type, ARIMA orders), so later fits reuse it.
Form = dict[str, bool | int | float | str | list[int] | list[str] | None]


@dataclass(frozen=True, eq=False)
class Fit:
    """A candidate fitted to a history. `Backtester.carry_forward` takes it to a longer one."""

    candidate: Candidate
    forecast: Floats  # of the horizon after that history
    form: Form | None = None
    summary: tuple[Fact, ...] = ()
    sizes: Sizes | None = None  # of the effects that a forecast of the baseline still lacks
    baseline: Floats | None = None  # the forecast before its effects, where that was recorded
    spread: tuple[float, ...] = ()  # of a panel model's forecast of the baseline, if it can tell

    def describe(self) -> tuple[Fact, ...]:
        """Its recipe, then its fitted parameters and feature importances."""
        options = json.dumps(self.candidate.recipe.options, ensure_ascii=False)
        return Fact("recipe", "options", text=options), *self.summary


PanelFits = dict[Candidate, dict[int, Fit]]  # one series' share of the panel models, by origin
