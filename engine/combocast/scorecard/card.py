"""The scorecard: each source against ours, on the points that the two share."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import pandas as pd

from combocast.core.arrays import Floats
from combocast.project.runs import all_runs
from combocast.runtime import Runtime
from combocast.scorecard.blending import Blend, knows_more, winning_blend
from combocast.scorecard.records import STEPS, Record, replayed
from combocast.scorecard.sums import FIRST_LABEL, LAG, LEVEL, OVERALL, Sums
from combocast.scorecard.uncertainty import Estimate, Sample
from combocast.tables.intervals import INTERVALS, Interval
from combocast.tables.replay import NAIVE, OURS

# One measure has one name. Misses partly cancel in a sum, so the second is smaller.
PER_COMBO, OF_THE_SUM = "error per combo", "error of the sum"


@dataclass(frozen=True)
class Score:
    """Of some of the points that a source shares with us. Errors are shares of the actuals."""

    label: str
    sample: Sample
    sums: dict[str, Floats]  # by date

    @property
    def points(self) -> int:
        return int(self.sample.points.sum())

    @property
    def ours(self) -> float:
        return self.share("our_miss")

    @property
    def theirs(self) -> float:
        return self.share("their_miss")

    @cached_property
    def difference(self) -> Estimate:
        """Below zero where ours was better."""
        return self.between("our_miss", "their_miss")

    @cached_property
    def bias(self) -> Estimate:
        """The source's. Above zero where it ran high."""
        return self.sample.ratio(self.sums["their_excess"], self.sums["volume"])

    def share(self, miss: str) -> float:
        return float(self.sums[miss].sum() / (self.sums["volume"].sum() or float("nan")))

    def between(self, miss: str, other: str) -> Estimate:
        return self.sample.ratio(self.sums[miss] - self.sums[other], self.sums["volume"])

    def coverage(self, interval: Interval) -> Estimate:
        return self.sample.ratio(self.sums[interval.within], self.sums[f"has_{interval.within}"])


@dataclass(frozen=True)
class Cut:
    name: str  # `lag`, `level`, or that of a key or an attribute
    measure: str  # PER_COMBO or OF_THE_SUM
    scores: list[Score]
    left_off: int = 0  # smaller groups
    is_label: bool = False

    @property
    def widest_difference(self) -> float:
        """So that all of them can be drawn on one scale."""
        bounded = (score.difference for score in self.scores if score.difference.is_bounded)
        return max((abs(gap.value) + gap.margin for gap in bounded), default=0) or 1


@dataclass(frozen=True)
class Comparison:
    source: str
    overall: Score | None  # none if no series is shared
    cuts: list[Cut]
    only_ours: int  # the series' points that the other lacks
    only_theirs: int
    knows_more: bool = False
    blend: Blend | None = None


@dataclass(frozen=True)
class Step:
    name: str
    error: float  # once it was taken
    change: Estimate | None = None


@dataclass(frozen=True)
class Scorecard:
    title: str
    measure: str  # the leading one, if there are several
    origins: list[object]
    own: Score  # on all of our points
    own_cuts: list[Cut]
    comparisons: list[Comparison]  # seasonal naive is last

    @property
    def coverages(self) -> dict[Interval, Estimate]:
        bounded = (x for x in INTERVALS if self.own.sums[f"has_{x.within}"].any())
        return {interval: self.own.coverage(interval) for interval in bounded}

    @cached_property
    def steps(self) -> list[Step]:
        """On the points that seasonal naive has. A step that changed no figure is left out."""
        score = next((x.overall for x in self.comparisons if x.source == NAIVE), None)
        if score is None:
            return []
        misses = ["their_miss", *(f"before_{amount}" for amount in STEPS.values()), "our_miss"]
        return [Step("seasonal naive", score.theirs)] + [
            Step(name, score.share(after), score.between(after, before))
            for name, (before, after) in zip(["the model", *STEPS], pairwise(misses), strict=True)
            if name not in STEPS or score.sums[STEPS[name]].any()
        ]


def scorecards(*records: Record | None) -> list[Scorecard]:
    """Of those that there are, and to which an actual has come."""
    return [card for record in records if record and (card := _scorecard(record))]


def replay_alone(runtime: Runtime) -> list[Scorecard]:
    """Where a project has no version to show."""
    record = replayed(runtime)
    return scorecards(record) if record and not any(x.is_whole for x in all_runs(runtime)) else []


def _scorecard(record: Record) -> Scorecard | None:
    sums = Sums(record)
    leaves = sums.survey[sums.survey["is_leaf"]]
    counts = leaves.groupby("source")["points"].sum()
    if OURS not in counts:
        return None
    scores, block = _Scores(record, sums), sums.dates_in_a_block
    others = sorted(set(sums.survey["source"]) - {OURS, NAIVE})
    blends = dict(list(sums.of_blends().groupby("source"))) if others else {}

    def compared(source: str) -> Comparison:
        overall, cells = scores.overall(source), blends.get(source)
        shared = overall.points if overall else 0
        ours, theirs = (int(counts.get(name, 0)) - shared for name in (OURS, source))
        found = () if cells is None else (knows_more(cells, block), winning_blend(cells, block))
        return Comparison(source, overall, scores.cuts(source), ours, theirs, *found)

    own, measures = scores.overall(OURS), record.layout.measures
    assert own
    return Scorecard(
        record.title,
        "" if measures.key is None else measures.lead.name,
        sorted(set(leaves["origin"][leaves["source"] == OURS])),
        own,
        scores.cuts(OURS),
        [compared(source) for source in [*others, *[NAIVE] * (NAIVE in counts)]],
    )


class _Scores:
    def __init__(self, record: Record, sums: Sums) -> None:
        self._labels, self._sums = record.layout.labels, sums
        self._found: dict[tuple[str, int], dict[str, Score]] = defaultdict(dict)
        rows = sums.by_cut()
        self._groups = dict(zip(rows["cut"], rows["groups"], strict=True))
        figures = rows.drop(columns=["source", "label"]).astype(float)
        for (source, cut, label), own in figures.groupby(
            [rows["source"], rows["cut"], rows["label"]], sort=False
        ):
            self._found[source, cut][label] = self._score(cut, label, own)

    def overall(self, source: str) -> Score | None:
        return self._found[source, OVERALL].get("")

    def cuts(self, source: str) -> list[Cut]:
        lags, levels = self._found[source, LAG], self._found[source, LEVEL]
        cuts = [
            Cut("lag", PER_COMBO, [lags[lag] for lag in sorted(lags, key=int)]),
            Cut("level", OF_THE_SUM, [levels[x] for x in self._sums.levels if x in levels]),
        ]
        for cut, label in enumerate(self._labels, FIRST_LABEL):
            if (groups := self._groups.get(cut, 0)) > 1:
                left_off = groups - len(self._found[OURS, cut])
                scores = list(self._found[source, cut].values())
                cuts.append(Cut(label.name, PER_COMBO, scores, int(left_off), is_label=True))
        return [cut for cut in cuts if cut.scores]

    def _score(self, cut: int, label: str, rows: pd.DataFrame) -> Score:
        """The first row is the sum of the others."""
        columns = dict(zip(rows.columns, rows.to_numpy().T, strict=True))
        origins, reach = int(columns["origins"][0]), int(columns["reach"][0])
        sums = {name: column[1:] for name, column in columns.items()}
        if cut == LAG:
            first = int(label) * self._sums.lags_in_a_group + 1
            label = str(first) if reach == first else f"{first} to {reach}"
        sample = Sample(sums["block"], sums["points"], reach / self._sums.dates_in_a_block, origins)
        return Score(self._sums.levels[label] if cut == LEVEL else label, sample, sums)
