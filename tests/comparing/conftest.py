"""A project in which every cause of a change has a known size."""

import shutil
import tarfile
from pathlib import Path

import pytest

from support.closes import SETTINGS, three_versions
from support.projects import agent_for
from support.updates import copy_of

RELEASE = Path(__file__).parents[1] / "compatibility/format_1"


@pytest.fixture
def released(tmp_path):
    """The settings of the first release's project: a search, an update and a reconciliation."""
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True)
    with tarfile.open(RELEASE / "project.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "settings.yaml"


@pytest.fixture(scope="session")
def closed(tmp_path_factory):
    return three_versions(tmp_path_factory.mktemp("closes"))


@pytest.fixture
def agent(closed, tmp_path):
    return agent_for(copy_of(closed, tmp_path), None, **SETTINGS)
