"""Find series that ended just as others began with about their volume: a likely rename."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from operator import eq

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.calendar import periods_of
from combocast.inputs.combos import keys_named
from combocast.runtime import Frame, Runtime
from combocast.tables.layout import Layout

_MOST_COMPARED = 200  # of the ended series, and of the new: the largest
_MOST_PAIRS = 40  # beyond which a split is more likely the panel's usual turnover
_FEWEST_VALUES = 4
_CHANCE_OF_A_LULL = 0.0005  # below which a silence is an end
_YEARS_OF_GAPS = 3  # that show how often a series skips a period
_TURNOVER_SPANS = 8  # of `patience` periods, which show how much usually begins
_ABOVE_TURNOVER = 2  # times that


@dataclass(frozen=True)
class Succession:
    old: str
    new: str
    start: int
    percent: float | None = None


@dataclass(frozen=True, eq=False)
class _Life:
    """A series from its first value that is not zero to its last."""

    name: str
    first: int
    values: Floats

    @property
    def last(self) -> int:
        return self.first + len(self.values) - 1


def likely_successions(runtime: Runtime, layout: Layout, rows: Frame) -> list[Succession]:
    """`rows` are like `input_data`. Only a few hundred series ever come to the driver."""
    spans = _spans(runtime, layout, rows)
    ended, new = _candidates(spans, layout)
    if not ended:
        return []
    lives = _lives(runtime, layout, rows, [*ended, *new])
    patience = layout.frequency.spans.patience
    usual_gaps = 1 - (spans["filled"] / (spans["last"] - spans["first"] + 1)).median()
    olds = [lives[name] for name in ended if _has_ended(lives[name], layout, usual_gaps)]
    groups: dict[tuple[_Life, ...], list[_Life]] = defaultdict(list)
    for life in (lives[name] for name in new):
        before = [old for old in olds if 0 <= life.first - old.last <= patience]
        shared = {old: _shared_keys(old, life) for old in before if _hands_over(old, life)}
        groups[tuple(one for one in shared if shared[one] == max(shared.values()))].append(life)
    taken: set[str] = set()
    found: list[Succession] = []
    for group in sorted(groups, key=len):
        free = [member for member in group if member.name not in taken]
        found += _paired(free, groups[group], layout) if free else []
        taken = {pair.old for pair in found}
    return found


def _spans(runtime: Runtime, layout: Layout, rows: Frame) -> pd.DataFrame:
    """The first and last period of each series, the largest series first."""
    by_size = "ORDER BY size DESC, combo DESC"
    query = f"""
        SELECT combo, began, ended, size, filled FROM (
            SELECT *, row_number() OVER (PARTITION BY began {by_size}) AS among_begun,
                row_number() OVER (PARTITION BY ended {by_size}) AS among_ended
            FROM (
                SELECT combo, min(`date`) AS began, max(`date`) AS ended,
                    avg(abs(target)) AS size, count(*) AS filled
                FROM {{given}} WHERE target <> 0 GROUP BY combo
            ) AS spans
        ) AS ranked WHERE least(among_begun, among_ended) <= {_MOST_COMPARED}
    """
    spans = runtime.collect(runtime.sql(query, given=rows))
    spans = spans.sort_values(["size", "combo"], ascending=False)
    first, last = (periods_of(spans[one].tolist(), layout.frequency) for one in ("began", "ended"))
    return spans.assign(first=first, last=last)


def _candidates(spans: pd.DataFrame, layout: Layout) -> tuple[list[str], list[str]]:
    first, last = spans["first"].to_numpy(), spans["last"].to_numpy()
    gaps = np.arange(layout.frequency.spans.patience + 1)[:, None]
    has_ended = (last < layout.end) & (last >= layout.end - layout.frequency.most_silence)
    is_new = np.isin(first, np.unique(last[has_ended]) + gaps)
    is_new &= np.isin(first, _unusual_starts(spans["size"].groupby(first).sum(), layout))
    has_ended &= np.isin(last, np.unique(first[is_new]) - gaps)
    ended, new = (spans["combo"][flags].tolist()[:_MOST_COMPARED] for flags in (has_ended, is_new))
    return ended, new


def _unusual_starts(begun: pd.Series, layout: Layout) -> pd.Index:
    """Of the volume that began, by period. Where series always come and go, some pair by chance."""
    patience = layout.frequency.spans.patience
    begun = begun.reindex(range(min(begun.index, default=0) + 1, layout.end + 1), fill_value=0)
    most = begun.rolling(patience, min_periods=1).max()
    around = most.rolling(_TURNOVER_SPANS * patience, min_periods=1, center=True)
    return begun.index[begun > _ABOVE_TURNOVER * around.quantile(0.5, interpolation="lower")]


def _lives(runtime: Runtime, layout: Layout, rows: Frame, names: list[str]) -> dict[str, _Life]:
    query = """
        SELECT combo, `date`, target FROM {given} JOIN {wanted} USING (combo) WHERE target <> 0
    """
    wanted = runtime.frame(pa.table({"combo": sorted(set(names))}))
    found, lives = runtime.collect(runtime.sql(query, given=rows, wanted=wanted)), {}
    for name, own in found.groupby("combo"):
        periods = periods_of(own["date"].tolist(), layout.frequency)
        values = np.bincount(periods - periods.min(), own["target"].abs())
        lives[name] = _Life(name, int(periods.min()), np.asarray(values, float))
    return lives


def _has_ended(life: _Life, layout: Layout, usual_gaps: float) -> bool:
    """It was regular, and its silence is no lull. The sparser the panel, the longer that takes."""
    year = max(layout.frequency.year_lag, _FEWEST_VALUES)
    recent = life.values[-year:]
    if len(recent) < _FEWEST_VALUES or np.mean(recent > 0) < tuning.REGULAR_SHARE:
        return False
    is_gap = life.values[-_YEARS_OF_GAPS * year :] == 0
    own_gaps = (is_gap.sum() + usual_gaps) / (len(is_gap) + 1)
    return bool(usual_gaps * own_gaps ** (layout.end - life.last) < _CHANCE_OF_A_LULL)


def _hands_over(old: _Life, new: _Life) -> bool:
    """If they meet in a period, they divide its volume. Two whole ones are two series."""
    if new.first > old.last:
        return True
    if new.last <= old.last:
        return False
    whole = max(old.values[-4:-1].mean(), new.values[1:4].mean())
    return bool(old.values[-1] + new.values[0] < tuning.ALIKE_VOLUMES * whole)


def _carry_on(news: list[_Life], end: int) -> bool:
    """Between them they are as regular as what they would replace."""
    filled = np.unique(np.concatenate([new.first + np.flatnonzero(new.values) for new in news]))
    return bool(len(filled) >= tuning.REGULAR_SHARE * (end + 1 - filled[0]))


def _shared_keys(old: _Life, new: _Life) -> int:
    return sum(map(eq, keys_named(old.name), keys_named(new.name)))


def _paired(olds: list[_Life], news: list[_Life], layout: Layout) -> Iterator[Succession]:
    """One to one where that accounts for the new series, and otherwise in shares."""
    misses = pd.DataFrame([[_miss([old], [new], layout) for new in news] for old in olds]).stack()
    pairs: dict[int, int] = {}
    for old, new in misses[misses < tuning.ALIKE_VOLUMES].sort_values(kind="stable").index:
        if old not in pairs and new not in pairs.values():
            pairs[old] = new
    sizes = np.array([_size(new, news, layout.frequency.year_lag) for new in news])
    together = _miss(olds, news, layout)
    leaves_some_out = sizes[list(pairs.values())].sum() < 0.9 * sizes.sum()
    is_shared = leaves_some_out or (len(news) == 1 and together < misses.min())
    if is_shared and together < tuning.ALIKE_VOLUMES and len(misses) <= _MOST_PAIRS:
        edges = np.round(1000 * np.append(0, sizes.cumsum()) / sizes.sum())
        for life, (heir, share) in product(olds, zip(news, np.diff(edges).tolist(), strict=True)):
            if share:
                percent = None if share == 1000 else share / 10
                yield Succession(life.name, heir.name, life.last + 1, percent)
    else:
        for old, new in pairs.items():
            yield Succession(olds[old].name, news[new].name, news[new].first)


def _length(news: list[_Life], year: int) -> int:
    return min(max(new.last for new in news) - min(new.first for new in news) + 1, year)


def _size(new: _Life, news: list[_Life], year: int) -> float:
    return float(new.values[:year].sum()) / _length(news, year)


def _miss(olds: list[_Life], news: list[_Life], layout: Layout) -> float:
    """The ratio of the volumes, by the last year, the last periods or the same ones a year ago."""
    if not _carry_on(news, layout.end):
        return np.inf
    year = layout.frequency.year_lag
    length, now = _length(news, year), sum(_size(new, news, year) for new in news)
    spans = (slice(-year, None), slice(-3, None), slice(-year, length - year or None))
    before = [
        sum(old.values[span].mean() for old in olds if len(old.values[span])) for span in spans
    ]
    return float(min(max(now / size, size / now) for size in before if size))
