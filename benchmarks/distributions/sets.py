"""The contests on which distributions are scored."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from benchmarks import business, competitions, panels
from benchmarks.business import Source, contests_from
from benchmarks.contest import Contest

COMPETITIONS = [name for name in competitions.NAMES if name != "m3_other"]
HALVED = [f"{name}_halved" for name in COMPETITIONS]
REFEREED = [*COMPETITIONS, "m3_quarterly_halved", "m3_yearly_halved"]  # the reference is slow
UNTUNED = ["m1_monthly", "m1_quarterly", "m1_yearly"]
HIERARCHY = "tourism_aus"
SAMPLES = {"m3_monthly": 700, "m1_monthly": 400}  # series; the other sets are whole


def load(name: str, folder: Path, windows: int = 0) -> list[Contest]:
    """A contest per window, the latest first. More `windows` reach back to those for tuning."""
    if name in panels.NAMES:
        return panels.load(name, folder, windows or panels.WINDOWS)
    if name in business.SOURCES:
        return business.load(name, folder)
    if name == HIERARCHY:
        source = Source(("State", "Region", "Purpose"), "Trips", "quarter", 8, windows or 1)
        rows = pd.read_csv(folder / f"{name}.csv", parse_dates=["Date"])
        return [
            replace(one, settings=one.settings | {"allow_hierarchical_forecast": True})
            for one in contests_from(name, rows, source)
        ]
    whole = name.removesuffix("_halved")
    contest = competitions.load(whole).sample(SAMPLES.get(whole))
    return [contest if name == whole else _halved(contest)]


def _halved(contest: Contest) -> Contest:
    """The same test periods, from the later half of each history."""
    train = [one[len(one) // 2 :] for one in contest.train]
    table = competitions.table_of(contest.keys["id"], train, contest.date_type)
    return replace(contest, name=f"{contest.name}_halved", train=train, table=table)
