"""Spark 3.5.5 with Delta 3.2.1, as on Synapse and Fabric 1.3."""

import pytest

from combocast.cli import main
from support.jobs import assert_same_tables, settings_file
from support.projects import long_table, seasonal
from support.spark import REPOSITORY, require, spark_submit

pytestmark = [pytest.mark.spark, pytest.mark.slow]

OLDER = REPOSITORY / ".venv-spark3/bin"


def test_a_search_and_an_update_give_the_local_engines_tables(tmp_path):
    require(OLDER.exists(), "`make test-all` installs Spark 3.5")
    assert list(OLDER.parent.glob("lib/*/site-packages/pyspark-3.5.*"))
    history = long_table({f"s{seed}": seasonal(seed=seed) for seed in range(5)})
    quick = {"effort": "fast", "num_cores": 1, "mlflow": {"enabled": False}}
    for job, end in [("iterate", "2024-11-01"), ("update", "2024-12-01")]:
        file = settings_file(tmp_path, history[history.Date <= end], **quick)
        assert main([job, str(file), "--set", "path=local"]) == 0
        submitted = spark_submit(job, file, "--set", "path=spark", environment=OLDER)
        assert submitted.returncode == 0, submitted.stdout
    assert "forecast_accuracy" in assert_same_tables(
        tmp_path / "spark/test", tmp_path / "local/test"
    )
