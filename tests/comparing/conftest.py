"""A project in which every cause of a change has a known size."""

import pytest

from support.closes import SETTINGS, three_versions
from support.projects import agent_for
from support.releases import unpacked
from support.updates import copy_of


@pytest.fixture
def released(tmp_path):
    """The settings of the first release's project: a search, an update and a reconciliation."""
    return unpacked("ddb05a5", tmp_path) / "settings.yaml"


@pytest.fixture(scope="session")
def closed(tmp_path_factory):
    return three_versions(tmp_path_factory.mktemp("closes"))


@pytest.fixture
def agent(closed, tmp_path):
    return agent_for(copy_of(closed, tmp_path), None, **SETTINGS)
