"""The tables that name versions, and say how they differ."""

from combocast.tables.table import TEXT, TIME, Table

LABELS = Table(
    "labels",
    "Names that people gave to versions, such as 'Board, March'. A version may have several.",
    {"label": TEXT, "labelled_at": TIME},
)
