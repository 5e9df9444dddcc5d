"""A made-up retailer's sales, at any size: Region > Store, crossed with Category > Product.

It grows by whole regions, so ten times the series have about ten times the totals.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count, islice
from pathlib import Path
from typing import Any

import holidays
import numpy as np
import pandas as pd

KEYS = ["Region", "Store", "Category", "Product"]
_FIRST_DAY = "2022-01-01"
_LATE_STARTERS = 0.05


@dataclass(frozen=True)
class Retailer:
    date_type: str
    freq: str
    history: int
    horizon: int
    arrivals: int  # the periods that an update brings
    stores: int  # to a region
    stocked: int  # products in each store
    products: int
    categories: int
    drivers: dict[str, Any] = field(default_factory=dict)  # their settings

    @property
    def settings(self) -> dict[str, Any]:
        return {
            "combo_variables": KEYS,
            "hierarchy": ["Region > Store", "Category > Product"],
            "target_variable": "Units",
            "date_type": self.date_type,
            "forecast_horizon": self.horizon,
            **self.drivers,
        }

    @property
    def dates(self) -> pd.DatetimeIndex:
        """To the end of the update's horizon."""
        periods = self.history + self.arrivals + self.horizon
        return pd.date_range(_FIRST_DAY, periods=periods, freq=self.freq)

    def write_sales(self, folder: Path, series: int, known: int) -> None:
        """A Parquet file per region, with `known` periods of sales and any plans beyond them."""
        folder.mkdir(parents=True, exist_ok=True)
        last = self.dates[known - 1 + self.horizon * bool(self.drivers)].date()
        for number, rows in enumerate(self._regions(series)):
            rows.loc[rows["Date"] > self.dates[known - 1].date(), "Units"] = np.nan
            rows[rows["Date"] <= last].to_parquet(folder / f"{number}.parquet", index=False)

    def overrides(self) -> pd.DataFrame:
        """Of the update's forecast. The one on the grand total moves every series."""
        first, second, last = self.dates[[-self.horizon, 1 - self.horizon, -1]].date
        rows = [
            ("Region 0", first, first, -5),
            ("Total", second, last, 3),
            ("Category 0", last, last, 10),
        ]
        return pd.DataFrame(rows, columns=["node", "date", "end_date", "percent"])

    def _regions(self, series: int) -> Iterator[pd.DataFrame]:
        each = self.stores * self.stocked
        for region, before in enumerate(range(0, series, each)):
            random = np.random.default_rng(region)
            keys = pd.DataFrame(islice(self._keys(region, random), min(each, series - before)))
            yield self._sales(keys.set_axis(KEYS, axis="columns"), random)

    def _keys(self, region: int, random: np.random.Generator) -> Iterator[tuple[str, ...]]:
        for store in count(region * self.stores):
            for product in random.choice(self.products, self.stocked, replace=False):
                category = f"Category {product % self.categories}"
                yield f"Region {region}", f"Store {store}", category, f"Product {product}"

    def _sales(self, keys: pd.DataFrame, random: np.random.Generator) -> pd.DataFrame:
        dates, series = self.dates, len(keys)
        shape = series, len(dates)
        year = np.sin(2 * np.pi * (dates.dayofyear.to_numpy() / 365 + random.random((series, 1))))
        logs = random.normal(4, 1, (series, 1)) + year * random.uniform(0, 0.3, (series, 1))
        logs += random.normal(0, 0.2 / len(dates) ** 0.5, shape).cumsum(axis=1)
        plans = {}
        if self.drivers:
            weeks = np.arange(len(dates)) // 7
            promotion = (random.random((series, weeks[-1] + 1)) < 0.1)[:, weeks]
            cut = promotion * random.choice([0.1, 0.2, 0.3], (series, weeks[-1] + 1))[:, weeks]
            price = random.uniform(2, 20, (series, 1)) * 1.03 ** (dates.year - 2022).to_numpy()
            closed = holidays.country_holidays(self.drivers["holiday_country"])
            logs += 0.2 * promotion - 1.5 * np.log(1 - cut) + 0.3 * (dates.dayofweek >= 5)
            logs -= 0.5 * np.array([day in closed for day in dates.date])
            plans = {"Price": (price * (1 - cut)).round(2), "Promotion": promotion.astype(float)}
        units = random.poisson(np.exp(logs + random.normal(0, 0.1, shape))).astype(float)
        is_late = random.random(series) < _LATE_STARTERS
        starts = is_late * random.integers(0, self.history * 3 // 4, series)
        figures = {name: values.ravel() for name, values in {"Units": units, **plans}.items()}
        rows = keys.merge(pd.DataFrame({"Date": dates.date}), how="cross").assign(**figures)
        return rows[(np.arange(len(dates)) >= starts[:, None]).ravel()].copy()


RETAILERS = {
    "monthly": Retailer(
        "month", "MS", 48, 12, arrivals=1, stores=20, stocked=200, products=400, categories=10
    ),
    "daily": Retailer(
        "day",
        "D",
        1096,
        28,
        arrivals=7,
        stores=10,
        stocked=25,
        products=30,
        categories=3,
        drivers={"external_regressors": ["Price", "Promotion"], "holiday_country": "US"},
    ),
}
