"""The figures of each combo and total."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from combocast.core import tuning
from combocast.core.series import Keys
from combocast.evaluation.metrics import share
from combocast.hierarchy.levels import Level, level_of
from combocast.inputs.combos import keys_named
from combocast.planning.totals import GAP
from combocast.report.points import Points
from combocast.report.version import ReportedVersion, Row
from combocast.report.wording import label_of
from combocast.runtime import Frame

MOST_COMBOS = 10_000
MOST_TOTALS = 2_000
MOST_SKIPPED = 1_000
_AHEAD = ("year_ago", "compared", "last_year", "revised", "previous")
_CHOICE = """
    combo, status, reason, planner, best_model, members, regressors_kept, regressors_dropped,
    rationale, weighted_mape, naive_wmape, holdout_wmape, holdout_naive_wmape
"""


@dataclass(frozen=True)
class Comparison:
    """Two sums over the same combos and periods."""

    now: float
    before: float

    @property
    def difference(self) -> float:
        return _less(self.now, self.before)

    @property
    def change(self) -> float | None:
        return share(self.difference, abs(self.before))

    def without(self, parts: Sequence["Comparison"]) -> "Comparison":
        now, before = sum(one.now for one in parts), sum(one.before for one in parts)
        return Comparison(_less(self.now, now), _less(self.before, before))


def _less(whole: float, part: float) -> float:
    """Zero where they differ only by rounding."""
    return whole - part if abs(whole - part) > tuning.DUST * abs(whole) else 0.0


@dataclass(frozen=True)
class Accuracy:
    error: float
    naive_error: float | None
    is_holdout: bool


@dataclass(frozen=True)
class Node:
    """A combo or a total. `forecast` and `on_last_year` cover the timeline's outlook."""

    name: str
    keys: Keys
    combos: int
    skipped: int
    peers: int  # how many combos, or totals, there are in all
    size: float
    forecast: float | None
    year_ago: float | None
    recent: float | None  # the size of its actuals, over as many periods as the outlook
    on_last_year: Comparison | None
    on_previous: Comparison | None  # over the periods still ahead
    since_previous: Comparison | None  # over those that have met their actuals
    accuracy: Accuracy | None
    choice: Row  # with the columns of best_runs, all None for a total that is only a sum

    @cached_property
    def level(self) -> Level:
        return level_of(self.keys)

    @property
    def is_leaf(self) -> bool:
        return None not in self.keys

    @property
    def label(self) -> str:
        return label_of(keys_named(self.name))

    @property
    def is_dormant(self) -> bool:
        """Nothing in its latest periods, and nothing to come."""
        return self.forecast == 0 and not self.recent


def largest_nodes(points: Points) -> list[Node]:
    """The leading total, the other totals from the top down, and then the combos by size."""
    version = points.version
    rows = version.rows(
        f"""
        WITH ranked AS (
            SELECT *, row_number() OVER (
                PARTITION BY is_leaf, is_leaf AND skipped > 0 ORDER BY depth, size DESC, combo
            ) AS place, count(*) OVER (PARTITION BY is_leaf) AS peers FROM {{summed}}
        ), choices AS (
            SELECT {_CHOICE} FROM {{best_runs}} UNION ALL SELECT {_CHOICE} FROM {{node_runs}}
        )
        SELECT * FROM ranked LEFT JOIN choices USING (combo)
        WHERE place <= CASE WHEN NOT is_leaf THEN {MOST_TOTALS}
            WHEN skipped > 0 THEN {MOST_SKIPPED} ELSE {MOST_COMBOS} END
        ORDER BY depth, size DESC, combo
        """,
        summed=_summed(points),
    )
    nodes = [_node(row, tuple(row[key] for key in version.keys)) for row in rows]
    measures = version.layout.measures
    first = next((at for at, one in enumerate(nodes) if measures.of(one.keys) == measures.lead), 0)
    return [nodes[first], *nodes[:first], *nodes[first + 1 :]]


def accuracy_by_name(version: ReportedVersion) -> dict[str, Accuracy]:
    """Of every node that has one, however many."""
    query = f"SELECT * FROM {{summed}} LEFT JOIN (SELECT {_CHOICE} FROM {{best_runs}}) AS choices"
    rows = version.rows(f"{query} USING (combo)", summed=_summed(Points(version)))
    return {row["combo"]: accuracy for row in rows if (accuracy := _accuracy(row))}


def over_time(version: ReportedVersion, points: Frame, more: str) -> Frame:
    """Each node's size, and its amounts totalled as suits its measure. `more` are aggregates."""
    keys, within = ", ".join(version.keys), f"step <= {version.timeline.outlook}"
    points = version.kept(points) if version.layout.measures else points
    amounts = {
        "forecast": f"CASE WHEN {within} THEN forecast END",
        **{name: f"CASE WHEN step > 0 THEN nullif({name}, {GAP}) END" for name in _AHEAD},
        "arrived": "CASE WHEN step <= 0 THEN revised END",
        "expected": "CASE WHEN step <= 0 THEN previous END",
    }
    summed = version.sql(
        f"""
        SELECT combo, {keys}, {more},
            greatest(sum(abs({amounts["forecast"]})), sum(abs({amounts["year_ago"]})), 0) AS size,
            {", ".join(f"sum({amount}) AS {name}" for name, amount in amounts.items())}
        FROM {{points}} GROUP BY combo, {keys}
        """,
        points=points,
    )
    if not version.layout.measures:
        return summed
    columns = ", ".join(f"{amount} AS {name}" for name, amount in amounts.items())
    steps = version.sql(f"SELECT {keys}, step, {columns} FROM {{points}}", points=points)
    every_key = tuple(range(len(version.keys)))
    by_kind = version.totaller.totals(steps, [*amounts], [every_key], [], "step")
    summed = version.totaller.merged(summed, by_kind, [*amounts], [])
    return version.sql("SELECT * FROM {summed} WHERE combo IS NOT NULL", summed=summed)


def _summed(points: Points) -> Frame:
    version = points.version
    depth = " + ".join(f"CAST({key} IS NOT NULL AS INT)" for key in version.keys)
    more = f"""
        bool_and(is_leaf) AS is_leaf, {depth} AS depth,
        max(combos) AS combos, max(left_out) AS skipped,
        sum(abs(actual)) FILTER (WHERE step > -{version.timeline.outlook}) AS recent,
        sum(abs(held_out - tested)) AS error, sum(abs(tested)) AS volume,
        sum(abs(held_out_naive - tested)) AS naive_error
    """
    summed = over_time(version, points.of_figures(), more)
    # A formula may give amounts to a node that has no combos.
    return version.sql("SELECT * FROM {summed} WHERE combos > 0", summed=summed)


def _node(row: Row, keys: Keys) -> Node:
    return Node(
        row["combo"],
        keys,
        row["combos"],
        row["skipped"],
        row["peers"],
        row["size"],
        row["forecast"],
        row["year_ago"],
        row["recent"],
        _comparison(row["compared"], row["last_year"]),
        _comparison(row["revised"], row["previous"]),
        _comparison(row["arrived"], row["expected"]),
        _accuracy(row),
        row,
    )


def _comparison(now: float | None, before: float | None) -> Comparison | None:
    return None if now is None or before is None else Comparison(now, before)


def _accuracy(row: Row) -> Accuracy | None:
    """A combo's is as in `best_runs`. A total's is that of its combos' holdouts, summed."""
    if not row["is_leaf"]:
        volume, naive = row["volume"], row["naive_error"]
        return Accuracy(row["error"] / volume, naive and naive / volume, True) if volume else None
    if row["holdout_wmape"] is not None:
        return Accuracy(row["holdout_wmape"], row["holdout_naive_wmape"], is_holdout=True)
    if row["weighted_mape"] is not None:
        return Accuracy(row["weighted_mape"], row["naive_wmape"], is_holdout=False)
    return None
