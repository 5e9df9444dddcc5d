import pytest

import combocast
from support.faults import agent_with, thoughtful
from support.scripted_llm import ScriptedLlm


@pytest.fixture
def server():
    with ScriptedLlm(thoughtful) as running:
        yield running


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    """The folder of a project that met no fault."""
    folder = tmp_path_factory.mktemp("undisturbed")
    with ScriptedLlm(thoughtful) as running:
        combocast.iterate_forecast(agent_with(folder, running))
    return folder / "test"
