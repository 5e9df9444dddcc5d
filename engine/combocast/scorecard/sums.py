"""Pair each source's forecasts with ours, and add up their errors. Only sums reach the driver."""

from functools import cached_property
from math import ceil

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core.calendar import periods_of
from combocast.core.series import BLANK
from combocast.inputs import sql
from combocast.inputs.combos import combo_name_sql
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
            FROM {given} WHERE _leads GROUP BY source, is_leaf, _mask, origin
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
                FROM {{given}} WHERE forecast IS NOT NULL AND actual IS NOT NULL
            ) AS stated CROSS JOIN {{lead}}
            """,
            given=self._record.rows,
            lead=self._runtime.frame(pa.table({"_lead": [layout.measures.lead.name]})),
        )

    @cached_property
    def _pairs(self) -> Frame:
        """Ours is paired with itself too. A stated total's actual may hold series that we lack."""
        origins = self._ours[["origin", "period"]].drop_duplicates()
        days = pa.array(origins["origin"].tolist(), date_column(self._layout))
        since = origins["period"].to_numpy() - origins["period"].min()
        own = ", ".join(f"own.{x}" for x in ("is_leaf", "_mask", "_leads", *self._labels, *_OWN))
        return self._runtime.sql(
            f"""
            SELECT other.source, _origin, horizon, {own},
                CAST(floor((_origin + horizon - 1) / {self.dates_in_a_block}) AS BIGINT) AS block,
                own.forecast AS ours, other.forecast AS theirs,
                if(own._is_summed, other.actual, own.actual) AS actual
            FROM (SELECT * FROM {{points}} WHERE source = '{OURS}') AS own
            JOIN {{points}} AS other USING (_node, origin, horizon) JOIN {{origins}} USING (origin)
            """,
            points=self._runtime.cached(self._with_totals()),
            origins=self._runtime.frame(pa.table({"origin": days, "_origin": since})),
        )

    def _with_totals(self) -> Frame:
        """A total that a source did not state is its sum, if it has every series that we have."""
        masks = [] if self._layout.measures.lead.kind == "rate" else list(self.levels)
        kept = [
            f"if(substr(_keeps, {at}, 1) = '1', {x}, NULL)" for at, x in enumerate(self._labels, 1)
        ]
        point, rest = "origin, horizon", [*self._labels, *_OWN]
        return self._runtime.sql(
            f"""
            WITH leaves AS (
                SELECT *, max(if(source = '{OURS}', 1, 0)) OVER (PARTITION BY combo, {point})
                    AS _is_ours
                FROM {{stated}} WHERE is_leaf AND _leads
            ), summed AS (
                SELECT source, _node, _keeps, {point}, sum(forecast) AS forecast,
                    sum(actual) AS actual, sum(_is_ours) AS _covered
                FROM (SELECT *, {_name(kept)} AS _node FROM leaves CROSS JOIN {{masks}}) AS placed
                GROUP BY source, _node, _keeps, {point}
            ), points AS (
                SELECT source, if(is_leaf, combo, {_name(self._labels)}) AS _node, _mask, {point},
                    forecast, actual, is_leaf, _leads, false AS _is_summed, {", ".join(rest)}
                FROM {{stated}}
                UNION ALL SELECT source, _node, _keeps, {point}, forecast, actual, false, true,
                    true, {", ".join(["NULL"] * len(rest))}
                FROM (
                    SELECT *, max(_covered) OVER (PARTITION BY _node, {point}) AS _all FROM summed
                ) AS counted WHERE _covered = _all
            )
            SELECT * FROM (
                SELECT *, count(*) OVER (PARTITION BY source, _node, {point}) AS _ways FROM points
            ) AS counted WHERE _ways = 1 OR NOT _is_summed
            """,
            stated=self._stated,
            masks=self._runtime.frame(pa.table({"_keeps": pa.array(masks, TEXT)})),
        )

    def _ask(self, query: str, **frames: Frame) -> pd.DataFrame:
        return self._runtime.collect(self._runtime.sql(query, **frames))


def _name(labels: list[str]) -> str:
    return " || '--' || ".join(f"coalesce({combo_name_sql([x])}, '(all)')" for x in labels)
