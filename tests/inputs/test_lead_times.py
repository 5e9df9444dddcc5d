import pytest

from support.hierarchies import keyed_table
from support.inputs import saved, settings_with
from support.statements import plan_for

DATA = keyed_table({("Café", "N"): [1.0] * 9, ("Cafe", "N"): [2.0] * 9})


@pytest.mark.parametrize("typed", [" CAFÉ ", "Cafe\u0301", "\uff23afé", "'Café"])
def test_a_row_serves_its_combo_however_the_key_was_saved(tmp_path, typed):
    for row in (f"{typed},,2", f",{typed.rstrip()}--N,2"):
        file = saved(tmp_path, f"Region,combo,lead_time\n{row}\nCafe,,1\n")
        keys = {"combo_variables": ["Region", "City"], "target_variable": "value"}
        settings = settings_with(**keys, lead_time=str(file), similar_keys="keep")
        found = plan_for(DATA, settings).lead_times.to_pandas().set_index("combo")["lead_time"]
        assert found.to_dict() == {"Café--N": 2, "Cafe--N": 1}
