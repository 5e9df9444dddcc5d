import re

import numpy as np
import pandas as pd
import pytest

from combocast.cli import main
from combocast.tables.catalogue import PUBLIC
from support.events import QUICK, sheet
from support.jobs import assert_same_rows, settings_file, stored
from support.projects import long_table, seasonal


def test_check_and_a_failed_query_say_what_a_key_is_called(tmp_path, capsys):
    data = long_table({"a": seasonal(24)}).rename(columns={"id": "Part"})
    quick = {"effort": "fast", "max_combo_seconds": 0, "num_cores": 1, "mlflow": {"enabled": False}}
    file = str(settings_file(tmp_path, data, combo_variables=["Part"], **quick))
    assert main(["check", file]) == 0
    assert "Part is called key_Part" in capsys.readouterr().out
    assert main(["iterate", file]) == 0
    assert main(["sql", file, "SELECT Part FROM forecasts"]) != 0
    assert "Part is called key_Part" in capsys.readouterr().err


PLAIN = {"measure": "Line", "shop": "Shop", "group": "Zone", "other": "Band", "driver": "Deals"}
OURS = dict(zip(PLAIN, ["Source", "Rank", "Amount", "Event_Amount", "Events"], strict=True))


def through_every_job(folder, capsys, measure, shop, group, other, driver):
    """The tables, and what the jobs said."""
    folder.mkdir()
    parts = [
        long_table({0: seasonal(30, seed) * scale}).drop(columns="id").assign(**labels)
        for at, name in enumerate("abc")
        for seed, line, scale in ((at, "Sales", 1), (at + 3, "Cost", 10))
        for labels in [{measure: line, shop: name, group: f"z{at // 2}", other: f"b{at % 2}"}]
    ]
    data = pd.concat(parts, ignore_index=True)
    data[driver] = np.arange(len(data)) % 4
    data = data.drop(index=range(27))  # so that one series needs attention
    theirs = f"{measure},{shop},origin,date,forecast\n"
    theirs += "Sales,b,2024-10,2024-11,99\nSales,,2024-10,2024-11,300"
    sheet(theirs).to_csv(folder / "theirs.csv", index=False)
    events = f"{measure},{shop},kind,start,percent,known_on\nSales,b,one_off,2024-11,20,2024-01-01"
    sheet(events).to_csv(folder / "events.csv", index=False)
    settings = {
        "combo_variables": [measure, shop],
        "attributes": [group, other],
        "external_regressors": [driver],
        "measure_variable": measure,
        "measures": {"Sales": "flow", "Cost": "flow"},
        "hierarchy": [group],
        "events": "events.csv",
        "other_forecasts": {"planners": "theirs.csv"},
        "forecast_horizon": 2,
        "models_to_run": ["theta"],
        "gate": {"action": "warn"},
    }
    file = str(settings_file(folder, data, **settings | QUICK))
    for job, *arguments in (
        ["check"],
        ["iterate", "--set", "hist_end_date=2024-10-01"],
        ["update"],
        ["replay", "--origins", "1"],
        ["report", str(folder / "report.html")],
        ["workbook", str(folder / "plan.xlsx")],
        ["sql", f"SELECT DISTINCT {measure}, {shop}, {group}, {driver} FROM input_data"],
    ):
        assert main([job, file, *arguments]) == 0, job
    root = folder / "out/test"
    keyed = (table.name for table in PUBLIC if table.keyed and (root / table.name).exists())
    return {name: stored(root / name) for name in keyed}, capsys.readouterr().out


@pytest.mark.slow
def test_a_key_makes_way_only_in_a_table_that_has_a_column_of_its_name(tmp_path, capsys):
    expected, said_plainly = through_every_job(tmp_path / "plain", capsys, **PLAIN)
    found, said = through_every_job(tmp_path / "ours", capsys, **OURS)
    making_way = {
        "attention": ["Rank", "Amount"],
        "forecast_accuracy": ["Event_Amount"],
        "other_accuracy": ["Source"],
        "replay_forecasts": ["Source", "Event_Amount"],
    }
    assert all(len(found[name]) for name in making_way)
    for name, rows in expected.items():
        rows = rows.rename(columns={PLAIN[role]: OURS[role] for role in PLAIN})
        rows = rows.rename(columns={key: f"key_{key}" for key in making_way.get(name, [])})
        worded = {"level", "reason", "regressors_kept", "regressors_dropped", "rationale"} & {*rows}
        assert_same_rows(found[name].drop(columns=worded), rows.drop(columns=worded), name)
    assert "Source is called key_Source in other_accuracy and replay_forecasts" in said
    assert re.findall(r"[\d.]+%", said) == re.findall(r"[\d.]+%", said_plainly) != []
