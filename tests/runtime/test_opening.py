import os
import subprocess
import sys

import pytest

from combocast.core.errors import UserError
from combocast.runtime import open_runtime
from combocast.settings import validate_settings
from support.spark import require_spark

OPEN_SPARK = """
import sys
from combocast.runtime.spark_session import spark_session
with spark_session('/A\\xf1o', delta_jars=sys.argv[1] or None):
    pass
"""


def settings_in(folder, **more):
    usual = {"combo_variables": ["id"], "target_variable": "y", "date_type": "month"}
    return validate_settings(
        {"project_name": "p", "path": str(folder), "forecast_horizon": 1, **usual, **more}
    )


def error_of_opening_spark(jars="", **environment):
    command = [sys.executable, "-c", OPEN_SPARK, str(jars)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    return done.stderr.rpartition("combocast.core.errors.UserError: ")[2]


def test_the_default_engine_is_local_with_the_cores_asked_for(tmp_path):
    with open_runtime(settings_in(tmp_path, num_cores=3)) as runtime:
        assert (type(runtime).__name__, runtime.workers) == ("LocalRuntime", 3)


@pytest.mark.parametrize("name", ["a [1]", "a|b", "a%20b"])
def test_a_folder_name_that_delta_cannot_use_is_refused(tmp_path, name):
    with pytest.raises(UserError, match="Delta needs a folder without"):
        settings_in(tmp_path / name)


def test_without_pyspark_the_error_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark", None)
    with (
        pytest.raises(UserError, match="`spark` extra"),
        open_runtime(settings_in(tmp_path, engine="spark")),
    ):
        pass


def test_without_java_the_error_names_java_and_the_local_engine(tmp_path):
    pytest.importorskip("pyspark")
    error = error_of_opening_spark(JAVA_HOME=str(tmp_path))
    assert error.startswith("Spark could not start Java")
    assert "engine: local" in error


@pytest.mark.spark
def test_a_folder_without_jars_is_refused(tmp_path):
    require_spark()
    error = error_of_opening_spark(tmp_path, LC_ALL="C.UTF-8")
    assert error.startswith(f"delta_jars names {tmp_path}")


@pytest.mark.spark
@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere Java's file names ignore the locale")
def test_a_folder_that_java_cannot_spell_is_refused():
    require_spark()
    assert "Set LC_ALL=C.UTF-8" in error_of_opening_spark(LC_ALL="C")
