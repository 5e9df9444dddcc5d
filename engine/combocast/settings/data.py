"""Settings that say where the history is, how to read it, and how its series add up."""

import io
from collections.abc import Callable
from datetime import date, datetime, time
from numbers import Real
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import Field, NaiveDatetime, ValidationInfo, field_validator, model_validator

from combocast.core.calendar import first_and_last
from combocast.core.frequency import FREQUENCIES, DateType, Frequency
from combocast.settings.group import Group, Location, Mark
from combocast.storage.locations import names_a_table

MAX_HORIZON = 2000
MAX_REGRESSORS = 200
MAX_ATTRIBUTES = 50

# Values by key or attribute. It picks every combo that has them all.
Selector = dict[str, str]

# A day, or a local time in it. Midnight stands for its day.
Moment = Annotated[date | NaiveDatetime, Field(union_mode="left_to_right")]

_AGGREGATIONS = ("mean", "sum", "min", "max")
_WEIGHTED = "weighted by "
MethodChoice = Literal[
    "auto", "bottom_up", "mint_structural", "mint_variance", "mint_shrink", "mint_average"
]


def _is_after(start: date, end: date) -> bool:
    return first_and_last(start, "hour")[0] > first_and_last(end, "hour")[1]


class ExcludedPeriod(Group):
    start: Moment
    end: Moment | None = None
    where: Selector = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.end and _is_after(self.start, self.end):
            raise ValueError("end is before start: swap them")
        return self


class DataSettings(Group):
    input_data: Location = None
    combo_variables: tuple[str, ...] = Field(min_length=1)
    target_variable: str
    date_variable: str = "Date"
    date_type: DateType
    forecast_horizon: int = Field(ge=1, le=MAX_HORIZON)
    external_regressors: tuple[str, ...] = Field((), max_length=MAX_REGRESSORS)
    categorical_regressors: tuple[str, ...] = ()
    constrained_variable: str | None = None
    lead_time: Annotated[float | str | None, Mark.LOCATION] = Field(
        None, union_mode="left_to_right"
    )
    attributes: Annotated[tuple[str, ...] | str | None, Mark.OPERATIONAL, Mark.LOCATION] = None
    events: Location = None

    # These act only through the validated input, which has its own fingerprint.
    sheet: Annotated[str | tuple[str, ...] | None, Mark.OPERATIONAL] = None
    encoding: Annotated[str, Mark.OPERATIONAL] = "utf-8"
    input_layout: Annotated[
        Literal["long", "column_per_series", "column_per_period", "row_per_year"], Mark.OPERATIONAL
    ] = "long"
    date_format: Annotated[str | None, Mark.OPERATIONAL] = Field(None, pattern="%")
    time_zone: Annotated[str | None, Mark.OPERATIONAL] = None
    retail_periods: Annotated[Literal["start", "end"] | None, Mark.OPERATIONAL] = None
    decimal_mark: Annotated[Literal["point", "comma"] | None, Mark.OPERATIONAL] = None
    missing_values: Annotated[tuple[str, ...], Mark.OPERATIONAL] = ()
    blank_keys: Annotated[Literal["error", "keep", "fill_down"], Mark.OPERATIONAL] = "error"
    similar_keys: Annotated[Literal["error", "keep"], Mark.OPERATIONAL] = "error"
    total_rows: Annotated[Literal["error", "drop", "keep"], Mark.OPERATIONAL] = "error"
    repeated_rows: Annotated[Literal["error", "sum"], Mark.OPERATIONAL] = "error"

    hist_start_date: Moment | None = None
    hist_end_date: Moment | None = None
    absent_rows: Literal["unknown", "zero"] = "unknown"
    exclude_periods: tuple[ExcludedPeriod, ...] = ()
    discontinued: tuple[Annotated[Selector, Field(min_length=1)], ...] = ()
    combo_cleanup_date: date | None = None

    @property
    def frequency(self) -> Frequency:
        return FREQUENCIES[self.date_type]

    @property
    def columns(self) -> tuple[str, ...]:
        """Every column that the settings name."""
        dated = (self.date_variable, self.target_variable)
        return (*self.combo_variables, *self.attribute_columns, *dated, *self.side_columns)

    @property
    def attribute_columns(self) -> tuple[str, ...]:
        return self.attributes if isinstance(self.attributes, tuple) else ()

    @property
    def attribute_table(self) -> str | None:
        return self.attributes if isinstance(self.attributes, str) else None

    def may_be_a_label(self, name: str) -> bool:
        """A key or an attribute. Which attributes a table has is known only once it is read."""
        labels = (*self.combo_variables, *self.attribute_columns)
        return name in labels or bool(self.attribute_table)

    @property
    def side_columns(self) -> tuple[str, ...]:
        """Those with a value beside each of the target's. All are read as regressors are."""
        others = filter(None, [self.constrained_variable, self.lead_time_variable])
        return (*self.external_regressors, *others)

    @property
    def lead_time_variable(self) -> str | None:
        """The column that is read for its lead times alone."""
        name = self.lead_time
        if not isinstance(name, str) or names_a_table(name) or name in self.external_regressors:
            return None
        return name

    @property
    def selectors(self) -> list[Selector]:
        return [*self.discontinued, *(span.where for span in self.exclude_periods if span.where)]

    @field_validator("hist_end_date", mode="wrap")
    @classmethod
    def _keeps_midnight(
        cls, given: object, read: Callable[[object], date | None], info: ValidationInfo
    ) -> date | None:
        """A history of hours may end at midnight, which is not the end of that day."""
        moment = read(given)
        if type(moment) is date and info.data.get("date_type") == "hour" and ":" in str(given):
            return datetime.combine(moment, time())
        return moment

    @field_validator("lead_time", mode="wrap")
    @classmethod
    def _is_periods_or_a_name(
        cls, given: object, read: Callable[[object], float | str | None]
    ) -> float | str | None:
        if isinstance(given, bool) or not isinstance(given, Real | str | None):
            raise ValueError("must be a number of periods, a column's name or a table's path")
        lead_time = read(given)
        if isinstance(lead_time, float) and not 0 <= lead_time <= MAX_HORIZON:
            raise ValueError(f"must be a number of periods from 0 to {MAX_HORIZON:,}")
        return lead_time

    @field_validator("attributes", mode="before")
    @classmethod
    def _are_columns_or_a_table(cls, given: object) -> object:
        if isinstance(given, str):
            return given if names_a_table(given) else (given,)
        if isinstance(given, list | tuple) and len(given) > MAX_ATTRIBUTES:
            raise ValueError(f"may name {MAX_ATTRIBUTES} columns at most")
        if not isinstance(given, list | tuple | None):
            raise ValueError("must be a list of the input's columns, or a table's path")
        return given

    @model_validator(mode="before")
    @classmethod
    def _a_ledger_needs_no_key(cls, values: Any) -> Any:
        is_ledger = isinstance(values, dict) and values.get("input_layout") == "row_per_year"
        is_keyless = is_ledger and not values.get("combo_variables")
        return {**values, "combo_variables": ["series"]} if is_keyless else values

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, name: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), name)
        except LookupError:
            raise ValueError(f"{name!r} is not an encoding; try cp1252 or utf-16") from None
        return name

    @field_validator("time_zone")
    @classmethod
    def _is_a_time_zone(cls, name: str | None) -> str | None:
        if name is not None and name not in available_timezones():
            raise ValueError(f"{name!r} is not a time zone, such as UTC or Europe/Berlin")
        return name

    @model_validator(mode="after")
    def _columns_fit(self) -> Self:
        if others := sorted(set(self.categorical_regressors) - set(self.external_regressors)):
            raise ValueError(f"{others[0]!r} is categorical: add it to external_regressors too")
        for name in self.columns:
            if self.columns.count(name) > 1:
                raise ValueError(
                    f"the column {name!r} has two roles: name it once among combo_variables, "
                    "attributes, date_variable, target_variable, external_regressors, "
                    "constrained_variable and lead_time"
                )
        if self.input_layout in ("column_per_period", "row_per_year") and self.side_columns:
            setting = "constrained_variable" if self.constrained_variable else "a lead_time column"
            setting = "external_regressors" if self.external_regressors else setting
            layout = self.input_layout.replace("_", " ")
            raise ValueError(f"a {layout} leaves no room for {setting}")
        names = sorted(set[str]().union(*self.selectors))
        if unknown := [name for name in names if not self.may_be_a_label(name)]:
            raise ValueError(
                f"discontinued and exclude_periods pick combos by {list(self.combo_variables)}, "
                f"and {unknown[0]!r} is not one of these combo_variables, nor of the attributes"
            )
        return self

    @model_validator(mode="after")
    def _history_is_in_order(self) -> Self:
        if _is_after(self.hist_start_date or date.min, self.hist_end_date or date.max):
            raise ValueError("hist_start_date is after hist_end_date: swap them")
        return self


class HierarchySettings(DataSettings):
    allow_hierarchical_forecast: bool = False
    hierarchy: tuple[str, ...] | None = Field(None, min_length=1)
    reconciliation_method: MethodChoice = "auto"
    regressor_aggregation: dict[str, str] = Field(default_factory=dict)
    overrides: Location = None
    budget: Location = None

    @property
    def chains(self) -> list[list[str]]:
        """The declared hierarchy: each entry's keys, from the top down."""
        return [
            [entry] if entry in self.combo_variables else [key.strip() for key in entry.split(">")]
            for entry in self.hierarchy or ()
        ]

    def aggregation_of(self, regressor: str) -> tuple[str, str | None]:
        """How its values combine, and the column that weights them, if one does."""
        rule = self.regressor_aggregation.get(regressor, "mean")
        return (rule, None) if rule in _AGGREGATIONS else ("mean", rule.removeprefix(_WEIGHTED))

    @model_validator(mode="before")
    @classmethod
    def _declaring_allows(cls, values: Any) -> Any:
        if not isinstance(values, dict) or not (declared := values.get("hierarchy")):
            return values
        entries = [declared] if isinstance(declared, str) else declared
        return {"allow_hierarchical_forecast": True, **values, "hierarchy": entries}

    @model_validator(mode="after")
    def _hierarchy_names_keys(self) -> Self:
        named = [key for chain in self.chains for key in chain]
        if named and not self.allow_hierarchical_forecast:
            raise ValueError(
                "hierarchy is set but allow_hierarchical_forecast is off: turn it on, "
                "or set hierarchy to null"
            )
        for key in named:
            if not self.may_be_a_label(key):
                raise ValueError(
                    f"hierarchy names {key!r}, which is not among the combo_variables "
                    f"{list(self.combo_variables)} or the attributes; write it like "
                    "[Region > Country, Product]"
                )
        return self

    @model_validator(mode="after")
    def _aggregation_names_regressors(self) -> Self:
        weights = (self.target_variable, *self.external_regressors)
        rules = (*_AGGREGATIONS, *(_WEIGHTED + weight for weight in weights))
        for name, rule in self.regressor_aggregation.items():
            if name not in self.external_regressors:
                raise ValueError(
                    f"regressor_aggregation names {name!r}: add it to external_regressors"
                )
            if rule not in rules:
                raise ValueError(
                    f"regressor_aggregation has {rule!r} for {name!r}: write mean, sum, min, max "
                    f"or '{_WEIGHTED}{self.target_variable}'. A weight is the target, or one of "
                    "the external_regressors"
                )
        return self
