"""A project whose only version is held."""

import pandas as pd

from combocast.cli import main
from support.jobs import settings_file
from support.projects import long_table, seasonal

QUICK = {"models_to_run": ["snaive"], "num_cores": 1, "mlflow": {"enabled": False}}


def test_it_is_named_where_a_forecast_is_missed_and_can_be_read_by_its_number(tmp_path, capsys):
    history = long_table({name: seasonal(seed=seed) for seed, name in enumerate("abcd")})
    history.loc[history["Date"] == history["Date"].max(), "value"] *= 0.3
    file, copy = str(settings_file(tmp_path, history, **QUICK)), str(tmp_path / "held.csv")
    assert main(["iterate", file]) == 3
    capsys.readouterr()
    for command in (["export", file, copy], ["update", file], ["sql", file, "SELECT 1"]):
        assert main(command) == 2
        assert "version 1 is held" in capsys.readouterr().err
    assert main(["report", file, str(tmp_path / "report.html"), "--agent-version", "1"]) == 0
    assert main(["export", file, copy, "--agent-version", "1"]) == 0
    assert set(pd.read_csv(copy)["combo"]) == set("abcd")
    assert main(["label", file, "Draft", "--agent-version", "1"]) == 0
