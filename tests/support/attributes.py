"""Two stores that sell four products of two brands."""

import pandas as pd

from support.projects import IN_PROCESS, long_table, seasonal

BRANDS = {"Cola": "Acme", "Soda": "Acme", "Tea": "Brew", "Mate": "Brew"}
CITIES = {"North": "Oslo", "South": "Rome"}
SHOPS = {
    "combo_variables": ["store", "sku"],
    "target_variable": "value",
    "forecast_horizon": 3,
    "effort": "fast",
    **IN_PROCESS,
}


def shop_rows(months=30, brands=BRANDS):
    """From January 2022, with the columns brand and city."""
    keys = [(store, sku) for store in CITIES for sku in BRANDS]
    series = {n: seasonal(36, seed=n, level=100 * (n + 1)) for n in range(len(keys))}
    rows = long_table(series).join(pd.DataFrame(keys, columns=["store", "sku"]), on="id")
    rows = rows[rows.groupby("id").cumcount() < months].drop(columns="id")
    return rows.assign(brand=rows.sku.map(brands), city=rows.store.map(CITIES))


def brand_table(brands=BRANDS):
    return pd.DataFrame(brands.items(), columns=["sku", "brand"])
