"""Settings that say where fiscal years, quarters and periods begin and end."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from combocast.core.fiscal import FiscalCalendar, OwnPeriods, WeekDatedBy
from combocast.core.frequency import Frequency, frequency_of
from combocast.settings.data import DataSettings
from combocast.settings.group import Mark

PATTERNS = {"4-4-5": (4, 4, 5) * 4, "4-5-4": (4, 5, 4) * 4, "5-4-4": (5, 4, 4) * 4, "13": (4,) * 13}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS_LATE = {"last": 0, "nearest": 3}
_USUAL_END = "nearest saturday"


class FiscalSettings(DataSettings):
    fiscal_year_start: int = Field(1, ge=1, le=12)
    # A job puts a table's periods in the place of its path, so that they are stored with a version.
    fiscal_calendar: Annotated[str | OwnPeriods | None, Mark.LOCATION] = None
    fiscal_year_end: str = _USUAL_END
    fiscal_year_named_for: Literal["end", "start"] = "end"
    week_dated_by: WeekDatedBy | None = None

    @property
    def fiscal_table(self) -> str | None:
        """The user's own table, while it is still to be read."""
        given = self.fiscal_calendar
        return given if isinstance(given, str) and given not in PATTERNS else None

    @property
    def fiscal(self) -> FiscalCalendar:
        if isinstance(self.fiscal_calendar, OwnPeriods):
            return FiscalCalendar(own=self.fiscal_calendar, week_dated_by=self.week_dated_by)
        rule, weekday = self.fiscal_year_end.split()
        return FiscalCalendar(
            self.fiscal_year_start,
            self.fiscal_year_named_for == "start",
            PATTERNS[self.fiscal_calendar] if self.fiscal_calendar else (),
            _WEEKDAYS.index(weekday),
            _DAYS_LATE[rule],
            week_dated_by=self.week_dated_by,
        )

    @property
    def frequency(self) -> Frequency:
        is_known = (self.fiscal_calendar or self.week_dated_by) and not self.fiscal_table
        return frequency_of(self.date_type, self.fiscal if is_known else None)

    @field_validator("fiscal_year_end")
    @classmethod
    def _is_a_rule_and_a_weekday(cls, given: str) -> str:
        match given.lower().split():
            case [rule, day] | [day, rule] if rule in _DAYS_LATE and day in _WEEKDAYS:
                return f"{rule} {day}"
        raise ValueError("must be `nearest` or `last`, and a weekday, such as last friday")

    @model_validator(mode="after")
    def _fiscal_settings_agree(self) -> Self:
        has_pattern = self.fiscal_calendar in PATTERNS
        if self.week_dated_by and self.date_type != "week":
            raise ValueError("week_dated_by needs a date_type of week")
        if self.fiscal_calendar and self.retail_periods:
            raise ValueError("fiscal_calendar keeps the periods' dates: take out retail_periods")
        if self.fiscal_year_end != _USUAL_END and not has_pattern:
            raise ValueError(f"fiscal_year_end needs a fiscal_calendar of {', '.join(PATTERNS)}")
        if self.fiscal_year_named_for != "end" and self.fiscal_calendar and not has_pattern:
            raise ValueError("your fiscal_calendar names its years: take out fiscal_year_named_for")
        return self
