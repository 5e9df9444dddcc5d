"""Draw some series' history, forecast and intervals."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from textwrap import shorten
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from matplotlib import dates, pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from combocast.core.errors import UserError
from combocast.core.series import Series
from combocast.inputs import combos_from_rows
from combocast.inputs.one_series import NO_KEYS
from combocast.inputs.wording import quoted, some
from combocast.project.version import Version, column_list
from combocast.settings import Settings
from combocast.tables.intervals import INTERVALS

Choice = str | Sequence[str] | Mapping[str, object] | None

_USUAL_SERIES, _MOST_SERIES = 6, 60
_AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_PAST, _AHEAD = "#444444", "#1f6fb2"


class _ShownOnce(Figure):
    """A notebook shows a cell's last value, and then each figure that pyplot still has open."""

    def _repr_mimebundle_(self, **_: object) -> dict[str, bytes]:
        pyplot.close(self)
        return {}


def plot(
    version: Version, settings: Settings, choice: Choice, limit: int | None, history: int | None
) -> Figure:
    for name, number in {"limit": limit, "history": history}.items():
        if number is not None and not (isinstance(number, int | np.integer) and number > 0):
            raise UserError(f"{name} must be a whole number above 0.")
    found, is_by_size = _chosen(version, choice), choice is None or isinstance(choice, Mapping)
    names = found[: limit or (_USUAL_SERIES if is_by_size else None)]
    if len(names) > _MOST_SERIES:
        raise UserError(f"A figure takes {_MOST_SERIES} series, not {len(names):,}. Lower `limit`.")
    query = "SELECT * FROM {%s} JOIN {wanted} USING (combo) ORDER BY `date`"
    wanted = pa.table({"combo": names})
    past, ahead = (version.query(query % x, wanted=wanted) for x in ("input_data", "forecasts"))
    series = {one.name: one.series for one in combos_from_rows(past, version.layout, settings)}
    history = history or max(settings.frequency.charted_history, 3 * settings.forecast_horizon)

    columns = 1 if len(names) < 4 else 2
    rows = -(-len(names) // columns)
    size = (9, 4) if len(names) == 1 else (7 + 2 * columns, 0.6 + 2.4 * rows)
    figure = pyplot.figure(figsize=size, layout="constrained", FigureClass=_ShownOnce)
    for place, name in enumerate(names, 1):
        axes = figure.add_subplot(rows, columns, place)
        _draw(axes, series.get(name), ahead[ahead["combo"] == name], history)
        if settings.combo_variables != NO_KEYS:
            axes.set_title(_short(name), loc="left", fontsize="medium", **_AS_TEXT)
    which = f": the {'largest' if is_by_size else 'first'} {len(names)} of {len(found):,} series"
    title = _short(settings.target_variable) + which * (len(names) < len(found))
    figure.suptitle(title, x=0.01, ha="left", fontweight="bold", **_AS_TEXT)
    legend = figure.axes[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=4, frameon=False)
    return figure


def _chosen(version: Version, choice: Choice) -> list[str]:
    """In the order given, or else from the largest forecast down."""
    labels = {label.name: label.stored for label in version.layout.labels}
    by = column_list(["combo", *labels.values()])
    known = version.query(
        f"SELECT {by} FROM {{forecasts}} GROUP BY {by} ORDER BY sum(abs(forecast)) DESC, combo"
    )
    if choice is None or isinstance(choice, Mapping):
        for label, values in (choice or {}).items():
            column = known[labels[_among([label], list(labels), "key")[0]]]
            known = known[column.isin(_among(values, column.unique().tolist(), label))]
        return list(known["combo"])
    return _among(choice, known["combo"].tolist(), "series with a forecast")


def _among(given: Any, known: Sequence[str], noun: str) -> list[str]:
    names = list(dict.fromkeys(map(str, given if pd.api.types.is_list_like(given) else [given])))
    for name in sorted(set(names or [""]).difference(known)):
        near = [quoted(similar) for similar in get_close_matches(name, known) or known]
        raise UserError(f"There is no {noun} {quoted(name)}. Try {some(near, shown=6)}.")
    return names


def _draw(axes: Axes, series: Series | None, ahead: pd.DataFrame, history: int) -> None:
    if series is not None:  # a launch has no past
        values = series.values[-history:]
        days = series.calendar.dates(series.end + 1 - len(values) + np.arange(len(values)))
        # The dots show a value that has a gap on both sides.
        axes.plot(days, values, ".-", color=_PAST, linewidth=1.1, markersize=2, label="History")
    days, is_lone = ahead["date"].to_numpy("datetime64[s]"), len(ahead) == 1
    dot = 8 if is_lone else 3
    axes.plot(days, ahead["forecast"], ".-", color=_AHEAD, markersize=dot, label="Forecast")
    for interval, alpha in zip(INTERVALS, (0.22, 0.12), strict=True):
        # With one step, a band has no width but its outline's.
        style: dict[str, Any] = {"color": _AHEAD, "alpha": alpha, "linewidth": 10 * is_lone}
        bounds = ahead[interval.low], ahead[interval.high]
        axes.fill_between(days, *bounds, label=f"{interval.percent}% interval", **style)
    locator = dates.AutoDateLocator(minticks=3, maxticks=8)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    axes.yaxis.set_major_formatter(lambda value, _: f"{round(value, 12) + 0:,.12g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)


def _short(text: str) -> str:
    """Names that start alike differ at their ends."""
    text = shorten(text, 10_000)
    return text if len(text) <= 60 else f"{text[:25]}…{text[-34:]}"
