"""The smallest cases of what the properties have found."""

import numpy as np

from support.events import sheet
from support.inputs import settings_with
from support.projects import long_table
from support.statements import plan_for


def test_a_row_of_many_figures_that_is_not_yet_known_has_one_status():
    settings = settings_with(
        combo_variables=["id"], target_variable="value", hist_end_date="2024-12-01"
    )
    budget = sheet("id,known_on,2025-01,2025-02\na,2025-01-15,10,20")
    plan = plan_for(long_table({"a": np.ones(12)}), settings, budget=budget)
    assert plan.records([])["status"].to_pylist() == ["not_yet_known"]
