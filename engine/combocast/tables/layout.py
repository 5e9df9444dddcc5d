"""How the user's columns are stored in one version."""

from dataclasses import dataclass
from datetime import date
from typing import Literal

from combocast.core.calendar import DateType, periods_of


@dataclass(frozen=True)
class Column:
    name: str  # as in the settings
    stored: str  # word characters only, and unlike any of our own columns
    kind: Literal["number", "text"] = "text"


@dataclass(frozen=True)
class Layout:
    date_type: DateType
    hist_end_date: date
    keys: tuple[Column, ...]
    regressors: tuple[Column, ...] = ()
    retired: tuple[Column, ...] = ()  # earlier versions' columns, which the tables still have

    @property
    def stored_keys(self) -> list[str]:
        return [key.stored for key in self.keys]

    @property
    def end(self) -> int:
        """The last period of history."""
        return int(periods_of(self.hist_end_date, self.date_type))
