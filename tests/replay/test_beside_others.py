"""A replay with the team's own forecasts, from the file to the summary."""

import pandas as pd

from combocast.cli import main
from support.jobs import settings_file, stored
from support.projects import long_table, seasonal

HISTORY = long_table({"a": seasonal(30, 1), "b": seasonal(30, 2, 300)})
QUICK = {"effort": "fast", "models_to_run": ["naive"], "num_cores": 1, "mlflow": {"enabled": False}}


def test_their_file_is_scored_afresh_at_each_replay(tmp_path, capsys):
    file = settings_file(tmp_path, HISTORY, other_forecasts={"planners": "plan.csv"}, **QUICK)
    before = HISTORY.groupby("id").shift()
    points = HISTORY.assign(origin=before["Date"], last=before["value"]).groupby("id").tail(2)
    ours = (points["last"] - points["value"]).abs().sum() / points["value"].sum()

    def replayed(*options):
        assert (
            main(["replay", str(file), "--origins", "2", "--set=forecast_horizon=1", *options]) == 0
        )
        return capsys.readouterr().out, stored(tmp_path / "out/test/replay_forecasts")

    for excess in (0.5, 0.01):
        theirs = points[["id", "origin", "Date"]].assign(forecast=points["value"] * (1 + excess))
        theirs.to_csv(tmp_path / "plan.csv", index=False)
        said, rows = replayed()
        assert f"Against planners: error per combo {ours:.1%} against their {excess:.1%}" in said
        assert ("Where we lost:" in said) == (excess < ours)
        found = rows.query("source == 'planners'").sort_values(["combo", "date"])
        assert found["actual"].tolist() == points["value"].tolist()
        assert pd.to_datetime(found["origin"]).tolist() == points["origin"].tolist()

    said, rows = replayed("--set", "other_forecasts={}")
    assert "planners" not in said and set(rows["source"]) == {"combocast", "seasonal_naive"}
