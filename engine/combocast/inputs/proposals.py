"""The LLM's proposals as an events file, so that they meet the same rules as people's events."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from combocast.core.notes import Proposal
from combocast.inputs.columns import folded
from combocast.settings import Settings
from combocast.tables.layout import Layout

_HEADINGS = (
    *("kind", "start", "end", "percent", "amount", "to", "from", "reason", "known_on"),
    *("quote", "proposal"),
)
_IF_TAKEN = {
    "kind": "event",
    "start": "start_date",
    "end": "end_date",
    "to": "moved_to",
    "from": "from_combo",
}


def as_events_file(
    proposals: Sequence[Proposal], layout: Layout, settings: Settings
) -> pd.DataFrame:
    """Each cell is text, as these settings write it, or None."""

    def day(period: int | None) -> str | None:
        if period is None:
            return None
        return format(layout.calendar.dates(period).item(), settings.date_format or "")

    def number(value: float | None, unit: str = "") -> str | None:
        if value is None:
            return None
        digits = np.format_float_positional(value, trim="-")
        digits += "0" * (len(digits.partition(".")[2]) == 3)  # or it may pass for thousands
        return digits.replace(".", "," if settings.decimal_mark == "comma" else ".") + unit

    rows = [
        [
            *one.keys,
            one.kind,
            day(one.first),
            None if one.last == one.first and one.kind != "closed" else day(one.last) or "never",
            number(one.percent, "%"),
            number(one.amount),
            day(one.to),
            one.like or None,
            one.reason,
            day(one.known_from),
            one.quote or None,
            one.id,
        ]
        for one in proposals
    ]
    keys = [key.name for key in layout.keys]
    taken = set(map(folded, keys))
    ours = [_IF_TAKEN.get(one, f"{one}_") if folded(one) in taken else one for one in _HEADINGS]
    return pd.DataFrame(rows, columns=[*keys, *ours], dtype=object)
