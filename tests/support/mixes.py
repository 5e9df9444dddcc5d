"""Small projects with random mixes of statements, for Hypothesis. Most of them are valid."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple
from zlib import crc32

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from combocast.core.event import KINDS
from support.events import QUICK


class Timeline(NamedTuple):
    dates: pd.DatetimeIndex
    origin: int  # the place of the first date that may be forecast
    horizon: int
    longer: str  # the pandas period that a long statement names
    settings: dict


_FOUR_FOUR_FIVE = pd.Timestamp("2023-01-01") + pd.to_timedelta(np.cumsum([0, *[4, 4, 5] * 11]), "W")
TIMELINES = {
    "month": Timeline(pd.date_range("2023-07", periods=40, freq="MS"), 18, 6, "Q", {}),
    "week": Timeline(pd.date_range("2024-08", periods=50, freq="W-MON"), 22, 9, "M", {}),
    "day": Timeline(pd.date_range("2025-01-01", periods=95), 26, 7, "M", {}),
    "quarter": Timeline(pd.date_range("2021", periods=30, freq="QS"), 12, 4, "Y", {}),
    "4-4-5": Timeline(
        _FOUR_FOUR_FIVE, 18, 6, "Q", {"date_type": "month", "fiscal_calendar": "4-4-5"}
    ),
}
MEASURES = {
    "Revenue": "Price * Volume",
    "Price": {"weight": "Volume"},
    "Stock": "balance",
    "Cover": "Stock / Volume",
}
# With the totals that each has, as the keys that they keep.
_HIERARCHIES = {
    None: [(), (0,), (1,)],
    "Region > Product": [(), (0,)],
    "Region, Product": [(), (0,), (1,)],
}
_SHOPS = [("North", "Ash"), ("South", "Ash"), ("North", "Elm"), ("South", "Fir")]
OLD, NEW = ("North", "Oak"), ("South", "Yew")  # one that is renamed, and one that is launched
_HEIRS = {"plain": {"Box": None}, "split": {"Box": 60, "Bay": 40}, "merge": {"Ash": None}}
FILES = {"override": "overrides", "budget": "budget", "lead_time": "lead_time"}


@dataclass(frozen=True, repr=False)
class Row:
    """Its dates are steps, where 0 is the first period of the horizon."""

    kind: str
    who: tuple
    start: int | None = None
    end: int | str | None = None
    is_long: bool = False  # whether it names the months, quarters or years that those steps are in
    value: float | None = None
    percent: float | None = None
    amount: float | None = None
    to: int | None = None
    source: str | None = None
    known_on: int | None = None
    reason: str = ""

    def __repr__(self):
        given = (
            f"{name}={x!r}"
            for name, x in vars(self).items()
            if x not in (None, "") and x is not False
        )
        return f"Row({', '.join(given)})"

    def _repr_pretty_(self, printer, _):
        printer.text(repr(self))

    @property
    def file(self):
        return "regressors" if self.kind == "regressor" else FILES.get(self.kind, "events")


@dataclass(frozen=True)
class Mix:
    timeline: str
    shift: int  # of the origin, so that it falls anywhere in a longer period
    shapes: tuple  # of the history of each of the first `_SHOPS`
    hierarchy: str | None
    method: str
    has_measures: bool
    has_driver: bool
    is_fiscal: bool  # whether quarters and years are written with FY
    is_replay: bool  # whether `hist_end_date` is set
    rows: tuple = ()
    relabelled: tuple = ()  # a label, what the input calls it later, and from which step

    @property
    def keys(self):
        return ["Region", "Product", "Measure"][: 2 + self.has_measures]

    @property
    def horizon(self):
        return TIMELINES[self.timeline].horizon

    def settings(self, later=0):
        return {
            **QUICK,
            "models_to_run": ["naive"],
            "max_iter": 0,
            "combo_variables": self.keys,
            "date_type": self.timeline,
            "forecast_horizon": self.horizon,
            "reconciliation_method": self.method,
            **TIMELINES[self.timeline].settings,
            **({"hist_end_date": self.label(later - 1)} if self.is_replay else {}),
            **({"external_regressors": ["Spend"]} if self.has_driver else {}),
            **({"hierarchy": self.hierarchy.split(", ")} if self.hierarchy else {}),
            **({"measure_variable": "Measure", "measures": MEASURES} if self.has_measures else {}),
        }

    @cached_property
    def dates(self):
        """By step."""
        timeline = TIMELINES[self.timeline]
        return dict(enumerate(timeline.dates, -timeline.origin - self.shift))

    def label(self, step, is_long=False):
        return _label(self.dates[step], self.timeline, self.is_fiscal, is_long)

    def steps(self, row):
        """Those that a row covers, as far as the timeline goes."""
        last = {None: row.start, "never": max(self.dates)}.get(row.end, row.end)
        named = {self.label(step, row.is_long) for step in range(row.start, last + 1)}
        return [step for step in self.dates if self.label(step, row.is_long) in named]

    def is_shut(self, who, step):
        """Whether the closures cover all of its series then."""
        closures = [x.who for x in self.rows if x.kind == "closed" and step in self.steps(x)]
        if who[2:] in (("Price",), ("Stock",)):  # these go on while a shop is closed
            closures = [closure for closure in closures if closure[2]]
        leaves = [(*shop, *who[2:]) for shop in self.shops if _includes(who, shop)]
        return all(any(_includes(closure, leaf) for closure in closures) for leaf in leaves)

    @property
    def shops(self):
        return [shop for shop in self._lives() if shop != OLD]

    def history(self, later=0):
        """Up to the origin, or so many periods after it. A driver goes on through the horizon."""
        steps = np.arange(min(self.dates), later + self.horizon * self.has_driver)
        parts = []
        for shop, (shape, first, stop) in self._lives().items():
            for measure in ["Volume", "Price", "Stock"][: 1 + 2 * self.has_measures]:
                values = _values(shape, shop, measure)[: len(steps)]
                keys = dict(zip(self.keys, (*shop, measure), strict=False))
                part = pd.DataFrame(
                    {**keys, "Date": [*map(self.dates.get, steps)], "value": values}, steps
                )
                if self.has_driver:
                    part["Spend"] = self._spend((*shop, measure), steps)
                    part["value"] = (part["value"] * part["Spend"] / 100).where(steps < later)
                parts.append(part[(first <= steps) & (steps < stop)])
        rows = pd.concat(parts)
        if self.relabelled:
            old, new, start = self.relabelled
            rows = rows.mask((rows == old) & (rows.index >= start)[:, None], new)
        return rows.reset_index(drop=True)

    def frames(self):
        """By setting, with text for dates and numbers for figures."""
        files = {}
        for row in self.rows:
            files.setdefault(row.file, []).append(self._cells(row))
        return {file: pd.DataFrame(rows) for file, rows in files.items()}

    def having(self, rows):
        return replace(self, rows=tuple(rows))

    def _spend(self, keys, steps):
        spend = np.random.default_rng(crc32(keys[0].encode())).integers(60, 140, 50)[: len(steps)]
        for row in self.rows:
            if row.kind == "regressor" and _includes(row.who, keys):
                spend[np.isin(steps, self.steps(row))] = row.value
        return spend

    def _lives(self):
        lives = {
            shop: (shape, -9 if shape == "young" else -np.inf, np.inf)
            for shop, shape in zip(_SHOPS, self.shapes, strict=False)
        }
        for row in self.rows:
            if row.reason == "launch":
                lives[NEW] = ("steady", row.start, np.inf)
            if row.reason in _HEIRS:
                lives[OLD] = ("steady", -np.inf, row.start)
            if row.reason in ("plain", "split"):
                lives[row.who[:2]] = ("steady", row.start, np.inf)
        return lives

    def _cells(self, row):
        def label(step, is_long=False):
            return self.label(step, is_long) if isinstance(step, int) else step

        cells = {**dict(zip(self.keys, row.who, strict=True)), "reason": row.reason}
        if row.kind == "lead_time":
            return cells | {"lead_time": row.value}
        if row.kind == "regressor":
            return cells | {"date": label(row.start), "end": label(row.end), "Spend": row.value}
        cells |= {"date": label(row.start, row.is_long), "known_on": label(row.known_on)}
        if row.kind == "budget":
            return cells | {"budget": row.value}
        cells |= {"end": label(row.end, row.is_long), "percent": row.percent, "amount": row.amount}
        if row.kind == "override":
            return cells | {"value": row.value}
        return cells | {"kind": row.kind, "to": label(row.to), "from": row.source}


@cache
def _label(day, timeline, is_fiscal, is_long):
    if not is_long:
        return f"{day:%Y-%m-%d}"
    longer = TIMELINES[timeline].longer
    period = (day + pd.Timedelta(days=14 * (timeline == "4-4-5"))).to_period(longer)
    text = period.strftime({"M": "%Y-%m", "Q": "%Y Q%q", "Y": "%Y"}[longer])
    return "FY" * (is_fiscal and longer != "M") + text


def _includes(who, keys):
    return all(label in (None, key) for label, key in zip(who, keys, strict=False))


def _values(shape, shop, measure):
    random = np.random.default_rng(crc32(repr((shop, measure)).encode()))
    values = random.uniform(80, 120) * random.normal(1, 0.05, 50)
    if measure == "Volume" and shape == "sparse":
        values *= random.random(50) < 0.6
    if measure == "Volume" and shape == "signed":
        values -= 130 * (random.random(50) < 0.2)
    return values.round(2)


def _mostly(usual, rare):
    return st.sampled_from([usual, usual, usual, rare]).flatmap(lambda strategy: strategy)


@st.composite
def mixes(draw):
    """With up to one launch and one rename, and rows of every other kind."""
    shape = st.sampled_from(["steady", "steady", "sparse", "young", "signed"])
    has_measures = draw(st.sampled_from([False, True, False]))
    mix = Mix(
        timeline=draw(st.sampled_from(list(TIMELINES))),
        shift=draw(st.integers(0, 2)),
        shapes=tuple(draw(st.lists(shape, min_size=2, max_size=4 - has_measures))),
        hierarchy=draw(st.sampled_from(list(_HIERARCHIES))),
        method=draw(st.sampled_from(["auto", "bottom_up", "mint_structural"])),
        has_measures=has_measures,
        has_driver=draw(st.sampled_from([False, False, True])),
        is_fiscal=draw(st.booleans()),
        is_replay=draw(st.sampled_from([False, False, False, True])),
    )
    rows, any_measure = [], (None,) * has_measures
    if draw(st.booleans()):
        start, size = draw(st.integers(-3, 2)), draw(st.sampled_from([None, 50]))
        end = draw(st.sampled_from([None, start + 2]))
        like = draw(st.sampled_from([None, "Ash"]))
        rows += [
            Row("launch", NEW + any_measure, start, end, percent=size, source=like, reason="launch")
        ]
    if how := draw(st.sampled_from([None, None, *_HEIRS])):
        start = draw(st.integers(-4, 0))
        rows += [
            Row(
                "renamed",
                (OLD[0], heir, *any_measure),
                start,
                percent=share,
                source=OLD[1],
                reason=how,
            )
            for heir, share in _HEIRS[how].items()
        ]
    mix = mix.having(rows)
    kinds = [*(kind for kind in KINDS if kind not in ("launch", "renamed")), *FILES]
    return mix.having([*rows, *draw(more_rows(mix, [*kinds, *["override"] * 3], earliest=-5))])


@st.composite
def more_rows(draw, mix, kinds, earliest, least=4):
    """Each has a reason of its own, by which it can be told in the tables."""
    row = st.sampled_from(kinds).flatmap(lambda kind: _row(mix, kind, earliest))
    rows = draw(st.lists(row, min_size=least, max_size=least + 5, unique_by=_slot))
    rows = [replace(row, reason=f"r{len(mix.rows) + at}") for at, row in enumerate(rows)]
    whole = mix.having([*mix.rows, *rows])
    is_careless = draw(st.sampled_from([False] * 4 + [True]))
    return [row for row in rows if is_careless or not _is_shut_out(whole, row)]


def _is_shut_out(mix, row):
    steps = {"one_off": mix.steps, "moved": lambda row: [row.to]}.get(row.kind)
    return steps and all(mix.is_shut(row.who, step) for step in steps(row))


def _slot(row):
    return row.kind, row.who, row.start if row.kind != "budget" else None


@st.composite
def _row(draw, mix, kind, earliest):
    shops = mix.shops
    totals = _HIERARCHIES[mix.hierarchy if kind in ("override", "budget") else None]
    level = draw(st.sampled_from([(0, 1), (0, 1), *totals]))
    shop = draw(st.sampled_from(shops))
    who = tuple(label if at in level else None for at, label in enumerate(shop))
    count = sum(_includes(who, other) for other in shops)
    measure = "Volume"
    if mix.has_measures:
        measures = ["Volume", "Volume", "Price", "Stock"]
        measures += {"closed": [None] * 4, "budget": ["Revenue"]}.get(kind, [])
        measure = draw(
            st.sampled_from(
                {"moved": ["Volume"], "lead_time": ["Volume", None]}.get(kind, measures)
            )
        )
        who += (measure,)
    if kind == "lead_time":
        return Row(kind, who, value=1 + len(level) / 2)

    if kind == "regressor":
        return Row(kind, who, draw(st.integers(0, 3)), 3, value=draw(st.sampled_from([70, 130])))
    start = draw(_mostly(st.integers(0, 3), st.integers(earliest, mix.horizon + 1)))
    is_long = draw(_mostly(st.just(False), st.just(kind != "moved")))
    known_on = draw(_mostly(st.none(), st.integers(-3, 1)))
    row = Row(kind, who, start, is_long=is_long, known_on=known_on)
    if earliest == 0 and mix.steps(row)[0] < 0:
        row = replace(row, is_long=False)
    usual = 100 * count * len(mix.steps(row))
    if kind == "budget":
        return replace(row, value=usual)
    ends = [None, start + 1, start + 3, *["never"] * (kind in ("closed", "override"))]
    row = replace(row, end=draw(st.sampled_from(ends)))
    if kind in ("closed", "constrained"):
        return row
    if kind == "moved":
        size = draw(st.sampled_from([{"percent": 30}, {"amount": 20}, {"percent": 50}, {}]))
        to = draw(st.sampled_from([start + 4, *[start - 1] * (start > earliest)]))
        return replace(row, to=to, **size)
    sizes = [{"percent": percent} for percent in (10, -30, 150)]
    if not (measure == "Price" and None in who) and (measure == "Volume" or not row.is_long):
        sizes += [{"amount": 60}, {"amount": 25}, {"amount": -2}]
        sizes += [{"value": usual * scale} for scale in (0.9, 1.2) if kind == "override"]
    sizes += [{}] * (kind != "override" and start < 0)
    return replace(row, **draw(st.sampled_from(sizes)))


@st.composite
def renamings(draw, mix):
    """The same project, where one label changes in the input. Rows use either name."""
    at, old, new = draw(st.sampled_from([(1, "Ash", "Teak"), (0, "South", "Midi")]))
    start = draw(st.integers(-4, 0))

    is_merged_later = any(x.reason == "merge" and x.start >= start for x in mix.rows) and at == 1
    is_launched_as_old = draw(st.booleans())

    def either(row):
        if row.kind == "renamed":
            is_new = row.start >= start
        elif row.kind == "launch":
            is_new = not is_launched_as_old
        else:
            # These are refused under an old name: it has ended, never was, or is only a part.
            is_ended = row.kind == "closed" and row.end == "never"
            never_was = NEW[1] in row.who and not is_launched_as_old
            is_new = is_ended or never_was or is_merged_later or draw(st.booleans())
        return replace(row, who=tuple(new if is_new and x == old else x for x in row.who))

    who = tuple(new if place == at else None for place in range(len(mix.keys)))
    rename = Row("renamed", who, start, source=old, reason="relabelled")
    return replace(mix, rows=(*map(either, mix.rows), rename), relabelled=(old, new, start))


def one_by_one(mix):
    """Each range as a row for each period, wherever the docs make the two alike."""

    def parts(row):
        is_sized = (row.value, row.percent, row.amount) != (None, None, None)
        if row.start is None or row.end == "never" or row.kind == "budget":
            return [row]
        steps = mix.steps(row)
        # Actuals show one size for a whole event. Other kinds' ranges are ramps or sums.
        is_to_come = row.kind in ("one_off", "recurring") and is_sized and steps[0] >= 0
        if not (is_to_come or row.kind in ("override", "closed", "constrained")):
            return [row]
        if (row.value, row.amount) == (None, None) or not row.is_long:
            each = [replace(row, start=step, end=None, is_long=False) for step in steps]
        elif row.kind == "override" and mix.label(0, True).startswith("FY"):
            return [row]  # an end extends a fiscal period
        else:
            firsts = {mix.label(step, True): step for step in steps}
            each = [replace(row, start=step, end=None) for step in firsts.values()]
        # A row that a closure leaves with nothing to do is refused.
        return [part for part in each if not _is_shut_out(mix, part)] or [row]

    return mix.having(part for row in mix.rows for part in parts(row))
