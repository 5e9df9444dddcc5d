"""The base of every group of settings, and the marks that a setting can carry."""

import re
from enum import Enum
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
)

_PERCENT = re.compile(r"\s*(\d*\.?\d+)\s*%\s*")


class Mark(Enum):
    OPERATIONAL = "changes no result, or only through the data, so starts no new version"
    LOCATION = "a relative path resolves against the settings file"
    FRACTION = "written as 0.05 or 5%; a bare 5 could be either, and is refused"


# Where something is read or written. An input acts through its content, which has a fingerprint.
Location = Annotated[str | None, Mark.OPERATIONAL, Mark.LOCATION]


class Percentage(float):
    """A fraction that is known to be meant, however large. It stays so when validated again."""


class Group(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, hide_input_in_errors=True
    )

    @classmethod
    def marked(cls, mark: Mark) -> set[str]:
        return {name for name, field in cls.model_fields.items() if mark in field.metadata}

    @field_validator("*", mode="wrap")
    @classmethod
    def _fractions_are_clear(
        cls, given: Any, read: ValidatorFunctionWrapHandler, info: ValidationInfo
    ) -> Any:
        name = str(info.field_name)
        if Mark.FRACTION not in cls.model_fields[name].metadata:
            return read(given)
        if isinstance(given, str) and (percent := _PERCENT.fullmatch(given)):
            given = Percentage(round(float(percent[1]) / 100, 12))
        value = read(given)
        if isinstance(given, Percentage):
            return Percentage(value)
        is_all = value == 1 and name.endswith("_share")
        if value is not None and value >= 1 and not is_all:
            raise ValueError(
                f"{value:g} could mean {value:g}% or {100 * value:g}%; write one of those, "
                f"or the fraction {value / 100:g}"
            )
        return value
