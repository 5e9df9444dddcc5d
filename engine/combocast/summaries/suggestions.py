"""Events that the data hints at, written as rows to paste into the events file."""

import csv
from collections.abc import Iterable, Sequence
from io import StringIO

import pandas as pd
import pyarrow as pa

from combocast.core.calendar import Calendar
from combocast.effects.suggestions import LIKELY_EVENTS
from combocast.inputs.columns import folded
from combocast.inputs.combos import keys_named
from combocast.inputs.wording import quoted, some, warn
from combocast.pipeline.job import Job
from combocast.project.version import column_list
from combocast.summaries.likely_renames import Succession, likely_successions
from combocast.summaries.ranking import first_rows
from combocast.tables.layout import Layout
from combocast.tables.results import EDA, INPUT_DATA

_SHOWN = 5
_MOST_RENAMES = 200
_REASONS = {"one_off": "An unusual stretch", "constrained": "Zeros that look like a stock-out"}


def double_counts(job: Job) -> list[Succession]:
    """The likely renames whose old series is still being forecast."""
    found = likely_successions(job.runtime, job.layout, job.read(INPUT_DATA))
    if not found:
        return []
    query = "SELECT combo FROM {best_runs} JOIN {olds} USING (combo) WHERE best_model IS NOT NULL"
    forecast = set(job.query(query, olds=pa.table({"combo": [x.old for x in found]}))["combo"])
    launched = set(job.query("SELECT combo FROM {events} WHERE kind = 'launch'")["combo"])
    return [pair for pair in found if pair.old in forecast and pair.new not in launched]


def advice_on_renames(found: Sequence[Succession], layout: Layout) -> str:
    olds, news = ({quoted(getattr(pair, side)): None for pair in found} for side in ("old", "new"))
    dates = Calendar.of_starts(layout.frequency).dates
    rows = (
        [*keys_named(x.new), "renamed", dates(x.start), x.percent and f"{x.percent:g}%", x.old]
        for x in found[:_MOST_RENAMES]
    )
    return (
        f"{some(olds)} ended as {some(news)} began, with about the same volume. Both are forecast, "
        "so a rename would count twice. If it is one, put these rows in the `events` file; if not, "
        "list what has ended under `discontinued`."
    ) + _rows(layout, ["start", "percent", "from"], rows)


def advice_on_stretches(found: pd.DataFrame, layout: Layout, count: int, new: bool = False) -> str:
    """`found` has the keys, `name`, `value` and `text` of the largest of `count` likely events."""
    if found.empty:
        return ""
    found = found.assign(_size=found["value"].abs())
    largest = found.sort_values(["_size", *layout.stored_keys, "text"], ascending=False)[:_SHOWN]
    columns = largest[[*layout.stored_keys, "name", "text"]].itertuples(index=False)
    rows = ([*keys, kind, *dates.split("/"), _REASONS[kind]] for *keys, kind, dates in columns)
    return (
        f"{count:,} {'new ' * new}in the last year. If the largest are what they seem, put these "
        f"rows in the `events` file.{_rows(layout, ['start', 'end', 'reason'], rows)}"
    )


def suggestions(job: Job) -> dict[str, str]:
    """For the summary, by label."""
    renames = advice_on_renames(found, job.layout) if (found := double_counts(job)) else ""
    if renames:
        warn(renames)
    largest, count = _largest_new_stretches(job)
    stretches = advice_on_stretches(largest, job.layout, count, bool(job.run.follows))
    return {"Likely renames": renames, "Likely events": stretches}


def _largest_new_stretches(job: Job) -> tuple[pd.DataFrame, int]:
    """One that overlaps a stretch of the version before has only grown or shrunk."""
    keys, follows = job.layout.stored_keys, job.run.follows
    query = f"""
        SELECT {column_list(keys)}, name, value, text FROM {{best_runs}} JOIN (
            SELECT * FROM {{eda}} AS now WHERE section = '{LIKELY_EVENTS}' AND NOT EXISTS (
                SELECT 1 FROM {{earlier}} AS was
                WHERE was.section = '{LIKELY_EVENTS}' AND was.combo = now.combo
                    AND was.name = now.name
                    AND split_part(was.text, '/', 1) <= split_part(now.text, '/', 2)
                    AND split_part(was.text, '/', 2) >= split_part(now.text, '/', 1)
            )
        ) AS fresh USING (combo)
    """
    order = ", ".join(["abs(value) DESC", *(f"`{key}` DESC" for key in keys), "text DESC"])
    earlier = job.read(EDA, follows) if follows else EDA.schema().empty_table()
    return first_rows(job, query, order, _SHOWN, earlier=earlier)


def _rows(layout: Layout, columns: list[str], rows: Iterable[Sequence[object]]) -> str:
    """With no indent, which would become part of the first key."""
    keys = [key.name for key in layout.keys]
    kind = "event" if "kind" in map(folded, keys) else "kind"
    text = StringIO()
    csv.writer(text, lineterminator="\n").writerows([[*keys, kind, *columns], *rows])
    return "\n" + text.getvalue().rstrip("\n")
