import pytest

from combocast.inputs.lead_times import LeadTime, LeadTimes


@pytest.mark.parametrize("typed", [" CAFÉ ", "Cafe\u0301", "\uff23afé", "'Café"])
def test_a_row_serves_its_combo_however_the_key_was_saved(typed):
    for node in ((typed, None), f"{typed.rstrip()}--N"):
        own, other = LeadTime(node, 2, 0.9, row=2), LeadTime(("Cafe", None), 3, 0.9, row=3)
        assert LeadTimes([own, other]).matching(("Café", "N")) == [own]
