"""A table's definition."""

from dataclasses import dataclass

import pyarrow as pa

from combocast.tables.layout import Layout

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
                fields += [(key, TEXT) for key in layout.stored_labels]
        return pa.schema(fields)


def date_column(layout: Layout) -> pa.DataType:
    return CLOCK if layout.frequency.has_clock else DATE
