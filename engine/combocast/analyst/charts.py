"""Draws a typed description of a chart from a step's result."""

import io
import warnings
from collections.abc import Callable, Iterator

import matplotlib
import numpy as np
import pandas as pd
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from combocast.analyst.cells import as_frame, cell, is_number
from combocast.analyst.database import QueryError
from combocast.analyst.steps import Chart

_MOST_ROWS = {"line": 20_000, "scatter": 5_000, "bar": 60, "graph": 400}
_MOST_GROUPS = 10
_LABEL_WIDTH = 40


def draw(chart: Chart, rows: pa.Table) -> bytes:
    """The chart as SVG."""
    _check(chart, rows)
    # Labels stay text: a pair of dollar signs is not a formula.
    style = matplotlib.rc_context(
        {"text.parse_math": False, "svg.fonttype": "none", "date.converter": "concise"}
    )
    with style, warnings.catch_warnings(action="ignore"):
        figure = Figure(figsize=(9, 8 if chart.kind == "graph" else 4.5), layout="constrained")
        axes = figure.subplots()
        axes.set_title(cell(chart.title), loc="left", fontweight="bold")
        axes.spines[["top", "right"]].set_visible(False)
        image = io.BytesIO()
        try:
            _PAINTERS[chart.kind](axes, chart, as_frame(rows))
            figure.savefig(image, format="svg", metadata={"Date": None})
        except (TypeError, ValueError, OverflowError) as error:
            raise QueryError(f"The chart cannot be drawn from these columns: {error}") from None
    return image.getvalue()


def _check(chart: Chart, rows: pa.Table) -> None:
    named = filter(None, [chart.x, *chart.y, *chart.band, chart.group, chart.mark])
    if absent := [name for name in named if name not in rows.column_names]:
        raise QueryError(f"The chart names {absent}, but the result has {rows.column_names}.")
    numeric = {"histogram": [chart.x], "graph": []}.get(chart.kind, [*chart.y, *chart.band])
    if wrong := [name for name in numeric if not is_number(rows.schema.field(name).type)]:
        raise QueryError(f"The chart needs numbers in {wrong}.")
    if (chart.kind != "histogram" and not chart.y) or len(chart.band) not in (0, 2):
        raise QueryError("The chart needs a column in y, and two columns or none in band.")
    if len(rows) > (most := _MOST_ROWS.get(chart.kind, len(rows))):
        raise QueryError(f"A {chart.kind} chart takes {most} rows; the result has {len(rows)}.")


def _groups(chart: Chart, frame: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    if not chart.group:
        yield "", frame
        return
    groups = frame.groupby(_labels(frame[chart.group]), sort=False)
    if groups.ngroups > _MOST_GROUPS:
        raise ValueError(f"{chart.group} has over {_MOST_GROUPS} values")
    yield from groups


def _labels(values: pd.Series) -> pd.Series:
    return values.astype(object).where(values.notna(), None).map(lambda v: cell(v, _LABEL_WIDTH))


def _positions(values: pd.Series) -> pd.Series:
    return _labels(values) if values.dtype == object else values


def _legend(group: str, column: str) -> str:
    """The space comes first because matplotlib drops a label that starts with an underscore."""
    return " " + f"{group} {cell(column)}".strip()


def _line(axes: Axes, chart: Chart, frame: pd.DataFrame) -> None:
    for group, rows in _groups(chart, frame):
        if rows[chart.x].duplicated().any():
            raise ValueError(f"{chart.x} repeats within a line; aggregate, or set group")
        rows = rows if rows[chart.x].dtype == object else rows.sort_values(chart.x)
        x, dots = _positions(rows[chart.x]), "." if len(rows) <= 24 else None
        lines = [
            axes.plot(x, rows[y], label=_legend(group, y), marker=dots, linewidth=1.3)[0]
            for y in chart.y
        ]
        if chart.band:
            lower, upper = (rows[name] for name in chart.band)
            label = None if group else cell(" to ".join(chart.band))
            axes.fill_between(x, lower, upper, color=lines[-1].get_color(), alpha=0.2, label=label)
        if chart.mark:
            marked = rows[chart.mark].fillna(False).astype(bool)
            label = None if group else cell(chart.mark)
            axes.scatter(x[marked], rows[chart.y[0]][marked], c="crimson", zorder=3, label=label)
    _finish(axes, chart)


def _scatter(axes: Axes, chart: Chart, frame: pd.DataFrame) -> None:
    for group, rows in _groups(chart, frame):
        for y in chart.y:
            axes.scatter(
                _positions(rows[chart.x]), rows[y], s=16, alpha=0.7, label=_legend(group, y)
            )
    _finish(axes, chart)


def _finish(axes: Axes, chart: Chart) -> None:
    axes.set_xlabel(cell(chart.x))
    axes.ticklabel_format(axis="y", style="plain", useOffset=False)
    axes.grid(axis="y", alpha=0.3)
    axes.legend(frameon=False)


def _bar(axes: Axes, chart: Chart, frame: pd.DataFrame) -> None:
    places, thickness = np.arange(len(frame)), 0.8 / len(chart.y)
    for number, y in enumerate(chart.y):
        axes.barh(places + number * thickness, frame[y], thickness, label=_legend("", y))
    axes.set_yticks(places + (0.8 - thickness) / 2, _labels(frame[chart.x]))
    axes.invert_yaxis()
    axes.legend(frameon=False)
    if isinstance(axes.figure, Figure):
        axes.figure.set_figheight(max(3, 1 + len(frame) / 4))


def _histogram(axes: Axes, chart: Chart, frame: pd.DataFrame) -> None:
    values = frame[chart.x].to_numpy(float)
    axes.hist(values[np.isfinite(values)], bins="doane", edgecolor="white")
    axes.set(xlabel=cell(chart.x), ylabel="count")


def _graph(axes: Axes, chart: Chart, frame: pd.DataFrame) -> None:
    try:
        import networkx as nx
    except ImportError:
        raise QueryError(
            "A graph needs networkx, which is not installed (pip install networkx). "
            "Give another kind of chart, or none."
        ) from None
    edges = {
        group: list(zip(_labels(rows[chart.x]), _labels(rows[chart.y[0]]), strict=True))
        for group, rows in _groups(chart, frame)
    }
    graph = nx.Graph([edge for some in edges.values() for edge in some])
    places = nx.spring_layout(graph, seed=0)
    for number, some in enumerate(edges.values()):
        bend = f"arc3,rad={0.07 * number}"  # so that edges of several kinds all show
        style = {"edge_color": f"C{number}", "arrows": True, "connectionstyle": bend}
        nx.draw_networkx_edges(graph, places, some, ax=axes, **style)
    box = {"boxstyle": "round", "facecolor": "white", "edgecolor": "grey"}
    nx.draw_networkx_labels(graph, places, ax=axes, font_size=8, bbox=box)
    if chart.group:
        keys = [Line2D([], [], color=f"C{number}") for number in range(len(edges))]
        axes.legend(keys, list(edges), frameon=False)
    axes.set_axis_off()


_PAINTERS: dict[str, Callable[[Axes, Chart, pd.DataFrame], None]] = {
    "line": _line,
    "scatter": _scatter,
    "bar": _bar,
    "histogram": _histogram,
    "graph": _graph,
}
