"""A year of Philadelphia's revenue ledger: one search in June 2019, then monthly updates."""

import pandas as pd
import pytest

from benchmarks.update import replay
from support.jobs import stored


@pytest.mark.slow
def test_a_year_of_updates_follows_the_accounts_and_flags_spring_2020(shared_data, tmp_path):
    csv = shared_data / "phl_city_revenue.csv"
    summaries = replay(csv, tmp_path, num_cores=1, mlflow={"enabled": False})

    def table(name):
        return stored(tmp_path / "ledger" / name)

    assert table("runs")["status"].tolist() == ["complete"] * 13
    ledger = pd.read_csv(csv)
    names = ledger[["Category", "Account", "Kind"]].agg("--".join, axis=1)
    spans = ledger.groupby(names)["Date"].agg(["min", "max"])
    started, ended = (
        spans.index[spans["min"] == "2020-02-01"],
        spans.index[spans["max"] < "2020-02"],
    )
    assert (len(started), len(ended)) == (8, 3)
    forecasts = table("forecasts")
    assert forecasts[forecasts["combo"].isin(started)]["forecast"].count() == 8 * 12 * 5
    assert set(table("update_checks").query("has_ended")["combo"]) == set(ended)
    assert not any("too many for chance" in summaries[one] for one in summaries if one < "2020-02")
    held = [month for month, summary in summaries.items() if "is held" in summary]
    # May and June fell about a fifth short, which is too near the limit to count on either way.
    assert [month for month in held if month < "2020-05"] == ["2020-02", "2020-04"]
    assert "max_double_count" in summaries["2020-02"]
    assert "max_surprise" in summaries["2020-04"]
