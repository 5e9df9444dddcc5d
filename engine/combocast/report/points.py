"""The amounts of combos and totals at each step, from which a report's figures are summed.

Amounts that are compared come in pairs, of which both are null or neither is. Their sums are
then like for like at every level:

    last_year and compared   the actual a year before a step ahead, and the step's forecast
    previous and revised     the previous version's forecast, and today's forecast or actual
    held_out and tested      the holdout's forecast, and its actual

Tables are stacked and not joined, and only the steps that need pairing are grouped by combo.
So a step with no amount has no row. Each node has one row with no step, which counts its combos.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from combocast.models.defaults import BENCHMARK
from combocast.planning.totals import GAP
from combocast.report.rollup import Rollup, with_keys
from combocast.report.version import ReportedVersion
from combocast.runtime import Frame
from combocast.statements.gaps import actuals_to_total
from combocast.tables.intervals import BOUNDS, INTERVALS
from combocast.tables.results import FORECASTS

_ISSUED = ("previous", "revised")  # a combo with no forecast now may still have met its last one
_PAIRED = ("actual", "forecast", "overridden", "year_ago", "last_year", "compared", *_ISSUED)
_TESTED = ("backtest", "held_out", "held_out_naive", "tested")
_AMOUNTS = (*_PAIRED, *_TESTED)
_WITHOUT_GAPS = ", ".join(f"nullif({name}, {GAP}) AS {name}" for name in _AMOUNTS)


@dataclass(frozen=True)
class Points:
    version: ReportedVersion

    def of_figures(self) -> Frame:
        """Of every node, as far back as its figures look. Only totals have their holdouts."""
        version, timeline = self.version, self.version.timeline
        keys, first_step = ", ".join(version.keys), 1 - timeline.outlook
        leaves = f"""
            SELECT combo, {keys}, step, true AS is_leaf, 1 AS combos,
                CAST(skipped AS INT) AS left_out, {_WITHOUT_GAPS} FROM {{leaves}}
        """
        frames = {"leaves": self.of_combos(first_step)}
        if len(version.levels) == 1:
            return version.sql(leaves, **frames)
        rows = self._stacked(first_step, self._backtest(timeline.first_compared, "is_holdout"))
        return version.sql(
            f"""
            {leaves} UNION ALL SELECT {version.node_name}, {keys}, step, false, combos, left_out,
                {", ".join(_AMOUNTS)} FROM {{totals}}
            """,
            totals=self._summed(Rollup(version, version.levels[:-1]), rows),
            **frames,
        )

    def of_charts(self, rollup: Rollup) -> Frame:
        """Of the rollup's nodes, which go by their keys."""
        first_step = self.version.timeline.steps.start
        return self._summed(rollup, self._stacked(first_step, self._backtest(first_step, "true")))

    @cached_property
    def pairs(self) -> Frame:
        """A row per combo and step since the previous version's origin. Gaps are still marked."""
        version, timeline = self.version, self.version.timeline
        nothing = FORECASTS.schema(version.layout).empty_table()
        sides = {
            "{actuals}": ("actual",),
            "ahead": ("forecast", "overridden", *BOUNDS),
            "shifted WHERE step > 0": ("year_ago",),
            "issued": ("earlier",),
        }
        names = [name for own in sides.values() for name in own]
        now, before = f"coalesce(forecast, nullif(actual, {GAP}))", f"nullif(year_ago, {GAP})"
        pairs = version.sql(
            f"""
            WITH ahead AS (
                SELECT combo, horizon AS step, forecast - model_forecast AS overridden,
                    forecast, {", ".join(BOUNDS)}
                FROM {{forecasts}}
            ), shifted AS (
                SELECT combo, step + {timeline.frequency.year_lag} AS step, actual AS year_ago
                FROM {{actuals}}
            ), issued AS (
                SELECT combo, step, forecast AS earlier
                FROM {{earlier}} JOIN {{days}} USING (`date`)
            ), cells AS (
                SELECT combo, step, {_only_values(names)} FROM ({_union(sides, names)}) AS sides
                WHERE step BETWEEN {version.first_new} AND {timeline.horizon} GROUP BY combo, step
            )
            SELECT *,
                CASE WHEN {now} IS NOT NULL THEN {before} END AS last_year,
                CASE WHEN {before} IS NOT NULL THEN {now} END AS compared,
                CASE WHEN {now} IS NOT NULL THEN earlier END AS previous,
                CASE WHEN earlier IS NOT NULL THEN {now} END AS revised
            FROM cells
            """,
            days=version.days,
            actuals=self._actuals,
            earlier=version.forecasts_of(version.comparable) if version.comparable else nothing,
        )
        return version.kept(pairs)

    def of_combos(self, first_step: int) -> Frame:
        """With their keys, and without their backtests. Gaps are still marked."""
        return with_keys(self.version, self._stacked(first_step), self.version.leaves)

    @cached_property
    def _actuals(self) -> Frame:
        return self.version.kept(actuals_of(self.version))

    def _stacked(self, first_step: int, folds: Frame | None = None) -> Frame:
        """By `combo` and `step`: the actuals from `first_step`, then the pairs, and `folds`."""
        is_older = f"step >= {first_step} AND step < {self.version.first_new}"
        sources: dict[str, Sequence[str]] = {
            "(SELECT combo, CAST(NULL AS BIGINT) AS step FROM {best_runs}) AS combos": [],
            f"{{actuals}} WHERE {is_older}": ["actual"],
            "{pairs}": [*_PAIRED, *BOUNDS],
        }
        frames = {"actuals": self._actuals, "pairs": self.pairs}
        if folds is not None:
            sources["{folds}"], frames["folds"] = _TESTED, folds
        return self.version.sql(_union(sources, [*_AMOUNTS, *BOUNDS]), **frames)

    def _summed(self, rollup: Rollup, rows: Frame) -> Frame:
        """A total sums the combos that have a forecast. It has bounds only if there is just one."""
        version, keys = self.version, ", ".join(self.version.keys)
        amounts = {
            name: name if name in _ISSUED else f"CASE WHEN _is_own OR NOT skipped THEN {name} END"
            for name in (*_AMOUNTS, *BOUNDS)
        }
        counts = {
            "combos": "CAST(step IS NULL AS INT)",
            "left_out": "CAST(step IS NULL AND skipped AS INT)",
            "bounded": f"CAST({INTERVALS[0].low} IS NOT NULL AS INT)",
        }
        points = version.sql(
            f"""
            SELECT {keys}, step, {_WITHOUT_GAPS},
                CAST(combos AS BIGINT) AS combos, CAST(left_out AS BIGINT) AS left_out,
                {", ".join(f"CASE WHEN bounded = 1 THEN {name} END AS {name}" for name in BOUNDS)}
            FROM {{sums}}
            """,
            sums=rollup.sums(rows, ["step"], amounts | counts),
        )
        if not (version.layout.measures.has_rates and rollup.levels):
            return points
        query = f"""
            SELECT {keys}, step, {_only_values(_AMOUNTS)} FROM {{given}}
            WHERE NOT skipped GROUP BY {keys}, step
        """
        leaves = version.kept(version.sql(query, given=with_keys(version, rows, version.leaves)))
        means = version.totaller.totals(leaves, _AMOUNTS, rollup.levels, ["step"])
        return version.kept(version.totaller.merged(points, means, _AMOUNTS, ["step"]))

    def _backtest(self, first_step: int, is_wanted: str) -> Frame:
        """One forecast per step: the earliest that was made unseen, or else the last fold's."""

        def earliest(value: str, where: str) -> str:
            return f"""CASE WHEN min(origin) FILTER (WHERE {where}) = min(origin)
                THEN min_by({value}, origin) FILTER (WHERE {where}) END"""

        return self.version.sql(
            f"""
            WITH folds AS (
                SELECT * FROM {{backtests}}
                WHERE (is_best OR candidate = '{BENCHMARK.name}') AND {is_wanted}
            ), ends AS (SELECT combo, max(origin) AS newest FROM folds GROUP BY combo)
            SELECT /*+ SHUFFLE_HASH(ends) */ combo, step,
                {earliest("forecast", "is_best")} AS backtest,
                {earliest("forecast", "is_holdout AND is_best")} AS held_out,
                {earliest("forecast", "is_holdout AND NOT is_best")} AS held_out_naive,
                {earliest("actual", "is_holdout")} AS tested
            FROM folds JOIN {{days}} USING (`date`) JOIN ends USING (combo)
            WHERE step >= {first_step} AND (is_holdout OR origin = newest) GROUP BY combo, step
            """,
            days=self.version.days,
        )


def actuals_of(version: ReportedVersion) -> Frame:
    """`combo`, `step` and `actual`, which may be a `GAP`."""
    given = """
        SELECT combo, days.step, given.target AS actual
        FROM {marked} AS given JOIN {days} AS days ON given.`date` = days.`date`
        WHERE days.step <= 0
    """
    with_zeros = f"""
        WITH starts AS (
            SELECT combo, min(`date`) AS first_day FROM {{input_data}}
            WHERE target IS NOT NULL GROUP BY combo
        ), steps AS (SELECT step, max(`date`) AS last_day FROM {{days}} GROUP BY step)
        SELECT starts.combo, steps.step,
            CASE WHEN found.combo IS NULL THEN 0 ELSE found.actual END AS actual
        FROM starts JOIN steps ON steps.last_day >= starts.first_day AND steps.step <= 0
            LEFT JOIN ({given}) AS found ON found.combo = starts.combo AND found.step = steps.step
    """
    query = with_zeros if version.settings["absent_rows"] == "zero" else given
    return version.sql(query, days=version.days, marked=actuals_to_total(version))


def _union(sources: Mapping[str, Sequence[str]], names: Sequence[str]) -> str:
    """For a query: `combo`, `step` and `names`, from sources that each have only some of them."""

    def select(source: str, own: Sequence[str]) -> str:
        columns = (name if name in own else f"CAST(NULL AS DOUBLE) AS {name}" for name in names)
        return f"SELECT combo, step, {', '.join(columns)} FROM {source}"

    return " UNION ALL ".join(select(source, own) for source, own in sources.items())


def _only_values(names: Sequence[str]) -> str:
    """For a query: of stacked rows, the one value that each name has."""
    return ", ".join(f"max({name}) AS {name}" for name in names)
