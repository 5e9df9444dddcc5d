"""The fan of quantiles. They do not add up, so a total has them only from a hierarchy."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from combocast.report.lines import Chart, Line
from combocast.report.selection import Selection
from combocast.report.version import ReportedVersion, Row

_MOST_QUANTILES = 9


def shown_quantiles(version: ReportedVersion) -> list[float]:
    """Evenly spread among those that were asked for, from the lowest to the highest."""
    asked = sorted(version.settings["quantiles"])
    places = np.linspace(0, len(asked) - 1, min(len(asked), _MOST_QUANTILES))
    return [asked[round(place)] for place in places]


def quantile_rows(selection: Selection) -> dict[int, list[Row]]:
    if not (shown := shown_quantiles(selection.version)):
        return {}
    return selection.by_place(
        """
        SELECT place, nth, step, value FROM {forecast_quantiles} JOIN {shown} USING (quantile)
            JOIN {chosen} USING (combo) JOIN {days} USING (`date`)
        """,
        shown=pa.table({"quantile": shown, "nth": range(len(shown))}),
        days=selection.version.days,
    )


def fan_of(rows: Sequence[Row], chart: Chart) -> list[Line | None]:
    """A line for each of `shown_quantiles`."""
    levels = sorted({row["nth"] for row in rows})
    return [chart.line_of(row for row in rows if row["nth"] == nth) for nth in levels]
