"""Jobs run from a settings file, and the tables that they leave."""

import pandas as pd
import yaml
from deltalake import DeltaTable

from combocast.storage.delta import read_table
from combocast.tables.catalogue import PUBLIC

_NEVER_THE_SAME = ["seconds", "run_id", "mlflow_run_id", "started_at", "finished_at", "labelled_at"]


def settings_file(folder, data, **settings):
    data.to_csv(folder / "history.csv", index=False)
    usual = {
        "project_name": "test",
        "path": "out",
        "input_data": "history.csv",
        "combo_variables": ["id"],
        "target_variable": "value",
        "date_type": "month",
        "forecast_horizon": 6,
    }
    file = folder / "settings.yaml"
    file.write_text(yaml.safe_dump(usual | settings))
    return file


def stored(table):
    return read_table(str(table)).to_pandas()


def assert_same_rows(found, expected, name):
    """In any order, and to 1e-6, relative."""
    assert set(found) == set(expected), name
    columns = [column for column in expected if column not in _NEVER_THE_SAME]
    order = sorted(columns, key=lambda column: expected[column].dtype == float)
    found, expected = (
        one[order].sort_values(order, ignore_index=True) for one in (found, expected)
    )
    pd.testing.assert_frame_equal(found, expected, rtol=1e-6, atol=1e-12, obj=name)


def assert_same_tables(found, expected):
    """Every public table of two projects. Returns the names of those that have rows."""
    names = [table.name for table in PUBLIC if (expected / table.name).exists()]
    assert names == [table.name for table in PUBLIC if (found / table.name).exists()]
    for name in names:
        table = DeltaTable(found / name)
        has_hours = "timestamp_ntz" in table.schema().to_json()
        assert table.protocol()[:2] == ((3, 7) if has_hours else (1, 2)), name
        assert_same_rows(stored(found / name), stored(expected / name), name)
    return {name for name in names if len(stored(found / name))}
