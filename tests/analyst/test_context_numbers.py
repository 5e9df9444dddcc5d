import pytest

from combocast.analyst.context import open_context
from combocast.core.errors import UserError


def budget_in(tmp_path, text):
    (file := tmp_path / "targets.csv").write_text(text)
    return open_context([file], [], tmp_path)["targets"].rows.to_table()["Budget"].to_pylist()


def test_a_point_that_may_mark_thousands_is_refused(tmp_path):
    with pytest.raises(UserError, match=r"1\.200 under Budget may have thousands"):
        budget_in(tmp_path, "Region;Budget\nNorth;1.200\nSouth;950\nWest;\n")


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("Region;Budget\nNorth;1.200\nSouth;0.125\n", [1.2, 0.125]),
        ("Region;Budget\nNorth;1200\nSouth;950\n", [1200, 950]),
        ("Region,Budget\nNorth,1.200\nSouth,950\n", [1.2, 950]),
    ],
)
def test_a_point_that_is_clear_marks_decimals(tmp_path, text, values):
    assert budget_in(tmp_path, text) == values
