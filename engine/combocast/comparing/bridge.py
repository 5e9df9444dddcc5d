"""The bridge from one outlook to another, for each node and fiscal quarter and year.

Each leaf's figures are taken from the first outlook to the second, one part at a time. A part is
how far that step moves a total, so the parts add up whether the total is a sum or not.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import pyarrow as pa

from combocast.comparing.nodes import structure_of
from combocast.comparing.outlook import EFFECTS, Outlook
from combocast.comparing.prices import beyond_rounding, with_prices
from combocast.core.arrays import Dates
from combocast.core.calendar import periods_of
from combocast.core.series import BLANK
from combocast.hierarchy.levels import Level
from combocast.pipeline.earlier import as_renamed, renames_by_version
from combocast.pipeline.totals.hierarchy import Structure
from combocast.pipeline.totals.measures import totalled
from combocast.planning.fiscal import SPAN_NAMES, dated_spans, fiscal_spans
from combocast.project.version import Version
from combocast.runtime import Frame
from combocast.statements.history import distinct_dates
from combocast.tables.comparing import PARTS
from combocast.tables.results import BEST_RUNS

_STEPS = ["_before", *(f"_{part}" for part in PARTS)]


@dataclass(frozen=True)
class Bridge:
    """Over the periods that both reach. The fiscal calendar and the hierarchy are `after`'s."""

    before: Outlook
    after: Outlook
    levels: tuple[Level, ...] = ()  # in place of the hierarchy's

    @classmethod
    def between(cls, before: Outlook, after: Outlook) -> "Bridge":
        """The older version is read under the newer one's names."""
        older, newer = sorted((before, after), key=lambda one: one.job.version)
        job, renames = older.job, renames_by_version(newer.job)[newer.job.version]
        renamed = replace(older, job=as_renamed(job.runtime, job.run, job.settings, renames))
        return cls(renamed, after) if older is before else cls(before, renamed)

    @property
    def last(self) -> int:
        return min(self.before.last, self.after.last)

    @cached_property
    def structure(self) -> Structure:
        structure = structure_of(self.after.job)
        return replace(structure, levels=self.levels or structure.levels)

    @cached_property
    def leaves(self) -> Frame:
        """`combo` and the labels, of either side. One that both have is grouped as it is now."""
        stored = Version(self.after.job.runtime, self.after.job.run)  # under its own names
        had = (f"coalesce(`{label}`, '{BLANK}')" for label in stored.layout.stored_labels)
        return stored.sql(
            f"""
            SELECT combo, {self.structure.keys} FROM {{best_runs}}
            UNION SELECT combo, {", ".join(had)} FROM {{earlier}}
            WHERE combo NOT IN (SELECT combo FROM {{best_runs}})
            """,
            earlier=stored.read(BEST_RUNS, self.before.job.version),
        )

    def rows(self) -> Frame:
        """Those of the table `bridge`, without the columns that say what was compared."""
        return with_prices(self.structure, self.leaves, self._parts())

    def _parts(self) -> Frame:
        parts = {
            part: f"{to} - {start}"
            for part, (start, to) in zip(PARTS, pairwise(_STEPS), strict=True)
        }
        return as_rows(self.after, self._totals(), _STEPS[0], parts, _STEPS[-1])

    def changed_effects(self) -> Frame:
        """`combo`, `_period`, `part`, `component` and `amount`, where both have a forecast."""
        return self.after.job.sql(
            """
            SELECT combo, _period, part, component, _side * amount AS amount FROM {items} JOIN (
                SELECT combo, _period FROM {cells} WHERE _cause = 'baseline'
            ) AS forecast_by_both USING (combo, _period) WHERE part IS NOT NULL
            """,
            items=self._items,
            cells=self._cells,
        )

    @property
    def _first_end(self) -> int:
        return min(self.before.end, self.after.end)

    def _totals(self) -> Frame:
        """For each node and span, its total once each step has been taken."""
        job, end, layout = self.after.job, self._first_end, self.after.job.layout
        spans = dated_spans(self._dates, layout.frequency, end, self.last - end, layout.fiscal)
        spans = spans.filter(spans["_now"])
        lasts = periods_of(spans["last_date"].to_numpy(), layout.frequency)
        facts = {"last_date": layout.calendar.dates(lasts)}
        shares = spans.select(["date", "_share", "_span"])
        return job.sql(
            f"""
            SELECT combo, level, is_leaf, _span, last_date, is_complete,
                {", ".join(f"coalesce({step}, 0) AS {step}" for step in _STEPS)}
            FROM {{totals}} JOIN (
                SELECT _span, max(last_date) AS last_date, bool_and(is_complete) AS is_complete
                FROM {{spans}} GROUP BY _span
            ) AS facts USING (_span)
            """,
            totals=totalled(self.structure, self._stepped(), _STEPS, shares),
            spans=pa.table(facts | {name: spans[name] for name in ("_span", "is_complete")}),
        )

    @cached_property
    def _figures(self) -> dict[str, Frame]:
        """From a period before the first span, which may start sooner for some series."""
        layout, end = self.after.job.layout, self._first_end
        spans = fiscal_spans(layout.calendar, end, self.last - end, layout.fiscal)
        since = min(span.periods[0] for span in spans) - 1
        return {"before": self.before.figures(since), "after": self.after.figures(since)}

    @cached_property
    def _dates(self) -> Dates:
        job = self.after.job
        both = job.sql("SELECT * FROM {before} UNION ALL SELECT * FROM {after}", **self._figures)
        dates = distinct_dates(job.runtime, job.layout, both)
        return dates[periods_of(dates, job.layout.frequency) <= self.last]

    @cached_property
    def _items(self) -> Frame:
        """Both sides' figures, which have no `part`, and effects. `_side` is -1 or 1."""
        job, sides = self.after.job, {"before": self.before, "after": self.after}
        blank = "CAST(NULL AS STRING)"
        union = " UNION ALL ".join(
            f"""
            SELECT {sign} AS _side, combo, `date`, amount, {blank} AS part, {blank} AS component
            FROM {{{name}}} UNION ALL SELECT {sign}, combo, `date`, amount, part, component
            FROM {{{name}_effects}}
            """
            for name, sign in zip(sides, (-1, 1), strict=True)
        )
        periods = periods_of(self._dates, job.layout.frequency)
        return job.sql(
            f"SELECT * FROM ({union}) AS items JOIN {{periods}} USING (`date`)",
            periods=pa.table({"date": self._dates, "_period": periods}),
            **self._figures,
            **{f"{name}_effects": side.effects for name, side in sides.items()},
        )

    @cached_property
    def _cells(self) -> Frame:
        """A row per leaf and period, since a file may start to date its periods differently."""
        changes = ", ".join(
            f"sum(CASE WHEN part = '{part}' THEN _side * amount ELSE 0 END) AS _by_{part}"
            for part in EFFECTS
        )
        later = max(self.before, self.after, key=lambda side: side.end)
        actual, forecast, sign = (
            ("_was", "_now", -1) if later is self.before else ("_now", "_was", 1)
        )
        is_missing = f"{actual} IS NULL"
        if later.job.settings.absent_rows == "zero":
            is_missing += " AND _has_row"
        return self.after.job.sql(
            f"""
            SELECT *, CASE
                WHEN count(_was) OVER (PARTITION BY combo) = 0 THEN 'new_series'
                WHEN count(_now) OVER (PARTITION BY combo) = 0 THEN 'lost_series'
                WHEN _period <= {self._first_end} THEN 'restated'
                WHEN _period <= {later.end} AND {is_missing} THEN 'no_actual'
                WHEN _period <= {later.end} AND {forecast} IS NOT NULL THEN 'actuals'
                WHEN _was IS NULL THEN 'new_series'
                WHEN _now IS NULL THEN 'lost_series' ELSE 'baseline' END AS _cause
            FROM (
                SELECT combo, _period, {changes}, bool_or(_side = {sign}) AS _has_row,
                    coalesce(max(CASE WHEN _side > 0 THEN `date` END), max(`date`)) AS `date`,
                    sum(CASE WHEN part IS NULL AND _side < 0 THEN amount END) AS _was,
                    sum(CASE WHEN part IS NULL AND _side > 0 THEN amount END) AS _now
                FROM {{items}} GROUP BY combo, _period
            ) AS paired WHERE coalesce(_was, _now) IS NOT NULL
            """,
            items=self._items,
        )

    def _stepped(self) -> Frame:
        steps = ", ".join(f"{_figure_after(part)} AS _{part}" for part in PARTS)
        return self.after.job.sql(
            f"""
            SELECT {self.structure.keys}, `date`, _was AS _before, {steps}
            FROM {{cells}} JOIN {{leaves}} USING (combo)
            """,
            cells=self._cells,
            leaves=self.leaves,
        )


def _figure_after(part: str) -> str:
    """A figure that both forecast changes by one effect at a time, and any other all at once."""
    taken = PARTS[: PARTS.index(part) + 1]
    to_come = " + ".join(["0", *(f"_by_{part}" for part in EFFECTS if part not in taken)])
    return f"""CASE WHEN _cause NOT IN ({", ".join(f"'{part}'" for part in taken)}) THEN _was
        WHEN _cause = 'baseline' THEN _now - ({to_come}) ELSE _now END"""


def as_rows(
    outlook: Outlook, totals: Frame, before: str, parts: Mapping[str, str], after: str
) -> Frame:
    """The bridge's columns, from expressions over `totals`."""
    amounts = (f"{beyond_rounding(parts.get(x, '0'), before, after)} AS {x}" for x in PARTS)
    return outlook.job.sql(
        f"""
        SELECT combo, level, is_leaf, {SPAN_NAMES}, last_date, is_complete,
            {before} AS total_before, {", ".join(amounts)}, {after} AS total_after
        FROM {{totals}}
        """,
        totals=totals,
    )
