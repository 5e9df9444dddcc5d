"""Settings that say what each series measures."""

from typing import Any, Self, get_args

from pydantic import Field, model_validator

from combocast.planning.measures import Kind, Measure, Measures
from combocast.settings.data import DataSettings
from combocast.settings.group import Group

MAX_MEASURES = 200


class MeasureSetting(Group):
    kind: Kind | None = None
    weight: str | None = None
    formula: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _text_is_a_kind_or_a_formula(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        kind = given.strip().lower()
        return {"kind": kind} if kind in get_args(Kind) else {"formula": given}


class MeasureSettings(DataSettings):
    measure_variable: str | None = None
    measures: dict[str, MeasureSetting] | None = Field(None, max_length=MAX_MEASURES)

    def read_measures(self) -> Measures:
        given, name = self.measures or {}, self.measure_variable
        listed = [
            Measure(
                measure, one.kind or ("rate" if one.weight else "flow"), one.weight, one.formula
            )
            for measure, one in given.items()
        ]
        key = None if name is None else self.combo_variables.index(name)
        return Measures.checked(listed, key, [one for one in given if not given[one].kind])

    @model_validator(mode="after")
    def _measures_can_be_found(self) -> Self:
        if self.measure_variable is None:
            for name, measure in (self.measures or {}).items():
                if name != self.target_variable or measure.weight or measure.formula:
                    raise ValueError(
                        "set measure_variable to the key that names each series' measure. Without "
                        f"it, measures can only say {self.target_variable}: balance, or rate"
                    )
        elif self.measure_variable not in self.combo_variables:
            raise ValueError(
                f"add the measure_variable {self.measure_variable!r} to combo_variables"
            )
        elif not self.measures:
            raise ValueError("list at least the leading measure, as in measures: {Revenue: flow}")
        self.read_measures()
        return self
