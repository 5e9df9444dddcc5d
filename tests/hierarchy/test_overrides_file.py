"""Overrides as planners write them. They are checked before anything is fitted."""

from datetime import date

import pandas as pd
import pytest
from deltalake import write_deltalake

from combocast.core.errors import UserError
from combocast.settings import validate_settings
from support.statements import plan_for

LEAVES = {
    "Region": ["North", "North", "North", "Süd", "Süd"],
    "City": ["Oslo", "007", "Other", "Wien", "Other"],
}
DATA = (
    pd.DataFrame(LEAVES)
    .merge(pd.DataFrame({"Date": pd.date_range(end="2024-12", periods=6, freq="MS")}), how="cross")
    .assign(Sales=1.0)
)
CLEAN = (
    "Region,City,date,value,percent,reason\nSüd,,2025-01-01,1234.5,,deal\n,Oslo,2025-02-01,,10,\n"
)
ROWS = pd.DataFrame(
    {
        "Region": ["Süd", None],
        "City": [None, "Oslo"],
        "date": [date(2025, 1, 1), date(2025, 2, 1)],
        "value": [1234.5, None],
        "percent": [None, 10],
        "reason": ["deal", None],
    }
)


class Desk:
    def __init__(self, folder):
        self.folder = folder

    def settings(self, content, **given):
        if isinstance(content, str | bytes):
            file = self.folder / "overrides.csv"
            file.write_bytes(content.encode() if isinstance(content, str) else content)
            content = file
        usual = {
            "project_name": "test",
            "path": self.folder,
            "combo_variables": list(LEAVES),
            "target_variable": "Sales",
            "date_type": "month",
            "forecast_horizon": 3,
            "allow_hierarchical_forecast": True,
        }
        return validate_settings({**usual, "overrides": content, **given})

    def matched(self, content, **given):
        found = plan_for(DATA, self.settings(content, **given)).overrides
        return [(one.keys, one.step, one.value, one.percent, one.reason) for one in found]

    def fingerprint(self, content):
        return plan_for(DATA, self.settings(content)).fingerprint


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig") + b",,,,,\r\n",
        "Node;Date;Value;Percent;Reason\nSüd;31.01.2025;1.234,50;;deal\nOslo;28.02.2025;;10 %;\n",
        "Plan 2025\n\nREGION,city,Date,Sales,%,Reason,Owner\n"
        'süd ,All,Jan 2025,"$1,234.50",-,deal,x\n'
        ",oslo,Feb 2025,-,+10%,,y\n",
        "combo,date,value,percent,reason\nSüd--(all),2025-01,1234.5,,deal\n"
        "North--Oslo,2025-02,,10,\n",
    ],
    ids=["clean", "saved_by_excel", "european", "by_hand", "combo_names"],
)
def test_a_file_as_planners_save_it_reads_like_a_clean_one(desk, content):
    assert desk.matched(content) == [
        (("Süd", None), 0, 1234.5, None, "deal"),
        (("North", "Oslo"), 1, None, 10, ""),
    ]


@pytest.mark.parametrize("name", ["o.xlsx", "o.parquet", "delta"])
def test_the_fingerprint_is_of_the_content_whatever_the_format_or_order(desk, name):
    path, rows = desk.folder / name, ROWS[::-1].reset_index(drop=True)
    writers = {"o.xlsx": rows.to_excel, "o.parquet": rows.to_parquet}
    writers[name](path, index=False) if name in writers else write_deltalake(path, rows)
    assert desk.fingerprint(path) == desk.fingerprint(CLEAN)
    assert desk.fingerprint(path) != desk.fingerprint(CLEAN.replace("1234.5", "1234.6"))


def test_a_file_with_only_its_header_is_no_overrides(desk):
    assert desk.fingerprint("node,date,value\n") == desk.fingerprint(None) == ""


@pytest.mark.parametrize(
    ("node", "keys"),
    [("Total", (None, None)), ("007", ("North", "007")), ("North", ("North", None))],
)
def test_a_node_is_found_by_its_label(desk, node, keys):
    assert desk.matched(f"node,date,value\n{node},2025-01-01,5\n")[0][0] == keys


def test_without_a_hierarchy_any_total_can_be_named(desk):
    found = desk.matched("City,date,value\nOther,2025-01-01,5\n", allow_hierarchical_forecast=False)
    assert found[0][0] == (None, "Other")


def test_an_expired_override_may_name_a_combo_that_has_gone(desk):
    assert desk.matched("node,date,value\nBergen,2024-12-01,5\n") == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("node,date,value\nNorh,2025-01-01,5", "row 2: 'Norh'; did you mean 'North'"),
        ("node,date,value\nOther,2025-01-01,5", "(?s)no single series or total.*'Other'"),
        ("Region,City,date,value\nSüd,Oslo,2025-01-01,5", "row 2: 'Süd--Oslo'"),
        ("node,date,value\n,2025-01-01,5", "name no node"),
        ("node,date,value\nOslo,soon,5", "(?s)no date.*row 2: 'soon'"),
        ("node,date,value\nOslo,2025-01-01,lots", "(?s)text for a number.*'lots'"),
        ("node,date,value\nOslo,2025-01-01,5%", "put it under percent"),
        (
            "node,date,value\nOslo,2025-01-01,-5",
            "(?s)row 2.* = -5.*side of zero.*negative_forecast",
        ),
        ("node,date,percent\nOslo,2025-01-01,-101", "needs negative_forecast"),
        ("node,date,percent\nOslo,2025-01-01,0.1", "may be fractions"),
        ("node,date,value,percent\nOslo,2025-01-01,5,5", "only one of them"),
        ("node,date,value,percent\nOslo,2025-01-01,,", "need a value, a percent or an amount"),
        ("node,date,figure\nOslo,2025-01-01,5", "need the columns.*'figure'"),
        ("Region,Cty,date,value\nNorth,Oslo,2025-01-01,5", "rename 'Cty' to 'City'"),
        (
            "node,date,value\nNorth,2025-01-01,5\nWien,2025-01-01,1\nOslo,2025-01-01,6",
            r"all hold.*\n  row 2: 'North--\(all\)' on 2025-01-01 = 5\n  row 4: 'North--Oslo'",
        ),
    ],
)
def test_a_bad_override_is_refused_with_its_row_and_the_cause(desk, content, message):
    with pytest.raises(UserError, match=message):
        desk.matched(content)


@pytest.mark.parametrize(("text", "percent"), [("-100", -100), ("0.5%", 0.5), ("1.5", 1.5)])
def test_a_percentage_at_the_edge_of_the_rules_is_accepted(desk, text, percent):
    assert desk.matched(f"node,date,percent\nOslo,2025-01-01,{text}")[0][3] == percent


def test_a_column_that_is_not_used_is_reported(desk, caplog):
    desk.matched(CLEAN)
    assert not caplog.text
    content = ",Region,date,until,value,spare\n0,Süd,2025-01-01,2025-03-01,5,\n"
    assert len(desk.matched(content)) == 1
    assert caplog.text.count("are not used: 'until'") == 1


def test_values_in_two_currencies_get_a_warning(desk, caplog):
    desk.matched("Region,date,value\nSüd,2025-01-01,€5\nNorth,2025-01-01,$5\n")
    assert "different currencies, such as '€5', '$5'" in caplog.text
