"""Find series that ended just as others began with about their volume: a likely rename."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from combocast.core import tuning
from combocast.core.arrays import Floats
from combocast.core.calendar import periods_of
from combocast.core.series import Keys
from combocast.project.version import column_list
from combocast.runtime import Frame, Runtime
from combocast.tables.layout import Layout

_MOST_COMPARED = 200  # of the ended series, and of the new: the largest
_MOST_PAIRS = 40  # beyond which a split is more likely the panel's usual turnover
_FEWEST_VALUES = 4


@dataclass(frozen=True)
class Succession:
    old: str
    new: str
    old_keys: Keys
    keys: Keys  # of the new
    start: int
    percent: float | None = None


@dataclass(frozen=True, eq=False)
class _Life:
    """A series from its first value that is not zero to its last."""

    name: str
    keys: Keys
    first: int
    values: Floats

    @property
    def last(self) -> int:
        return self.first + len(self.values) - 1


def likely_successions(runtime: Runtime, layout: Layout, rows: Frame) -> list[Succession]:
    """`rows` are like `input_data`. Only a few hundred series ever come to the driver."""
    ended, new = _candidates(runtime, layout, rows)
    if not ended:
        return []
    lives = _lives(runtime, layout, rows, [*ended, *new])
    year, patience = layout.frequency.year_lag, layout.frequency.spans.patience
    olds = [lives[name] for name in ended if _was_regular(lives[name], year)]
    groups: dict[tuple[_Life, ...], list[_Life]] = defaultdict(list)
    for life in (lives[name] for name in new):
        before = [one for one in olds if 0 <= life.first - one.last <= patience]
        shared = {one: _shared_keys(one, life) for one in before if one.last < life.last}
        groups[tuple(one for one in shared if shared[one] == max(shared.values()))].append(life)
    taken: set[str] = set()
    found: list[Succession] = []
    for group in sorted(groups, key=len):
        free = [one for one in group if one.name not in taken]
        found += _paired(free, groups[group], year) if free else []
        taken = {one.old for one in found}
    return found


def _candidates(runtime: Runtime, layout: Layout, rows: Frame) -> tuple[list[str], list[str]]:
    by_size = "ORDER BY size DESC, combo DESC"
    query = f"""
        SELECT combo, began, ended, size FROM (
            SELECT *, row_number() OVER (PARTITION BY began {by_size}) AS among_begun,
                row_number() OVER (PARTITION BY ended {by_size}) AS among_ended
            FROM (
                SELECT combo, min(`date`) AS began, max(`date`) AS ended, avg(abs(target)) AS size
                FROM {{given}} WHERE target <> 0 GROUP BY combo
            ) AS spans
        ) AS ranked WHERE least(among_begun, among_ended) <= {_MOST_COMPARED}
    """
    spans = runtime.collect(runtime.sql(query, given=rows))
    spans = spans.sort_values(["size", "combo"], ascending=False)
    first, last = (periods_of(spans[one].tolist(), layout.frequency) for one in ("began", "ended"))
    gaps = np.arange(layout.frequency.spans.patience + 1)[:, None]
    has_ended = (last < layout.end) & (last >= layout.end - layout.frequency.most_silence)
    is_new = np.isin(first, np.unique(last[has_ended]) + gaps)
    has_ended &= np.isin(last, np.unique(first[is_new]) - gaps)
    ended, new = (spans["combo"][one].tolist()[:_MOST_COMPARED] for one in (has_ended, is_new))
    return ended, new


def _lives(runtime: Runtime, layout: Layout, rows: Frame, names: list[str]) -> dict[str, _Life]:
    query = f"""
        SELECT combo, {column_list(layout.stored_keys)}, `date`, target
        FROM {{given}} JOIN {{wanted}} USING (combo) WHERE target <> 0
    """
    wanted = runtime.frame(pa.table({"combo": sorted(set(names))}))
    lives = {}
    for name, own in runtime.collect(runtime.sql(query, given=rows, wanted=wanted)).groupby(
        "combo"
    ):
        periods = periods_of(own["date"].tolist(), layout.frequency)
        values = np.bincount(periods - periods.min(), own["target"].abs())
        keys = tuple(own[layout.stored_keys].iloc[0])
        lives[name] = _Life(name, keys, int(periods.min()), np.asarray(values, float))
    return lives


def _was_regular(life: _Life, year: int) -> bool:
    recent = life.values[-max(year, _FEWEST_VALUES) :]
    return len(recent) >= _FEWEST_VALUES and float(np.mean(recent > 0)) >= tuning.REGULAR_SHARE


def _shared_keys(old: _Life, new: _Life) -> int:
    return sum(one == other for one, other in zip(old.keys, new.keys, strict=True))


def _paired(olds: list[_Life], news: list[_Life], year: int) -> Iterator[Succession]:
    """One to one where that accounts for the new series, and otherwise in shares."""
    misses = pd.DataFrame([[_miss([old], [new], year) for new in news] for old in olds]).stack()
    pairs: dict[int, int] = {}
    for old, new in misses[misses < tuning.ALIKE_VOLUMES].sort_values(kind="stable").index:
        if old not in pairs and new not in pairs.values():
            pairs[old] = new
    sizes = np.array([_size(one, news, year) for one in news])
    together = _miss(olds, news, year)
    leaves_some_out = sizes[list(pairs.values())].sum() < 0.9 * sizes.sum()
    is_shared = leaves_some_out or (len(news) == 1 and together < misses.min())
    if is_shared and together < tuning.ALIKE_VOLUMES and len(misses) <= _MOST_PAIRS:
        edges = np.round(1000 * np.append(0, sizes.cumsum()) / sizes.sum())
        for life in olds:
            for one, share in zip(news, np.diff(edges).tolist(), strict=True):
                if share:
                    percent = None if share == 1000 else share / 10
                    yield Succession(
                        life.name, one.name, life.keys, one.keys, life.last + 1, percent
                    )
        return
    for old, new in pairs.items():
        yield Succession(
            olds[old].name, news[new].name, olds[old].keys, news[new].keys, news[new].first
        )


def _length(news: list[_Life], year: int) -> int:
    return min(max(one.last for one in news) - min(one.first for one in news) + 1, year)


def _size(new: _Life, news: list[_Life], year: int) -> float:
    return float(new.values[:year].sum()) / _length(news, year)


def _miss(olds: list[_Life], news: list[_Life], year: int) -> float:
    """The ratio of the volumes, by the last year, the last periods or the same ones a year ago."""
    length, now = _length(news, year), sum(_size(one, news, year) for one in news)
    spans = (slice(-year, None), slice(-3, None), slice(-year, length - year or None))
    before = [
        sum(one.values[span].mean() for one in olds if len(one.values[span])) for span in spans
    ]
    return float(min(max(now / one, one / now) for one in before if one))
