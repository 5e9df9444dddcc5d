"""The LLM's proposals as rows of a person's own events file, in its columns and notation."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Self

import pandas as pd

from combocast.core.errors import UserError
from combocast.core.notes import Proposal
from combocast.inputs.proposals import as_events_file
from combocast.inputs.sheet import Sheet
from combocast.inputs.small_table import SmallTable, read_small_table
from combocast.statements.events import EVENTS, proposed
from combocast.statements.history import History
from combocast.statements.names import Names
from combocast.statements.reading import headings_of, statements_in
from combocast.statements.statement import Statement

# The reader takes a column's order of dates from all of it, so new rows may have to follow it.
_DATE_FORMATS = (None, "%d/%m/%Y", "%m/%d/%Y")


@dataclass(frozen=True)
class EventsFile:
    table: SmallTable
    history: History

    @classmethod
    def read(cls, source: object, history: History) -> Self:
        """With no source, it has our own headings and no rows."""
        settings, runtime = history.settings, history.runtime
        ours = as_events_file([], history.layout, settings)
        if source is None:
            return cls(SmallTable(ours, None, settings, runtime), history)
        table = read_small_table(source, "events", list(ours), settings, runtime, as_shown=True)
        given = list(table.cells.columns)
        # Blank headings, for one, may come twice. Spaces tell them apart, and mean nothing.
        names = [name + " " * given[:at].count(name) for at, name in enumerate(given)]
        return cls(replace(table, cells=table.cells.set_axis(names, axis="columns")), history)

    @cached_property
    def statements(self) -> list[Statement]:
        return statements_in(EVENTS, self.table, Names(self.history))

    @cached_property
    def headings(self) -> dict[str, str]:
        """By role."""
        return roles_in(self.table)

    def rows_for(self, proposals: Sequence[Proposal]) -> pd.DataFrame:
        """Under its headings and any more that they need, so that they can follow its own rows."""
        table, meant = self.table, proposed(proposals, self.history)
        for rows in self._spellings(proposals):
            with suppress(UserError):
                both = replace(table, cells=pd.concat([table.cells, rows], ignore_index=True))
                read = statements_in(EVENTS, both, Names(self.history))
                if gist(read) == gist([*self.statements, *meant]):
                    return rows
        raise UserError(
            "The proposals would change how the dates or numbers of the events are read. Set "
            "`date_format` and `decimal_mark`, or write the events' dates as 2025-01-31."
        )

    def _spellings(self, proposals: Sequence[Proposal]) -> Iterator[pd.DataFrame]:
        settings, own = self.table.settings, self.table.cells.columns
        marks = [settings.decimal_mark] if settings.decimal_mark else ["point", "comma"]
        formats = (None, settings.date_format) if settings.date_format else _DATE_FORMATS
        for date_format, mark in product(formats, marks):
            writer = settings.model_copy(update={"date_format": date_format, "decimal_mark": mark})
            rows = as_events_file(proposals, self.history.layout, writer)
            ours = roles_in(replace(self.table, cells=rows))
            rows = rows.rename(
                columns={ours[role]: self.headings.get(role) or ours[role] for role in ours}
            )
            more = [name for name in rows if name not in own and rows[name].notna().any()]
            yield rows.assign(**{name: None for name in own if name not in rows})[[*own, *more]]


def roles_in(table: SmallTable) -> dict[str, str]:
    headings: Mapping[str, str | None] = headings_of(EVENTS, Sheet(table, EVENTS.noun))
    return {role: heading for role, heading in headings.items() if heading}


def gist(statements: Sequence[Statement]) -> list[str]:
    """What they do to a forecast, in any order."""
    return sorted(repr(replace(row, id="", name="", reason="").content) for row in statements)
