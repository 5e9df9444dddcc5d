import pyarrow as pa
import pytest

from combocast.inputs.combos import combo_name
from combocast.project.runs import stored_run
from combocast.report.rollup import Rollup
from combocast.report.version import ReportedVersion
from combocast.runtime import open_runtime
from support.projects import table_of
from support.reports import SHOPS


def test_each_total_of_crossed_keys_counts_each_combo_once(shops):
    forecasts, wanted = table_of(shops, "forecasts"), "Spain--Vigo--Tea"
    with open_runtime(shops.settings) as runtime:
        version = ReportedVersion(runtime, stored_run(runtime))
        totals = version.levels[:-1]
        rollup = Rollup(version, totals, runtime.frame(pa.table({"combo": [wanted]})))
        sums = rollup.sums(version.sql("SELECT * FROM {forecasts}"), [], {"amount": "forecast"})
        rows = version.rows("SELECT * FROM {sums}", sums=sums)
    assert {(), (0, 1), (0, 2)} <= set(totals)

    expected = {wanted: forecasts.forecast[forecasts.combo == wanted].sum()}
    for level in totals:
        for row in forecasts.to_dict("records"):
            keys = enumerate(SHOPS["combo_variables"])
            name = combo_name([row[key] if at in level else None for at, key in keys])
            expected[name] = expected.get(name, 0) + row["forecast"]
    found = {combo_name([row[key] for key in version.keys]): row["amount"] for row in rows}
    assert found == pytest.approx(expected)
    assert len(rows) == len(expected)
