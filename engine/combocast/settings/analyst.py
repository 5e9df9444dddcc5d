"""Settings for questions in plain English."""

from typing import Annotated, Self

from pydantic import Field

from combocast.settings.group import Group, Location, Mark


class Ask(Group):
    """What generated code may do. The limits hold for each run of each step."""

    allow_python: bool = False
    timeout_seconds: float = Field(60, gt=0, allow_inf_nan=False)
    memory_mb: int = Field(2048, ge=256)
    max_rows: int = Field(100_000, ge=1)
    max_repairs: int = Field(2, ge=0, le=10)


class AnalystSettings(Group):
    ask: Annotated[Ask, Mark.OPERATIONAL] = Ask()
    questions_path: Location = None

    def allowing_python(self, allowed: bool | None) -> Self:
        """None keeps the setting's value."""
        if allowed is None:
            return self
        return self.model_copy(update={"ask": Ask(**{**dict(self.ask), "allow_python": allowed})})
