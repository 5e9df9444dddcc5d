"""What a replay tells its user when it ends."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from combocast.inputs.wording import counted
from combocast.project.version import Version
from combocast.scorecard.records import replayed
from combocast.settings import Settings
from combocast.summaries.scorecard import scorecard_texts
from combocast.summaries.summary import labelled, where_stored
from combocast.tables.replay import OURS, REPLAY_FORECASTS


@dataclass(repr=False)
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


def replay_text(
    replay: Version, settings: Settings, read: Sequence[str], remarks: Mapping[str, str]
) -> str:
    """`read` says what became of each file of other forecasts."""
    results = {"Results": where_stored(settings, "in", REPLAY_FORECASTS)}
    scores = scorecard_texts(replayed(replay.runtime), read)
    heading = f"The replay of {settings.project_name} is complete. It changed no forecast."
    return "\n".join([heading, *labelled(_extent(replay) | scores | {**remarks} | results)])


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
