"""What the LLM said in its reviews: of the forecasts that it revised, and of the notes."""

from combocast.report.selection import Selection
from combocast.report.version import ReportedVersion, Row
from combocast.tables.notes import REVIEWS

_MOST_LISTED = 20


def largest_reviews(version: ReportedVersion) -> list[Row]:
    """Those that read notes come first, since a remark may ask for something."""
    if not version.has(REVIEWS):
        return []
    return version.rows(
        f"""
        SELECT combo, remark, weight, weight * proposed AS added, count(*) OVER () AS total
        FROM {{reviews}} WHERE remark IS NOT NULL AND (weight > 0 OR notes > 0)
        ORDER BY notes > 0 DESC, coalesce(abs(weight * proposed), 0) DESC,
            coalesce(combo, ''), remark
        LIMIT {_MOST_LISTED}
        """
    )


def reasons_for_revising(selection: Selection) -> dict[int, str]:
    """By node."""
    if not selection.version.has(REVIEWS):
        return {}
    query = "SELECT place, remark FROM {reviews} JOIN {chosen} USING (combo) WHERE weight > 0"
    return {place: rows[-1]["remark"] for place, rows in selection.by_place(query).items()}
