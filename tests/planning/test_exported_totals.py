"""`export --by --period --across`, against pandas."""

import numpy as np
import pandas as pd
import pytest
import yaml

from combocast.cli import main
from support.projects import IN_PROCESS, run_project, table_of

SETTINGS = IN_PROCESS | {
    "project_name": "test",
    "target_variable": "value",
    "models_to_run": ["snaive"],
    "effort": "fast",
    "combo_variables": ["id", "What"],
    "attributes": ["Brand"],
    "measure_variable": "What",
    "measures": {"Units": "flow", "Price": {"weight": "Units"}, "Stock": "balance"},
}
PROJECTS = {
    "hour": (pd.date_range("2024-03-10", "2024-03-29 13:00", freq="h"), 100, {}),
    "day": (pd.date_range("2023-10-01", "2024-03-13"), 40, {"hierarchy": ["Brand", "id"]}),
    "month": (pd.date_range("2021-01", "2024-05", freq="ME"), 10, {}),
}
# Each one's `Period` in pandas, and its name.
PERIODS = {
    "hour": ("h", lambda period: f"{period.start_time:%Y-%m-%d %H:%M}"),
    "day": ("D", str),
    "week": ("W", lambda period: f"{period.start_time:%Y-%m-%d}"),
    "month": ("M", str),
    "quarter": ("Q", lambda period: f"FY{period.year} Q{period.quarter}"),
    "year": ("Y", lambda period: f"FY{period.year}"),
}


@pytest.fixture(scope="module")
def project(request, tmp_path_factory):
    folder, random = tmp_path_factory.mktemp(request.param), np.random.default_rng(2)
    dates, horizon, more = PROJECTS[request.param]
    data = pd.concat(
        pd.DataFrame(
            {"id": name, "Brand": brand, "What": what, "Date": dates}
            | {"value": random.gamma(20, 5, len(dates))}
        )
        for name, brand in {"a": "Acme", "b": "Acme", "c": "Bolt"}.items()
        for what in SETTINGS["measures"]
    )
    settings = SETTINGS | more | {"date_type": request.param, "forecast_horizon": horizon}
    ahead = table_of(run_project(folder, data, **settings), "forecasts")
    (folder / "settings.yaml").write_text(yaml.safe_dump(settings | {"path": str(folder)}))
    ahead = ahead.assign(Date=pd.to_datetime(ahead["date"]), value=ahead["forecast"])
    rows = pd.concat([data, ahead[list(data)]])
    rows = rows.pivot(index=["Date", "Brand", "id"], columns="What", values="value").reset_index()
    return folder, rows.assign(Sales=rows.Price * rows.Units, total=""), ahead["Date"].min()


def expected(rows, first, by, period):
    code, name = PERIODS[period]
    since = first.to_period("Y" if code in "MQY" else code).start_time
    rows = rows[rows["Date"] >= since].groupby([by, "Date"], as_index=False).sum()
    groups = rows.groupby([by, rows["Date"].dt.to_period(code).map(name)])
    return {
        "Units": groups["Units"].sum(),
        "Price": groups["Sales"].sum() / groups["Units"].sum(),
        "Stock": groups["Stock"].last(),
    }


@pytest.mark.parametrize(
    ("project", "by", "period", "cut"),
    [
        ("hour", "Brand", "hour", None),
        ("hour", "Brand", "day", "2024-04-02"),
        ("hour", "total", "week", "2024-04-01"),
        ("hour", "id", "month", "2024-04"),
        ("day", "Brand", "week", "2024-04-22"),
        ("day", "Brand", "month", "2024-04"),
        ("day", "total", "quarter", "FY2024 Q2"),
        ("month", "Brand", "month", None),
        ("month", "total", "year", "FY2025"),
    ],
    indirect=["project"],
)
def test_an_export_is_totalled_as_suits_each_measure(project, by, period, cut, tmp_path):
    folder, rows, first = project
    command = ["export", str(folder / "settings.yaml"), str(file := tmp_path / "plan.csv")]

    def exported(*options):
        assert main([*command, "--by", by, "--period", period, *options]) == 0
        return pd.read_csv(file)

    long, wide = exported(), exported("--across")
    assert set(long[~long["is_complete"]]["period"]) == {cut} - {None}
    for what, totals in expected(rows, first, by, period).items():
        names = totals.index.get_level_values(1)
        assert long[long["What"] == what]["period"].tolist() == names.tolist()
        np.testing.assert_allclose(long[long["What"] == what]["total"], totals)
        cells = wide[wide["What"] == what].select_dtypes("number")
        assert list(cells) == [name + " (part)" * (name == cut) for name in names.unique()]
        np.testing.assert_allclose(cells, totals.unstack())
