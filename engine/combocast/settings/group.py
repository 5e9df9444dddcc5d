"""The base of every group of settings, and the marks that a setting can carry."""

from enum import Enum

from pydantic import BaseModel, ConfigDict


class Mark(Enum):
    OPERATIONAL = "changes no result, or only through the data, so starts no new version"
    LOCATION = "a relative path resolves against the settings file"


class Group(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, hide_input_in_errors=True
    )

    @classmethod
    def marked(cls, mark: Mark) -> set[str]:
        return {name for name, field in cls.model_fields.items() if mark in field.metadata}
