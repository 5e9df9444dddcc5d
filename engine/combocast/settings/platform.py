"""Settings that say where a job runs and where its results go."""

from typing import Annotated, Literal

from pydantic import Field

from combocast.settings.group import Group, Mark


class PlatformSettings(Group):
    project_name: Annotated[str, Mark.OPERATIONAL] = Field(pattern=r"^\w[\w .-]*$")
    path: Annotated[str, Mark.OPERATIONAL, Mark.LOCATION]
    engine: Annotated[Literal["local", "spark"], Mark.OPERATIONAL] = "local"
    num_cores: Annotated[int | None, Mark.OPERATIONAL] = Field(None, ge=1)

    @property
    def project_root(self) -> str:
        return f"{self.path.rstrip('/')}/{self.project_name}"
