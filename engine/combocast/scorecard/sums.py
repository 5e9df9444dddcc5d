"""Pair each source's forecasts with ours, and add up their errors. Only sums reach the driver."""

from functools import cached_property
from math import ceil

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.calendar import periods_of
from combocast.core.series import BLANK
from combocast.inputs import sql
from combocast.runtime import Frame
from combocast.scorecard.records import STEPS, Record
from combocast.tables.intervals import INTERVALS
from combocast.tables.replay import NAIVE, OURS
from combocast.tables.table import TEXT, date_column

# The ways to cut the points. Each label follows.
OVERALL, LAG, LEVEL, FIRST_LABEL = range(4)
WEIGHTS = np.arange(11) / 10  # of theirs, in a blend

_MOST_GROUPS = 30
_MOST_LAGS = 13
_MOST_BLOCKS = 36
_OWN = [*(interval.within for interval in INTERVALS), *STEPS.values()]


class Sums:
    """A level is written as its mask, such as `101`: whether it keeps each label."""

    def __init__(self, record: Record) -> None:
        self._record, self._runtime, self._layout = record, record.runtime, record.layout
        self._labels = [f"_label{at}" for at in range(len(self._layout.labels))]

    @cached_property
    def survey(self) -> pd.DataFrame:
        """How many `points` of the leading measure each source has, by level and origin."""
        query = """
            SELECT source, is_leaf, _mask AS mask, min(level) AS level, origin, count(*) AS points,
                max(horizon) AS reach
            FROM {given} WHERE _leads AND actual IS NOT NULL
            GROUP BY source, is_leaf, _mask, origin
        """
        found = self._ask(query, given=self._stated)
        return found.assign(period=periods_of(found["origin"].tolist(), self._layout.frequency))

    @cached_property
    def levels(self) -> dict[str, str]:
        """The totals' names, by mask, from the top down."""
        layout, places = self._layout, range(len(self._labels))
        top, *_ = levels = layout.in_order([(), *self._record.levels])
        names = {
            "".join(str(int(at in level)) for at in places): layout.level_name(level)
            for level in levels
            if len(level) < len(places)
        }
        names |= dict(self.survey[~self.survey["is_leaf"]][["mask", "level"]].to_numpy())
        masks = sorted(names, key=lambda mask: (mask.count("1"), names[mask]))
        return {mask: "Total" if mask.count("1") == len(top) else names[mask] for mask in masks}

    @cached_property
    def lags_in_a_group(self) -> int:
        return ceil(int(self._ours["reach"].max()) / _MOST_LAGS)

    @cached_property
    def dates_in_a_block(self) -> int:
        """The first block starts just after the first origin."""
        span = (self._ours["period"] + self._ours["reach"]).max() - self._ours["period"].min()
        return ceil(int(span) / _MOST_BLOCKS)

    def by_cut(self) -> pd.DataFrame:
        """By source, cut, label and block. A null block is all of them. `groups` counts labels."""
        lag = f"CAST(CAST(floor((horizon - 1) / {self.lags_in_a_group}) AS BIGINT) AS STRING)"
        cuts = {OVERALL: "''", LAG: lag, LEVEL: "_mask"} | dict(
            enumerate(self._labels, FIRST_LABEL)
        )
        key, amounts = self._layout.measures.key, list(STEPS.values())
        sums = {
            "points": "count(*)",
            "origins": "count(DISTINCT _origin)",
            "reach": "max(horizon)",
            "volume": "sum(abs(actual))",
            "our_miss": "sum(abs(ours - actual))",
            "their_miss": "sum(abs(theirs - actual))",
            "their_excess": "sum(theirs - actual)",
        }
        for at, amount in enumerate(amounts):
            since = " - ".join(f"coalesce({later}, 0)" for later in amounts[at:])
            sums[f"before_{amount}"] = f"sum(abs(ours - {since} - actual))"
            sums[amount] = f"count(CASE WHEN {amount} <> 0 THEN 1 END)"
        for interval in INTERVALS:
            sums[interval.within] = f"count(CASE WHEN {interval.within} THEN 1 END)"
            sums[f"has_{interval.within}"] = f"count({interval.within})"
        query = f"""
            WITH labelled AS (
                SELECT *, CASE cut {" ".join(f"WHEN {at} THEN {x}" for at, x in cuts.items())} END
                    AS label
                FROM {{pairs}} CROSS JOIN {{cuts}} WHERE is_leaf = (cut <> {LEVEL})
                    AND (_leads OR cut = {-1 if key is None else FIRST_LABEL + key})
            ), summed AS (
                SELECT source, cut, label, block, {sql.named(sums)} FROM labelled
                GROUP BY GROUPING SETS ((source, cut, label, block), (source, cut, label))
            ), sized AS (
                SELECT *, max(volume) OVER (PARTITION BY cut, label) AS size FROM summed
            ), ranked AS (
                SELECT *, dense_rank() OVER (PARTITION BY cut ORDER BY size DESC, label) AS place
                FROM sized
            )
            SELECT * FROM (SELECT *, max(place) OVER (PARTITION BY cut) AS `groups` FROM ranked)
            AS counted WHERE cut < {FIRST_LABEL} OR place <= {_MOST_GROUPS}
            ORDER BY source, cut, place, block
        """
        listed = self._runtime.frame(pa.table({"cut": list(cuts)}))
        return self._ask(query, pairs=self._pairs, cuts=listed)

    def of_blends(self) -> pd.DataFrame:
        """By source, origin and block: the miss of each of `WEIGHTS`, from `miss_0` on."""
        misses = {
            f"miss_{at}": f"sum(abs(ours + {weight}e0 * (theirs - ours) - actual))"
            for at, weight in enumerate(WEIGHTS)
        }
        query = f"""
            SELECT source, _origin AS origin, block, count(*) AS points, max(horizon) AS reach,
                max(_origin + horizon) AS due, sum(abs(actual)) AS volume, {sql.named(misses)}
            FROM {{pairs}} WHERE is_leaf AND _leads AND source NOT IN ('{OURS}', '{NAIVE}')
            GROUP BY source, _origin, block ORDER BY source, _origin, block
        """
        return self._ask(query, pairs=self._pairs)

    @cached_property
    def _ours(self) -> pd.DataFrame:
        return self.survey[self.survey["source"] == OURS]

    @cached_property
    def _stated(self) -> Frame:
        """Under names of our own, so that no key can clash with one."""
        layout, key = self._layout, self._layout.measures.key
        labels = {
            ours: f"CASE WHEN is_leaf THEN coalesce(`{x}`, '{BLANK}') ELSE `{x}` END"
            for ours, x in zip(self._labels, layout.stored_labels, strict=True)
        }
        mask = " || ".join(f"if({label} IS NULL, '0', '1')" for label in self._labels)
        leads = "true" if key is None else f"{self._labels[key]} = _lead"
        return self._runtime.sql(
            f"""
            SELECT *, {mask} AS _mask, {leads} AS _leads FROM (
                SELECT source, combo, level, is_leaf, origin, horizon, forecast, actual,
                    {", ".join(_OWN)}, {sql.named(labels)}
                FROM {{given}} WHERE forecast IS NOT NULL
            ) AS stated CROSS JOIN {{lead}}
            """,
            given=self._record.rows,
            lead=self._runtime.frame(pa.table({"_lead": [layout.measures.lead.name]})),
        )

    @cached_property
    def _pairs(self) -> Frame:
        """Of the series, and then of the totals. Ours is paired with itself too."""
        origins = self._ours[["origin", "period"]].drop_duplicates()
        days = pa.array(origins["origin"].tolist(), date_column(self._layout))
        since = origins["period"].to_numpy() - origins["period"].min()
        own = ["_leads", "actual", *self._labels, *_OWN]
        leaves = self._runtime.sql(
            f"""
            SELECT other.source, origin, horizon, own.forecast AS ours, other.forecast AS theirs,
                {", ".join(f"own.{name}" for name in own)}
            FROM (SELECT * FROM {{stated}} WHERE is_leaf AND source = '{OURS}') AS own
            JOIN {{stated}} AS other USING (combo, is_leaf, origin, horizon)
            WHERE own.actual IS NOT NULL
            """,
            stated=self._stated,
        )
        leaves = self._runtime.cached(leaves)
        return self._runtime.sql(
            f"""
            SELECT *, CAST(floor((_origin + horizon - 1) / {self.dates_in_a_block}) AS BIGINT)
                AS block
            FROM (
                SELECT true AS is_leaf, '' AS _mask, * FROM {{leaves}}
                UNION ALL SELECT false, _mask, source, origin, horizon, ours, theirs, true, actual,
                    {", ".join(["NULL"] * (len(own) - 2))}
                FROM {{totals}}
            ) AS pairs JOIN {{origins}} USING (origin)
            """,
            leaves=leaves,
            totals=self._totals(leaves),
            origins=self._runtime.frame(pa.table({"origin": days, "_origin": since})),
        )

    def _totals(self, leaves: Frame) -> Frame:
        """One that a source did not state is summed, on both sides, over the series they share.

        One that it stated meets ours, or else the sum of all our series, even those that then had
        no actual. That sum is the source with no name.
        """
        masks = [] if self._layout.measures.lead.kind == "rate" else list(self.levels)
        kept = {
            x: f"if(substr(_mask, {at}, 1) = '1', {x}, NULL)"
            for at, x in enumerate(self._labels, 1)
        }
        series = ", ".join([*self._labels, "origin", "horizon"])
        point = f"_mask, {series}"
        return self._runtime.sql(
            f"""
            WITH parts AS (
                SELECT source, {series}, ours, theirs, actual FROM {{leaves}} WHERE _leads
                UNION ALL SELECT '', {series}, NULL, forecast, NULL
                FROM {{stated}} WHERE _leads AND is_leaf AND source = '{OURS}'
            ), placed AS (
                SELECT source, _mask, {sql.named(kept)}, origin, horizon, ours, theirs, actual
                FROM parts CROSS JOIN {{masks}}
            ), ways AS (
                SELECT source, {point}, sum(ours) AS _shared, sum(theirs) AS theirs,
                    sum(actual) AS actual
                FROM placed GROUP BY source, {point}
                UNION ALL SELECT source, {point}, NULL, forecast, actual
                FROM {{stated}} WHERE _leads AND NOT is_leaf
            ), counted AS (
                SELECT *, count(*) OVER (PARTITION BY source, {point}) AS _ways FROM ways
            ), paired AS (
                SELECT *, coalesce(
                    _shared,
                    max(if(source = '{OURS}' AND _shared IS NULL, theirs, NULL))
                        OVER (PARTITION BY {point}),
                    max(if(source = '', theirs, NULL)) OVER (PARTITION BY {point})
                ) AS ours FROM counted WHERE _ways = 1 OR _shared IS NULL
            )
            SELECT * FROM paired WHERE ours IS NOT NULL AND actual IS NOT NULL
            """,
            leaves=leaves,
            stated=self._stated,
            masks=self._runtime.frame(pa.table({"_mask": pa.array(masks, TEXT)})),
        )

    def _ask(self, query: str, **frames: Frame) -> pd.DataFrame:
        return self._runtime.collect(self._runtime.sql(query, **frames))
