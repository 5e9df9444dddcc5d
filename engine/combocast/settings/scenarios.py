"""Named futures to set beside a version's forecast."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from combocast.settings.group import Group, Mark

MAX_SCENARIOS = 50

_PHRASE = re.compile(r"(.+?):?\s+([-+−–]\s*[\d.,]+\s*%)")


class Scenario(Group):
    """Each part may be a file, a table or a frame. `regressors` may also map names to changes."""

    regressors: Any = None
    events: Any = None
    overrides: Any = None
    withdraw: tuple[str, ...] = ()  # the ids of those of the version's overrides that it lacks

    @field_validator("regressors", mode="before")
    @classmethod
    def _phrases_are_changes(cls, given: Any) -> Any:
        return as_changes(given) or given

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if all(
            part is None or (isinstance(part, Mapping | tuple) and not part) for _, part in self
        ):
            raise ValueError("needs regressors, events or overrides")
        return self


def as_changes(given: object) -> dict[str, str]:
    """From `price +5%`, or a list of such. Empty for anything else."""
    phrases = given if isinstance(given, list | tuple) else [given]
    found = [_PHRASE.fullmatch(one.strip()) if isinstance(one, str) else None for one in phrases]
    return {match[1]: match[2] for match in found if match} if all(found) else {}


Scenarios = Annotated[
    dict[Annotated[str, Field(pattern=r"\S")], Scenario], Field(max_length=MAX_SCENARIOS)
]


class ScenarioSettings(Group):
    scenarios: Annotated[Scenarios, Mark.OPERATIONAL] = Field(default_factory=dict)

    @field_validator("scenarios")
    @classmethod
    def _hold_no_frames(cls, scenarios: dict[str, Scenario]) -> dict[str, Scenario]:
        """Settings travel to the workers."""
        parts = (part for scenario in scenarios.values() for _, part in scenario)
        if not all(isinstance(part, str | Mapping | tuple | None) for part in parts):
            raise ValueError(
                "each part is a path, or as in `price +5%`; run_scenarios takes frames"
            )
        return scenarios
