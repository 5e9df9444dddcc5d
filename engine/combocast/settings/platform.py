"""Settings that say where a job runs and where its results go."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, field_validator

from combocast.settings.group import Group, Mark

# In a folder's name, these crash delta-rs or send it to another folder.
_UNUSABLE = re.compile(r"[][|\\]|%[0-9A-Fa-f]{2}")


class Tracking(Group):
    enabled: bool = True
    uri: str | None = Field(None, repr=False)  # may hold a password
    experiment: str | None = None
    max_child_runs: int = Field(10, ge=0, le=1000)
    max_table_rows: int = Field(10_000, ge=0)
    timeout_seconds: float = Field(120, gt=0, le=3600)


class PlatformSettings(Group):
    project_name: Annotated[str, Mark.OPERATIONAL] = Field(pattern=r"^\w[\w .-]*$")
    path: Annotated[str, Mark.OPERATIONAL, Mark.LOCATION]
    engine: Annotated[Literal["local", "spark"], Mark.OPERATIONAL] = "local"
    num_cores: Annotated[int | None, Mark.OPERATIONAL] = Field(None, ge=1)
    delta_jars: Annotated[str | None, Mark.OPERATIONAL, Mark.LOCATION] = None
    # Left out of every dump, so that a password in the URI is never stored.
    mlflow: Annotated[Tracking, Mark.OPERATIONAL] = Field(Tracking(), exclude=True)

    @field_validator("path")
    @classmethod
    def _can_hold_tables(cls, path: str) -> str:
        if "://" not in path and (found := _UNUSABLE.search(Path(path).as_posix())):
            raise ValueError(f"{path} has {found[0]} in it; Delta needs a folder without")
        return path

    @property
    def project_root(self) -> str:
        return f"{self.path.rstrip('/')}/{self.project_name}"
