"""How often issued intervals went on to hold the actual."""

from combocast.report.source import Row, Source
from combocast.tables.accuracy import FORECAST_ACCURACY


def coverage_of(source: Source) -> Row | None:
    """Of the forecasts that earlier versions issued, for the dates that this one has seen."""
    if not source.runtime.exists(FORECAST_ACCURACY.name):
        return None
    [coverage] = source.rows(
        f"""
        SELECT count(within_80) AS points, avg(CAST(within_80 AS INT)) AS within_80,
            avg(CAST(within_95 AS INT)) AS within_95
        FROM {{scored}}
        WHERE NOT is_superseded AND agent_version < {source.run.agent_version}
            AND `date` < DATE '{source.timeline.first_day_ahead}'
        """,
        scored=source.runtime.read(FORECAST_ACCURACY.name),
    )
    return coverage if coverage["points"] else None
