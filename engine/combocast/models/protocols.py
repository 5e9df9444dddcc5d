"""What a model is given and what it returns: for one series, and for a panel."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, Literal, TypeVar

import numpy as np

from combocast.core import tuning
from combocast.core.arrays import Dates, Floats
from combocast.core.calendar import Calendar
from combocast.core.candidate import Candidate, Fact, Form, Recipe
from combocast.core.frequency import Frequency
from combocast.core.series import Combo, Regressor, Series
from combocast.core.task import Task
from combocast.models.needs import Needs

_Function = TypeVar("_Function", bound=Callable[..., object])
Seasons = Literal["none", "one sharp", "one short", "repeated", "any"]


@dataclass(frozen=True, eq=False)
class Prediction:
    """What a model returns: a value per step, and what it found on the way."""

    values: Floats
    form: Form | None = None
    summary: tuple[Fact, ...] = ()
    spread: tuple[float, ...] = ()  # the usual size of its miss at each step, if it can tell
    is_exact: bool = False  # the history follows a pattern with no noise, which simply goes on
    bases: Mapping[str, "Prediction"] = field(default_factory=dict)  # by models that it builds on


@dataclass(frozen=True, eq=False, kw_only=True)
class Question:
    """A history without gaps, or a row of `y` for each of several, and how far to forecast."""

    y: Floats
    steps: int
    periods: tuple[float, ...]  # seasonal, the main one first
    task: Task
    recipe: Recipe
    form: Form | None = None

    @property
    def length(self) -> int:
        return int(self.y.shape[-1])

    @property
    def season(self) -> int:
        """The main seasonal period, or 1."""
        return round(self.periods[0]) if self.periods else 1

    @property
    def repeated_season(self) -> int:
        """The main seasonal period if the history holds it twice, else 1."""
        return self.season if self.length >= 2 * self.season else 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem(Question):
    """What a model of one series is given."""

    calendar: Calendar
    start: int
    regressors: Mapping[str, Regressor]
    unit: float  # what 1 in `y` is worth, so that coefficients are told in the user's units

    @property
    def dates(self) -> Dates:
        """Of the history, then of the steps."""
        return self.calendar.dates(self.start + np.arange(self.length + self.steps))


Forecaster = Callable[[Problem], Prediction]
# The horizon after each history, which ends at its own origin: nothing later may reach that
# forecast. None for one with too little.
PanelForecaster = Callable[[Sequence[Combo], Task, Recipe], Sequence[Prediction | None]]


@dataclass(frozen=True)
class LocalModel:
    name: str
    family: str
    about: str
    cost_ms: float  # of a first fit to a monthly series of about 100 points
    options: frozenset[str]  # the Recipe fields that it honours
    function: str | Forecaster  # as `module:name` within `models`, it is imported on first use
    fewest_points: int = 1
    most_points: int = 1500  # older history is cut, after any long season has been measured
    seasons: Seasons = "any"  # those that it models itself; the others are adjusted for
    on_request: bool = False  # offered only where the settings name it
    needs: Needs = field(default_factory=Needs)
    definition: str = ""  # of a user's model: a digest, since its name does not say what it does

    @property
    def takes_features(self) -> bool:
        """Otherwise regressors and holidays act only as effects, which are taken out for it."""
        return self.family in ("ml", "regression")

    @property
    def is_literal(self) -> bool:
        """It gets the whole history, even one that follows an exact pattern."""
        return self.family in ("baseline", "own")

    def keeps_effects(self, recipe: Recipe) -> bool:
        """A literal model does, unless its recipe asks for regressors or holidays."""
        return self.is_literal and not (recipe.regressors or recipe.holidays)

    @property
    def is_quick(self) -> bool:
        """It is a few steps of arithmetic, and so needs no time limit."""
        return self.cost_ms <= tuning.QUICK_MS and self.family != "own"

    @property
    def forecaster(self) -> Callable[..., Any]:
        """A `Forecaster`, or one that is `Batched`."""
        return _imported(self.function)


@dataclass(frozen=True)
class PanelModel(ABC):
    """A model that forecasts many series at once, before any combo's search."""

    name: str
    options: frozenset[str] = field(default=frozenset(), kw_only=True)  # as in `LocalModel`
    # On the panel, so it must see every series and not only some.
    is_trained: bool = field(default=False, kw_only=True)

    @abstractmethod
    def forecaster(self, task: Task) -> PanelForecaster:
        """Made on the driver and sent to workers. Raises UserError if the model cannot run."""

    def usual_candidate(self, series: Series) -> Candidate:
        return Candidate(self.name)


@dataclass(frozen=True)
class BuiltInModel(PanelModel):
    """A panel model that needs nothing beyond the base install."""

    function: str | PanelForecaster  # as in `LocalModel`

    def forecaster(self, task: Task) -> PanelForecaster:
        return _imported(self.function)


def _imported(function: str | _Function) -> _Function:
    found: _Function = (
        resolve_name(f"combocast.models.{function}") if isinstance(function, str) else function
    )
    return found


def seasonal_periods(frequency: Frequency, chosen: tuple[int, ...] = ()) -> tuple[float, ...]:
    """The chosen periods or the calendar's, with a year at its true length."""
    year = frequency.per_year
    wanted = chosen or frequency.seasons
    return tuple(year if period == round(year) else period for period in wanted if period > 1)


def parameters(fitted_class: str | None = None, **values: float) -> tuple[Fact, ...]:
    named = [Fact("parameter", "class", text=fitted_class)] if fitted_class else []
    numbers = [
        Fact("parameter", name, float(value))
        for name, value in values.items()
        if math.isfinite(value)
    ]
    return (*named, *numbers)
