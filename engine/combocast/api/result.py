"""What `forecast` returns."""

import weakref
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from html import escape
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

import pandas as pd

from combocast.api.info import AgentInfo
from combocast.api.jobs import replay_forecast
from combocast.api.settings_file import write_settings
from combocast.inputs.one_series import NO_KEYS
from combocast.project.version import Version, open_version
from combocast.summaries.replay_summary import ReplaySummary
from combocast.summaries.summary import Summary
from combocast.tables.intervals import BOUNDS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ROWS_SHOWN = 12


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """One version's forecast. The other functions take its `agent`."""

    agent: AgentInfo
    summary: Summary
    assumed: tuple[str, ...]
    _given: Mapping[str, Any]  # the settings that were chosen or worked out

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per series and future date, as from `get_agent_forecast`."""
        with self._open() as version:
            rows = version.to_pandas(version.run.forecast_table)
        return rows.drop(columns=list(NO_KEYS), errors="ignore")

    def plot(
        self,
        series: str | Sequence[str] | Mapping[str, object] | None = None,
        *,
        limit: int | None = None,
        history: int | None = None,
    ) -> "Figure":
        """Draw history, forecast and intervals, by default for the six largest series.

        `series` has names from the column `combo`, or is like `{"Region": "North"}`. `limit` is
        the most series to draw, and `history` the number of past periods.
        """
        from combocast.api.plotting import plot  # matplotlib is slow to load

        with self._open() as version:
            return plot(version, self.agent.settings, series, limit, history)

    def replay(self, origins: int = 6, **options: Any) -> ReplaySummary:
        """What would have been forecast at each of the last `origins`, and how well it did.

        `options` are those of `replay_forecast`.
        """
        replayed = replay_forecast(self.agent, origins=origins, **options)
        replayed.text = "\n".join(self._lines(replayed.text))
        weakref.finalize(replayed, id, self.agent)  # keeps the tables, which it may read later
        return replayed

    def write_settings(
        self, file: str | PathLike[str], *, overwrite: bool = False, **settings: Any
    ) -> None:
        """Save a settings file from which the commands make the same forecast.

        A frame is saved beside it as Parquet, unless a keyword such as `input_data` says where
        the commands are to find it. No file is replaced without `overwrite`.
        """
        write_settings(fspath(file), self.agent, self._given, settings, overwrite)

    def __repr__(self) -> str:
        return f"{self._text}\n\n{self._shown.to_string(index=False, **_FORMAT)}\n{self._more}"

    def _repr_html_(self) -> str:
        table = self._shown.to_html(index=False, border=0, escape=True, **_FORMAT)
        # Notebooks would take what stands between two dollar signs for a formula.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f'<pre style="white-space: pre-wrap">{escape(self._text)}</pre>'
            f"{table}<p>{escape(self._more)}</p></div>"
        )

    def _open(self) -> AbstractContextManager[Version]:
        return open_version(self.agent.settings, self.summary.agent_version)

    @cached_property
    def _text(self) -> str:
        with self._open() as version:
            findings = version.run.findings
        doubts = [f"The data looks wrong, so a scheduled job would hold this:\n{findings}"]
        return "\n".join([*doubts * bool(findings), *self.assumed, *self._lines(self.summary.text)])

    def _lines(self, text: str) -> list[str]:
        """A temporary folder is nowhere to send people."""
        is_kept, folder = "path" in self._given, self.agent.settings.path
        return [line for line in text.splitlines() if is_kept or folder not in line]

    @property
    def _shown(self) -> pd.DataFrame:
        wanted = ("combo", "date_day" if "date_day" in self.table else "date", "forecast", *BOUNDS)
        return self.table.head(_ROWS_SHOWN).filter(wanted)

    @property
    def _more(self) -> str:
        return f"{len(self._shown)} of the {len(self.table):,} rows in .table"


_FORMAT: dict[str, Any] = {
    "float_format": lambda value: f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
}
