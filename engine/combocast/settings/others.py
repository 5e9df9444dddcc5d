"""The setting that names forecasts made elsewhere, to be scored beside ours."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, field_validator

from combocast.settings.group import Group, Mark

_OURS = ("combocast", "seasonal_naive")


@dataclass(frozen=True, eq=False, repr=False)
class GivenFrame:
    """Settings are sent to the workers, and a frame must not go with them."""

    frame: object = None

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return GivenFrame, ()


class OtherSettings(Group):
    # By name: a location, or a GivenFrame.
    other_forecasts: Annotated[dict[str, Any], Mark.OPERATIONAL] = Field({}, exclude=True)

    @field_validator("other_forecasts", mode="before")
    @classmethod
    def _are_named_tables(cls, given: object) -> dict[str, object]:
        if not isinstance(given, Mapping):
            raise ValueError("give each a name, as in {planners: forecasts.csv}")
        tables: dict[str, object] = {}
        for name, table in given.items():
            if str(name).strip().lower().replace(" ", "_") in _OURS:
                raise ValueError(f"{name} is the name of a forecast of ours; choose another")
            if not (str(name).strip() and str(name).isprintable()):
                raise ValueError(f"{name!r} cannot be a name; write it in plain text")
            # Asked for its columns, a lazy frame would set to work.
            if not (isinstance(table, str | GivenFrame) or hasattr(type(table), "columns")):
                raise ValueError(f"{name} needs a file, a table or a frame")
            tables[str(name)] = table if isinstance(table, str | GivenFrame) else GivenFrame(table)
        return tables
