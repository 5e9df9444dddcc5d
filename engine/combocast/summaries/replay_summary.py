"""What a replay tells its user when it ends."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from combocast.inputs.wording import counted
from combocast.project.version import Version
from combocast.settings import Settings
from combocast.summaries.summary import labelled
from combocast.tables import errors
from combocast.tables.replay import NAIVE, OURS, REPLAY_FORECASTS


@dataclass(frozen=True, repr=False)
class ReplaySummary:
    """Print it. The figures in it come from `table`."""

    text: str
    rows: int
    _read: Callable[[], pd.DataFrame] = field(compare=False)

    def __repr__(self) -> str:
        return self.text

    @cached_property
    def table(self) -> pd.DataFrame:
        """The rows of `replay_forecasts`."""
        return self._read()


def replay_text(replay: Version, settings: Settings, remarks: Mapping[str, str]) -> str:
    prefix = f"{settings.project_name}__" if settings.is_in_catalog else ""
    place = settings.path if settings.is_in_catalog else settings.project_root
    texts = {
        **_extent(replay),
        **_scores(replay),
        **remarks,
        "Results": f"{place} (in {prefix}{REPLAY_FORECASTS.name})",
    }
    heading = f"The replay of {settings.project_name} is complete. It changed no forecast."
    return "\n".join([heading, *labelled(texts)])


def _extent(replay: Version) -> dict[str, str]:
    query = f"""
        SELECT count(DISTINCT origin), min(origin), max(origin),
            count(DISTINCT CASE WHEN is_leaf THEN combo END),
            count(DISTINCT CASE WHEN NOT is_leaf THEN combo END)
        FROM {{replay_forecasts}} WHERE source = '{OURS}'
    """
    origins, first, last, leaves, totals = replay.query(query).iloc[0]
    return {
        "Origins": f"{origins:,}, from {first} to {last}" if origins > 1 else f"1, on {first}",
        "Series": f"{leaves:,}" + f", and {counted(totals, 'total')}" * bool(totals),
    }


def _scores(replay: Version) -> dict[str, str]:
    """Of the leading measure's series, on the points that both sources have."""
    query = f"""
        SELECT count(*), {errors.wmape("_ours")}, {errors.wmape("_naive")} FROM (
            SELECT max(actual) AS actual,
                max(CASE WHEN source = '{OURS}' THEN forecast END) AS _ours,
                max(CASE WHEN source = '{NAIVE}' THEN forecast END) AS _naive
            FROM {{replay_forecasts}} WHERE is_leaf GROUP BY combo, origin, horizon
        ) AS points WHERE actual IS NOT NULL AND _naive IS NOT NULL
    """
    points, ours, naive = replay.leading.query(query).iloc[0]
    if pd.isna(ours):
        return {"Accuracy": "unknown: no actual but zero has come since"}
    measures = replay.layout.measures
    return {
        "Accuracy": f"WMAPE {ours:.1%} (seasonal naive {naive:.1%}) on "
        + counted(int(points), "point")
        + f" of {measures.lead.name}" * (measures.key is not None)
    }
