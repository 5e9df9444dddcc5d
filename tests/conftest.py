import os
from contextlib import ExitStack
from pathlib import Path

import hypothesis
import pytest

from support.scripted_forecaster import VARIABLES
from support.spark import AS_IF_LARGE, BROADCAST_LIMIT, require, require_spark

os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", HF_HUB_DISABLE_TELEMETRY="1", DO_NOT_TRACK="1")
os.environ.setdefault("SPARK_SUBMIT_OPTS", AS_IF_LARGE)
# No test may reach the developer's own tracking server, cluster, forecasting service or storage.
for name in ("MLFLOW_TRACKING_URI", "SPARK_REMOTE", *VARIABLES, *VARIABLES.values()):
    os.environ.pop(name, None)
for name in [one for one in os.environ if one.startswith("AZURE_STORAGE_")]:
    del os.environ[name]

# The same few examples each time. For a wider search: pytest --hypothesis-profile long
hypothesis.settings.register_profile("quick", max_examples=50, deadline=None, derandomize=True)
hypothesis.settings.register_profile("long", max_examples=2000, deadline=None, derandomize=False)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_data():
    folder = os.environ.get("COMBOCAST_DATA")
    require(folder and Path(folder).is_dir(), "set COMBOCAST_DATA to the folder of real data sets")
    return Path(folder)


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """An active session with Delta, which `engine: spark` then borrows."""
    require_spark()
    from combocast.runtime.spark_session import spark_session

    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            # Delta keeps plans for each table that it has opened, and hundreds fill the usual 1 GB.
            patch.setenv("SPARK_DRIVER_MEMORY", "4g")
            folder = str(tmp_path_factory.getbasetemp())
            session = stack.enter_context(spark_session(folder, cores=2))
        yield session


@pytest.fixture
def usual_spark(spark):
    """The same session, with small tables queried on the driver."""
    limit = spark.conf.get(BROADCAST_LIMIT)
    spark.conf.set(BROADCAST_LIMIT, "10MB")
    yield spark
    spark.conf.set(BROADCAST_LIMIT, limit)
