"""Settings that say where a job runs and where its results go."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from combocast.settings.group import Group, Location, Mark
from combocast.storage.locations import expanded, for_spark, is_catalog_name, is_url

# In a folder's name, these crash delta-rs or send it to another folder.
_UNUSABLE = re.compile(r"[][|\\]|%[0-9A-Fa-f]{2}")


class Tracking(Group):
    enabled: bool = True
    uri: str | None = Field(None, repr=False)  # may hold a password
    experiment: str | None = None
    max_child_runs: int = Field(10, ge=0, le=1000)
    max_table_rows: int = Field(10_000, ge=0)
    timeout_seconds: float = Field(120, gt=0, le=3600)


class Claiming(Group):
    wait_minutes: float = Field(0, ge=0, allow_inf_nan=False)
    lapse_minutes: float = Field(30, gt=0, le=10_000)


class PlatformSettings(Group):
    project_name: Annotated[str, Mark.OPERATIONAL] = Field(pattern=r"^\w[\w .-]*$")
    path: Annotated[str, Mark.OPERATIONAL, Mark.LOCATION]
    engine: Annotated[Literal["local", "spark"], Mark.OPERATIONAL] = "local"
    num_cores: Annotated[int | None, Mark.OPERATIONAL] = Field(None, ge=1)
    delta_jars: Location = None
    max_combo_seconds: Annotated[float, Mark.OPERATIONAL] = Field(1800, ge=0, le=1e6)
    token_budget: Annotated[int | None, Mark.OPERATIONAL] = Field(None, ge=0)
    claim: Annotated[Claiming, Mark.OPERATIONAL] = Claiming()
    keep_versions: Annotated[int | None, Mark.OPERATIONAL] = Field(None, ge=1)
    mirror_to: Location = None
    # Left out of every dump, so that a password in the URI is never stored.
    mlflow: Annotated[Tracking, Mark.OPERATIONAL] = Field(Tracking(), exclude=True)

    @field_validator("path")
    @classmethod
    def _can_hold_tables(cls, path: str) -> str:
        place = expanded(path)
        if is_url(place) and "?" in place:
            raise ValueError("must have no query; put a SAS in AZURE_STORAGE_SAS_TOKEN")
        if not is_url(place) and (found := _UNUSABLE.search(Path(place).as_posix())):
            raise ValueError(f"{place} has {found[0]} in it; Delta needs a folder without")
        return path

    @model_validator(mode="after")
    def _catalog_can_be_written(self) -> Self:
        if self.is_in_catalog and (self.engine != "spark" or self.path.count(".") > 1):
            raise ValueError(
                f"path: a schema is written catalog.schema, and needs `engine: spark`. "
                f"For a folder, write ./{self.path}"
            )
        if self.is_in_catalog and not re.fullmatch(
            r"[A-Za-z0-9]+(_[A-Za-z0-9]+)*", self.project_name
        ):
            raise ValueError(
                "project_name: in a catalog it starts the tables' names, so use only letters, "
                "digits and single underscores"
            )
        return self

    @property
    def is_in_catalog(self) -> bool:
        return is_catalog_name(self.path)

    @property
    def project_root(self) -> str:
        separator = "." if self.is_in_catalog else "/"
        return f"{expanded(self.path).rstrip('/')}{separator}{self.project_name}"

    @property
    def spark_root(self) -> str:
        """A bare path is left to the cluster's own store, which its workers share."""
        is_left = not is_url(self.path) and not self.path.startswith("/Workspace/")
        return self.project_root if is_left else for_spark(self.project_root)
