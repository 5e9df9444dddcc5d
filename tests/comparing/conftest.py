import shutil
import tarfile
from pathlib import Path

import pytest

RELEASE = Path(__file__).parents[1] / "compatibility/format_1"


@pytest.fixture
def released(tmp_path):
    """The settings of the first release's project: a search, an update and a reconciliation."""
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True)
    with tarfile.open(RELEASE / "project.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "settings.yaml"
