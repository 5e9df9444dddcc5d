"""A table's definition."""

from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow as pa

TEXT = pa.string()
WHOLE = pa.int64()
NUMBER = pa.float64()
FLAG = pa.bool_()
DATE = pa.date32()
TIME = pa.timestamp("us", tz="UTC")


@dataclass(frozen=True)
class Table:
    name: str
    about: str
    columns: dict[str, pa.DataType]
    keyed: bool = False  # whether the key columns follow `combo`

    def schema(self, keys: Sequence[str] = ()) -> pa.Schema:
        fields = [("agent_version", WHOLE)]
        for column, kind in self.columns.items():
            fields.append((column, kind))
            if self.keyed and column == "combo":
                fields += [(key, TEXT) for key in keys]
        return pa.schema(fields)
