"""A table's definition."""

import re
from dataclasses import dataclass

import pyarrow as pa

from combocast.tables.layout import RESERVED, Layout

TEXT = pa.string()
WHOLE = pa.int64()
NUMBER = pa.float64()
FLAG = pa.bool_()
DATE = pa.date32()
CLOCK = pa.timestamp("us")  # local time, which takes the place of each DATE in a project of hours
TIME = pa.timestamp("us", tz="UTC")


@dataclass(frozen=True)
class Table:
    name: str
    about: str
    columns: dict[str, pa.DataType]
    keyed: bool = False  # whether the keys and the attributes follow `combo`

    def schema(self, layout: Layout | None = None) -> pa.Schema:
        fields = [("agent_version", WHOLE)]
        for column, kind in self.columns.items():
            fields.append((column, date_column(layout) if layout and kind == DATE else kind))
            if layout and self.keyed and column == "combo":
                fields += [(label, TEXT) for label in self.labels(layout)]
        return pa.schema(fields)

    def label(self, stored: str) -> str:
        """Its name for a key or an attribute, which makes way for a column of its own."""
        word = re.sub("^(key_)+", "", stored.lower())  # `key_source` makes way for `source`'s
        return f"key_{stored}" if word in self.columns and word not in RESERVED else stored

    def labels(self, layout: Layout) -> list[str]:
        return list(map(self.label, layout.stored_labels))


def date_column(layout: Layout) -> pa.DataType:
    return CLOCK if layout.frequency.has_clock else DATE
