"""The input on its way through the checks."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeAlias

import pandas as pd
import pyarrow as pa

from combocast.core.errors import UserError
from combocast.inputs import sql
from combocast.inputs.wording import SHOWN, quoted
from combocast.runtime import Frame, Runtime
from combocast.settings import Settings

Small: TypeAlias = pa.Table | pd.DataFrame | Mapping[str, Any]  # the last is of columns, by name


@dataclass(frozen=True)
class Rows:
    """A lazy long table of `_row`, `_key0`..., `_a0`..., `_date`, `_target` and `_x0`....

    In a query `{rows}` is this table, and any other name is a small table given beside it.
    """

    runtime: Runtime
    settings: Settings
    frame: Frame
    assumed: tuple[str, ...] = ()
    is_history: bool = False  # and not, say, a table of forecasts
    has_earlier: bool = False  # whether the project has versions already
    is_rolled_up: bool = False  # whether each period is the sum of rows with finer dates

    @property
    def keys(self) -> dict[str, str]:
        """The user's name for each key column."""
        return {f"_key{n}": name for n, name in enumerate(self.settings.combo_variables)}

    @property
    def attributes(self) -> dict[str, str]:
        return {f"_a{n}": name for n, name in enumerate(self.settings.attribute_columns)}

    @property
    def regressors(self) -> dict[str, str]:
        return {f"_x{n}": name for n, name in enumerate(self.settings.side_columns)}

    @property
    def amounts(self) -> dict[str, str]:
        return {"_target": self.settings.target_variable, **self.regressors}

    @property
    def identity(self) -> list[str]:
        """Once combos are named: the columns of the name, and of the keys as they are stored."""
        return ["_combo", *(f"_stored{key}" for key in self.keys)]

    @cached_property
    def types(self) -> dict[str, pa.DataType]:
        return {field.name: field.type for field in self.runtime.schema(self.frame)}

    def is_text(self, column: str) -> bool:
        return sql.is_text(self.types[column])

    def as_text(self, column: str) -> str:
        return sql.as_text(column, self.types[column])

    def then(self, query: str, **tables: Small) -> Self:
        frames = {name: self.runtime.frame(_arrow(table)) for name, table in tables.items()}
        return replace(self, frame=self.runtime.sql(query, rows=self.frame, **frames))

    def holding(self, frame: Frame) -> Self:
        return replace(self, frame=frame)

    def cached(self) -> Self:
        return self.holding(self.runtime.cached(self.frame))

    def where(self, condition: str) -> Self:
        return self.then(f"SELECT * FROM {{rows}} WHERE {condition}")

    def joining(self, table: Small, *on: str) -> Self:
        """Users' values reach a query in this way, and never as part of its text."""
        query = f"SELECT * FROM {{rows}} JOIN {{other}} USING ({', '.join(on)})"
        return self.then(query, other=table)

    def changing(self, expressions: dict[str, str], **tables: Small) -> Self:
        """Replace or add columns."""
        if not expressions:
            return self
        columns = {name: name for name in self.types} | expressions
        return self.then(f"SELECT {sql.named(columns)} FROM {{rows}}", **tables)

    def ask(self, query: str, **tables: Small) -> pd.DataFrame:
        return self.runtime.collect(self.then(query, **tables).frame)

    def assuming(self, *statements: str) -> Self:
        return replace(self, assumed=(*self.assumed, *statements))

    def refuse(self, cause: str, remedy: str, cell: str | None = None) -> None:
        """Stop if there are any rows, naming the first few and showing their `cell`."""
        place = ", ".join([*self.keys, "_date"])
        first = self.ask(
            f"SELECT _row, {place}, {cell or 'CAST(NULL AS STRING)'} AS _cell FROM {{rows}} "
            f"ORDER BY _row, {place}, _cell LIMIT {SHOWN + 1}"
        )
        if first.empty:
            return
        lines = [_cited(*row) for row in first.head(SHOWN).itertuples(index=False)]
        if len(first) > SHOWN:
            lines.append(f"and {self.ask('SELECT count(*) FROM {rows}').iat[0, 0] - SHOWN:,} more")
        raise UserError("\n".join([f"{cause}:", *(f"  {line}" for line in lines), remedy]))


def _arrow(table: Small) -> pa.Table:
    if isinstance(table, pd.DataFrame):
        return pa.Table.from_pandas(table, preserve_index=False)
    return table if isinstance(table, pa.Table) else pa.table(table)


def _cited(number: float, *cells: object) -> str:
    *place, cell = cells
    where = ", ".join(quoted(label)[1:-1] for label in place if pd.notna(label) and label != "")
    row = f"the row for {where}" if pd.isna(number) else f"row {number:.0f} ({where})"
    return row.removesuffix(" ()") + ("" if pd.isna(cell) else f": {quoted(cell)}")
