import os
from pathlib import Path

import pytest

os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", HF_HUB_DISABLE_TELEMETRY="1", DO_NOT_TRACK="1")


@pytest.fixture(scope="session")
def shared_data():
    folder = os.environ.get("COMBOCAST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set COMBOCAST_DATA to the folder of real data sets")
    return Path(folder)
