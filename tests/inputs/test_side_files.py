"""The settings file and the overrides, as people save them, and what `check` prints."""

import pandas as pd
import pytest

from combocast.cli import main
from combocast.core.errors import UserError
from combocast.settings import load_settings
from combocast.statements.overrides import OVERRIDES
from support.inputs import sales, saved, settings_with
from support.statements import read

SETTINGS = """project_name: test
path: out
input_data: sales.csv
combo_variables: [Region]
target_variable: Amount
date_type: month
forecast_horizon: 2
num_cores: 1
"""


def test_check_shows_what_was_read_and_assumed(tmp_path, capsys):
    saved(tmp_path, sales().assign(Price=2))
    file = saved(tmp_path, SETTINGS + "external_regressors: [Price]", "settings.yaml")
    assert main(["check", str(file)]) == 0
    labels = {line.partition(":")[0] for line in capsys.readouterr().out.splitlines()}
    assert labels > {"Series", "Span", "Gaps", "Zeros", "Negatives", "Hierarchy", "Regressor"}


def test_a_setting_with_no_value_is_unset(tmp_path):
    file = saved(tmp_path, SETTINGS + "description:\ndiscontinued:\n", "settings.yaml")
    assert load_settings(file) == load_settings(saved(tmp_path, SETTINGS, "plain.yaml"))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("forecast_horizon: 6", "Line 9 sets forecast_horizon again"),
        ("hist_end_date: 31/01/2024", "hist_end_date: must be a date, written as 2025-01-31"),
        ("date_format: %d/%m/%Y", "quote a value that has `%`"),
    ],
)
def test_a_slip_in_the_settings_is_explained(tmp_path, line, expected):
    with pytest.raises(UserError, match=expected):
        load_settings(saved(tmp_path, SETTINGS + line, "settings.yaml"))


def override_values(source, **changes):
    return [override.value for override in read(OVERRIDES, source, settings_with(**changes))]


def test_overrides_pass_over_a_line_of_spaces(tmp_path):
    assert override_values(saved(tmp_path, "Region,date,value\n  \nNorth,2024-03-01,5\n")) == [5]


def test_an_overrides_number_is_not_read_by_the_historys_decimal_mark():
    frame = pd.DataFrame({"Region": ["North"], "date": "2024-03-01", "value": 1.125})
    assert override_values(frame, decimal_mark="comma") == [1.125]


def test_two_sheets_of_overrides_are_refused(tmp_path):
    frame = pd.DataFrame({"Region": ["North"], "date": "2024-03-01", "value": 5})
    with pd.ExcelWriter(file := tmp_path / "overrides.xlsx") as book:
        frame.to_excel(book, sheet_name="Old")
        frame.to_excel(book, sheet_name="New")
    with pytest.raises(UserError, match="Hide all but one"):
        override_values(file)
