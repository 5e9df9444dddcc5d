from combocast.cli import main
from support.jobs import settings_file
from support.projects import long_table, seasonal


def test_check_and_a_failed_query_say_what_a_key_is_called(tmp_path, capsys):
    data = long_table({"a": seasonal(24)}).rename(columns={"id": "Part"})
    quick = {"effort": "fast", "max_combo_seconds": 0, "num_cores": 1, "mlflow": {"enabled": False}}
    file = str(settings_file(tmp_path, data, combo_variables=["Part"], **quick))
    assert main(["check", file]) == 0
    assert "Part is called key_Part" in capsys.readouterr().out
    assert main(["iterate", file]) == 0
    assert main(["sql", file, "SELECT Part FROM forecasts"]) != 0
    assert "Part is called key_Part" in capsys.readouterr().err
