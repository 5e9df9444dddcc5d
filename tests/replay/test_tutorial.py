"""The tutorial's replay of a real ledger, against sums that share no code with it."""

import re

import pandas as pd
import pytest

from support.spark import REPOSITORY

KEYS = ["Category", "Account", "Kind"]


def by_the_rule(amounts, keys, origin, date):
    def months_before(day, count):
        return amounts.get((*keys, day - count), float("nan"))

    latest, earlier = (sum(months_before(origin, n + at) for n in range(12)) for at in (0, 12))
    growth = 1 if pd.isna(latest + earlier) else min(max(latest / earlier, 0.9), 1.1)
    return months_before(date, 12) * growth


@pytest.mark.slow
def test_its_figures_agree_with_the_file_and_the_summary(shared_data, monkeypatch):
    page = (REPOSITORY / "docs/tutorial.md").read_text()
    monkeypatch.chdir(shared_data)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    said, rows = str(names["replay"]), names["replay"].table.query("source == 'combocast'")

    ledger = pd.read_csv("phl_city_revenue.csv").query("Date < '2019-07'")
    amounts = ledger.set_index([*KEYS, pd.PeriodIndex(ledger["Date"], freq="M")])[
        "Amount"
    ].to_dict()
    months = (rows[name].dt.to_period("M") for name in ("origin", "date"))
    points = list(zip(rows[KEYS].to_numpy(), *months, strict=True))
    shared = rows.assign(
        actual=[amounts.get((*keys, date)) for keys, _, date in points],
        rule=[by_the_rule(amounts, *point) for point in points],
    ).dropna(subset=["actual", "rule"])
    total = shared.groupby(["origin", "date"])[["forecast", "rule", "actual"]].sum()
    for line, part, sentence in [
        ("All accounts", shared, "error per combo {} against their {}. The gap may be chance"),
        ("Taxes", shared.query("Category == 'tax'"), "tax: ours {}, rule {}, which may be chance"),
        ("The total", total, "The total: ours {}, rule {}, which may be chance"),
    ]:
        misses = part[["forecast", "rule"]].sub(part["actual"], axis=0).abs().sum()
        ours, theirs = (f"{miss / part['actual'].abs().sum():.1%}" for miss in misses)
        assert f"| {line} | {ours} | {theirs} |" in page
        assert sentence.format(ours, theirs) in said
