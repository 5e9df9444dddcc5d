"""Settings that say where the history is and how to read it."""

from datetime import date
from typing import Annotated

from pydantic import Field

from combocast.core.calendar import DateType
from combocast.settings.group import Group, Mark


class DataSettings(Group):
    input_data: Annotated[str | None, Mark.OPERATIONAL, Mark.LOCATION] = None
    combo_variables: tuple[str, ...] = Field(min_length=1)
    target_variable: str
    date_variable: str = "Date"
    date_type: DateType
    forecast_horizon: int = Field(ge=1)
    external_regressors: tuple[str, ...] = ()
    hist_start_date: date | None = None
    hist_end_date: date | None = None
