"""The demo's files. They describe an invented chain of cycle shops, and are the same every time."""

from collections.abc import Iterable, Iterator
from itertools import product
from math import cos, pi
from pathlib import Path
from random import Random

from combocast.core.errors import UserError

_FIRST_YEAR, _PLAN_YEAR = 2021, 2026
# Each region's size, and its growth in a year.
_REGIONS = {"North": (1.0, 0.03), "South": (0.7, 0.06), "West": (0.45, 0.01)}
# Each product's usual month, the swing of its season, its growth, and its lift per point off.
_PRODUCTS = {
    "Bikes": (120_000, 0.30, -0.02, 0.016),
    "E-bikes": (70_000, 0.22, 0.10, 0.022),
    "Helmets": (18_000, 0.25, 0.00, 0.012),
    "Repairs": (40_000, 0.15, 0.02, 0.012),
}
_FLEET_ORDER = ("North", "E-bikes", 2024, 10)
_BUDGETED_GROWTH = 1.10

_SETTINGS = """\
# An invented chain of cycle shops. Its figures were made up for this demo.
project_name: demo
path: results
input_data: sales.csv
combo_variables: [Region, Product]
target_variable: Revenue
date_type: month
forecast_horizon: 12
hierarchy: [Region, Product]
effort: fast

external_regressors: [Discount]  # sales.csv also has next year's planned discounts
events: events.csv
overrides: overrides.csv
budget: budget.csv
quantiles: [0.05, 0.25, 0.5, 0.75, 0.95]
scenarios:
  No discounts: {regressors: {Discount: 0}}
  Always 10% off: {regressors: {Discount: 10}}

# To let an LLM plan each search, set OPENAI_API_KEY, remove `effort` and add:
# llm: {model: your-model}
"""
_EVENTS = """\
Region,Product,kind,start,end,percent,amount,reason
North,E-bikes,one_off,2024-10,,,150000,Fleet order from the city
,,level_change,2026-04,,4,,List prices rise
South,,closed,2026-09,2026-09,,,Shop refit
"""
_OVERRIDES = """\
Region,Product,date,amount,reason
West,Bikes,2026-05,45000,Signed contract with a hire firm
"""


def write_demo(folder: Path) -> Path:
    """Returns the settings file."""
    files = {folder / name: text.encode() for name, text in _files().items()}
    for file, content in files.items():
        if file.exists() and file.read_bytes() != content:
            raise UserError(
                f"{file} exists and is not the demo's own, so it was left alone. Name another "
                "folder, or run edited settings with `combocast iterate`."
            )
    folder.mkdir(parents=True, exist_ok=True)
    for file, content in files.items():
        file.write_bytes(content)
    return folder / "settings.yaml"


def _files() -> dict[str, str]:
    """Each one's name and text."""
    sales = list(_sales())
    history = (
        (region, name, f"{year}-{month:02}-01", revenue if year < _PLAN_YEAR else "", discount)
        for region, name, year, month, revenue, discount in sales
    )
    budget = (
        (region, name, f"{_PLAN_YEAR}-{month:02}-01", round(revenue * _BUDGETED_GROWTH, -2))
        for region, name, year, month, revenue, _ in sales
        if year == _PLAN_YEAR - 1
    )
    return {
        "settings.yaml": _SETTINGS,
        "sales.csv": _csv("Region,Product,Date,Revenue,Discount", history),
        "budget.csv": _csv("Region,Product,Date,Budget", budget),
        "events.csv": _EVENTS,
        "overrides.csv": _OVERRIDES,
    }


def _sales() -> Iterator[tuple[str, str, int, int, int, int]]:
    """A region, product, year and month, with its revenue and its discount in percent."""
    chance = Random(0).random  # the one method whose results Python promises to keep
    for region, name in product(_REGIONS, _PRODUCTS):
        (size, expansion), (usual, swing, growth, lift) = _REGIONS[region], _PRODUCTS[name]
        for year, month in product(range(_FIRST_YEAR, _PLAN_YEAR + 1), range(1, 13)):
            discount = (0, 0, 0, 0, 0, 10, 15, 20)[int(8 * chance())]
            trend = (1 + expansion + growth) ** (year - _FIRST_YEAR + month / 12)
            season = 1 + swing * cos(2 * pi * (month - 6) / 12)
            noise = 1 + 0.14 * (chance() - chance())
            revenue = size * usual * trend * season * (1 + lift * discount) * noise
            order = 150_000 * ((region, name, year, month) == _FLEET_ORDER)
            yield region, name, year, month, round(revenue + order), discount


def _csv(heading: str, rows: Iterable[Iterable[object]]) -> str:
    return "\n".join([heading, *(",".join(map(str, row)) for row in rows), ""])
