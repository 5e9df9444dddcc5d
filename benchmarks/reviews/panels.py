"""The panels, chosen by rule: a sample of each set's series by their names, at fixed origins."""

from dataclasses import dataclass, replace
from pathlib import Path
from zlib import crc32

import numpy as np
import pandas as pd

from benchmarks import business, competitions, panels
from benchmarks.contest import Contest

HALVES = ("tuning", "untouched")
BUSINESS = {
    "phl_city_revenue": "A city's monthly revenue by account, in dollars.",
    "tourism_aus": "Quarterly overnight trips by region and purpose, in thousands.",
    "aus_retail": "Monthly retail turnover by state and industry, in millions of dollars.",
    "orange_juice": "Weekly units of orange juice sold, by store and brand.",
    "supplygraph_long": "A manufacturer's daily sales orders by product.",
    "m5": "Daily units sold, by store and item.",
    "hk_crossings": "Daily passengers at border control points.",
}
COMPETITIONS = ("m3_monthly", "m3_quarterly", "tourism_monthly")
WHOLE = ("phl_city_revenue", "tourism_aus")  # on which the LLM searches too
_MOST_SERIES, _MOST_COMPETING, _MOST_DAYS = 60, 40, 800
_CUTS = {"untouched": 0, "tuning": 2}  # so that no chat of the one is at an origin of the other
_TRIPS = business.Source(("State", "Region", "Purpose"), "Trips", "quarter", 4)


@dataclass(frozen=True, eq=False)
class Panel:
    source: str
    half: str
    contest: Contest

    @property
    def name(self) -> str:
        return f"{self.source}, {self.half}"


def load(source: str, half: str, data: Path) -> Panel:
    """A business's last horizon is untouched, and a competition's halves are different series."""
    if source in COMPETITIONS:
        skipped = _MOST_COMPETING * HALVES.index(half)
        return Panel(source, half, _sample(competitions.load(source), _MOST_COMPETING, skipped))
    if source == "tourism_aus":
        rows = pd.read_csv(data / f"{source}.csv", parse_dates=["Date"])
        contests = business.contests_from(source, rows, _TRIPS)
    elif source in panels.NAMES:
        contests = panels.load(source, data, windows=3)
    else:
        contests = business.load(source, data)
    contest = _sample(contests[_CUTS[half]], _MOST_SERIES)
    table, settings = contest.table, contest.settings | {"description": BUSINESS[source]}
    if contest.date_type == "day":
        table = table[table["Date"] > settings["hist_end_date"] - pd.Timedelta(days=_MOST_DAYS)]
    return Panel(source, half, replace(contest, table=table, settings=settings))


def _sample(contest: Contest, size: int, skipped: int = 0) -> Contest:
    digests = [crc32(repr(keys).encode()) for keys in contest.keys.astype(str).to_numpy().tolist()]
    chosen = np.sort(np.argsort(digests, kind="stable")[skipped : skipped + size])
    keys = contest.keys.iloc[chosen].reset_index(drop=True)
    train, table = [contest.train[at] for at in chosen], contest.table.merge(keys)
    return replace(contest, keys=keys, train=train, test=contest.test[chosen], table=table)
