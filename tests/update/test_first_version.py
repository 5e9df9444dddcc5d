"""A version with none before it is held if its history does not end whole."""

import numpy as np
import pandas as pd
import pytest

import combocast
from combocast.cli import main
from support.jobs import settings_file
from support.projects import agent_for, long_table, run_project, seasonal, table_of
from support.updates import current_version

pytestmark = pytest.mark.slow

QUICK = {"models_to_run": ["theta"], "max_iter": 0, "max_combo_seconds": 0}
GOOD = long_table({name: seasonal(48, seed) for seed, name in enumerate("abcdef")})
LAST = GOOD["Date"] == "2024-12-01"


def scaled(rows, factor):
    return GOOD.assign(value=GOOD["value"].mask(rows, GOOD["value"] * factor))


PART_LOADED = scaled(LAST, 0.65)
STRAY = pd.DataFrame({"id": ["c"], "Date": [pd.Timestamp("2025-06-01")], "value": [110.0]})
RENAMED = GOOD.assign(id=GOOD["id"].mask((GOOD["id"] == "a") & (GOOD["Date"] > "2024-09"), "z"))
DAMAGE = {
    "of each value": (PART_LOADED, {}, "actuals for 2024-12-01.*hist_end_date"),
    "of one series": (PART_LOADED[GOOD["id"] == "a"], {}, "actuals for 2024-12-01"),
    "of a credit": (PART_LOADED.eval("value = -value"), {"negative_forecast": True}, "actuals for"),
    "of the rows": (GOOD[~LAST | (GOOD["id"] < "e")], {}, "no value for 2024-12-01: '[ef]"),
    "of the rows, as zeros": (GOOD[~LAST | (GOOD["id"] < "e")], {"absent_rows": "zero"}, "actuals"),
    "a template": (scaled(GOOD["Date"] > "2024-04", 0), {}, "hist_end_date: 2024-04-30"),
    "a stray row": (pd.concat([GOOD, STRAY]), {}, "2025-01-01 to 2025-05-01.*stray row in 'c'"),
    "a late end": (GOOD, {"hist_end_date": "2025-03-01"}, "past the data"),
    "a rename": (RENAMED, {}, "'a' ended as 'z' began"),
}
AT_FAULT = {  # where it is not all of them
    "of one series": "a",
    "of the rows": "ef",
    "of the rows, as zeros": "ef",
    "a stray row": "c",
    "a rename": "az",
}
SOUND = {
    "as it is": (GOOD, {}),
    "a spike": (scaled(LAST, 10), {}),
    "a promotion that takes from the rest": (
        scaled(LAST, np.where(GOOD["id"] == "a", 4, 0.6)),
        {},
    ),
    "a fall that has lasted": (scaled(GOOD["Date"] > "2024-08", 0.65), {}),
    "one small series has stopped": (scaled(LAST & (GOOD["id"] == "a"), 0), {}),
    "left out": (PART_LOADED, {"hist_end_date": "2024-11-01"}),
    "excluded": (PART_LOADED, {"exclude_periods": [{"start": "2024-12-01"}]}),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_held_with_its_cause(tmp_path, damage):
    data, settings, cause = DAMAGE[damage]
    with pytest.raises(combocast.HeldError, match=f"(?s)1 is held, and none is current.*{cause}"):
        run_project(tmp_path, data, **QUICK, **settings)
    assert not (tmp_path / "test/current_forecast").exists()
    named = table_of(agent_for(tmp_path, data), "attention")["combo"]
    assert sorted(named) == [*AT_FAULT.get(damage, "abcdef")]


@pytest.mark.parametrize("case", SOUND)
def test_sound_data_is_published(tmp_path, case):
    data, settings = SOUND[case]
    assert current_version(run_project(tmp_path, data, **QUICK, **settings)) == 1


def test_one_small_series_of_two_decides_nothing(tmp_path):
    data = long_table({"large": 20 * seasonal(), "small": seasonal(seed=1) * ([1] * 47 + [0.3])})
    assert current_version(run_project(tmp_path, data, **QUICK)) == 1


def test_slow_sellers_in_a_lull_are_published(tmp_path):
    sales = np.random.default_rng(0).poisson(0.5, (6, 200)) * (np.arange(200) < 190)
    data = long_table(dict(zip("abcdef", sales, strict=True)), freq="D")
    assert current_version(run_project(tmp_path, data, **QUICK, date_type="day")) == 1


def test_a_stated_fall_is_no_shortfall(tmp_path):
    events = tmp_path / "events.csv"
    events.write_text("kind,start,percent,reason\none_off,2024-12,-35,Strike\n")
    assert current_version(run_project(tmp_path, PART_LOADED, **QUICK, events=str(events))) == 1


def test_corrected_data_follows_nothing_that_was_held(tmp_path):
    with pytest.raises(combocast.HeldError):
        run_project(tmp_path, PART_LOADED, **QUICK)
    agent = run_project(tmp_path, GOOD, **QUICK)
    runs = table_of(agent, "runs").sort_values("agent_version")
    assert runs["status"].tolist() == ["held", "complete"]
    assert runs["follows"].isna().all()


def test_the_commands_say_what_waits_and_publish_accepts_it(tmp_path, capsys):
    quiet = {"num_cores": 1, "mlflow": {"enabled": False}}
    file = str(settings_file(tmp_path, PART_LOADED, **QUICK, **quiet))
    assert [main(["iterate", file]) for _ in ("the job", "its retry")] == [3, 3]
    capsys.readouterr()
    assert main(["export", file, str(tmp_path / "none.csv")]) == 2
    assert "held" in capsys.readouterr().err
    assert main(["report", file, str(page := tmp_path / "held.html"), "--agent-version", "1"]) == 0
    assert "not the published forecast" in page.read_text()
    assert main(["publish", file]) == 0
    assert current_version(agent_for(tmp_path / "out", GOOD)) == 1


def test_the_ledger_is_held_only_when_its_last_month_is_part_loaded(shared_data, tmp_path):
    ledger = pd.read_csv(shared_data / "phl_city_revenue.csv").query("Date <= '2019-06-01'")
    settings = {"combo_variables": ["Category", "Account", "Kind"], "target_variable": "Amount"}
    loaded = np.where(ledger["Date"] == "2019-06-01", 0.65, 1)
    with pytest.raises(combocast.HeldError, match="actuals for 2019-06-01"):
        run_project(tmp_path, ledger.assign(Amount=ledger["Amount"] * loaded), **QUICK, **settings)
    assert current_version(run_project(tmp_path, ledger, **QUICK, **settings)) == 2
