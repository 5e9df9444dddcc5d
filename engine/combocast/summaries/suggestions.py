"""Events that the data hints at, written as rows to paste into the events file."""

import csv
from collections.abc import Iterable, Sequence
from io import StringIO

import pandas as pd
import pyarrow as pa

from combocast.core.calendar import Calendar
from combocast.effects.suggestions import LIKELY_EVENTS
from combocast.inputs.columns import folded
from combocast.inputs.wording import quoted, some, warn
from combocast.pipeline.job import Job
from combocast.project.version import column_list
from combocast.summaries.likely_renames import Succession, likely_successions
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
    forecast = job.query(query, olds=pa.table({"combo": [one.old for one in found]}))["combo"]
    launched = job.query("SELECT combo FROM {events} WHERE kind = 'launch'")["combo"]
    forecast, launched = set(forecast), set(launched)
    return [one for one in found if one.old in forecast and one.new not in launched]


def advice_on_renames(found: Sequence[Succession], layout: Layout) -> str:
    olds, news = ({quoted(getattr(one, side)): None for one in found} for side in ("old", "new"))
    dates = Calendar.of_starts(layout.frequency).dates
    rows = (
        [*one.keys, "renamed", dates(one.start), one.percent and f"{one.percent:g}%", one.old]
        for one in found[:_MOST_RENAMES]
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
    largest = _largest_new_stretches(job)
    count, is_later = max(largest["_count"], default=0), bool(job.run.follows)
    stretches = advice_on_stretches(largest, job.layout, count, is_later)
    return {"Likely renames": renames, "Likely events": stretches}


def _largest_new_stretches(job: Job) -> pd.DataFrame:
    """One that overlaps a stretch of the version before has only grown or shrunk."""
    keys, follows = job.layout.stored_keys, job.run.follows
    now, was = (
        f"""
        SELECT combo, name, value, text, split_part(text, '/', 1) AS _first,
            split_part(text, '/', 2) AS _last FROM {{{table}}} WHERE section = '{LIKELY_EVENTS}'
        """
        for table in ("eda", "earlier")
    )
    return job.query(
        f"""
        WITH fresh AS (
            SELECT * FROM ({now}) AS now WHERE NOT EXISTS (
                SELECT 1 FROM ({was}) AS was
                WHERE was.combo = now.combo AND was.name = now.name
                    AND was._first <= now._last AND was._last >= now._first
            )
        )
        SELECT {column_list(keys)}, name, value, text, count(*) OVER () AS _count
        FROM fresh JOIN {{best_runs}} USING (combo)
        ORDER BY abs(value) DESC, {", ".join(f"`{key}` DESC" for key in keys)}, text DESC
        LIMIT {_SHOWN}
        """,
        earlier=job.read(EDA, follows) if follows else EDA.schema().empty_table(),
    )


def _rows(layout: Layout, columns: list[str], rows: Iterable[Sequence[object]]) -> str:
    """With no indent, which would become part of the first key."""
    keys = [key.name for key in layout.keys]
    kind = "event" if "kind" in map(folded, keys) else "kind"
    text = StringIO()
    csv.writer(text, lineterminator="\n").writerows([[*keys, kind, *columns], *rows])
    return "\n" + text.getvalue().rstrip("\n")
