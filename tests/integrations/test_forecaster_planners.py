"""LLM backends, and tools that run behind MCP."""

import os
import pickle
import subprocess
import sys

import psutil
import pytest

import combocast
from combocast import AgenticForecaster, CombocastError, Llm, UserError
from combocast.integrations.sktime.parameters import Parameters
from combocast.llm.chat import connect
from combocast.models import registry
from support.projects import seasonal
from support.scripted_llm import ScriptedLlm, call, calls, fail

pytestmark = pytest.mark.slow

KEY = "a-key-for-this-test"
VARIABLES = {
    "openai": "OPENAI_API_KEY",
    "azure": "AZURE_OPENAI_API_KEY",
    "anthropic": "ANTHROPIC_API_KEY",
    "gemini": "GEMINI_API_KEY",
}
LOGGED = "airline(box_cox=log)"


@pytest.fixture(autouse=True)
def _no_keys_or_models_of_the_developer(monkeypatch):
    monkeypatch.setattr(registry, "_REGISTERED", {})
    for variable in VARIABLES.values():
        monkeypatch.delenv(variable, raising=False)


def planned_by(server, **parameters):
    return AgenticForecaster(
        backend="openai", llm=server.llm(max_retries=0, api_key=KEY), **parameters
    )


def tries_logs(request):
    if request.turn:
        return call("commit", names=[LOGGED], rationale="Growth is multiplicative.")
    proposals = [{"model": "airline", "box_cox": "log"}, {"model": "naive", "tune": True}]
    return calls(
        ("score", "not JSON"),
        ("score", {"names": ["unscored"]}),
        ("fit_candidate", {"candidates": proposals}),
    )


def servers_left():
    """`as_dict`, since `cmdline` raises for another test's finished child."""
    commands = (one.as_dict(["cmdline"])["cmdline"] or [] for one in psutil.Process().children())
    return [command for command in commands if "mcp.remote" in " ".join(command)]


@pytest.mark.parametrize("backend", VARIABLES)
def test_each_backend_plans_with_the_named_key(backend, airline, monkeypatch):
    monkeypatch.setenv(VARIABLES[backend], KEY)
    with ScriptedLlm(tries_logs) as server:
        llm = Llm(model="scripted", base_url=server.url, api_key_env=VARIABLES[backend])
        forecaster = AgenticForecaster("Monthly passengers.", backend, llm, metric="mape")
        forecaster.fit(airline[:48], fh=6).update(airline[48:54])
    first, _ = server.requests
    assert first.headers["authorization"] == f"Bearer {KEY}"
    assert "Monthly passengers." in first.opening
    assert '"mape":' in first.opening
    assert (forecaster.selected_, forecaster.rationale_) == (LOGGED, "Growth is multiplicative.")
    assert forecaster.selected_params_[LOGGED]["recipe"] == {"box_cox": "log"}
    assert KEY.encode() not in pickle.dumps(forecaster)


def test_values_can_be_withheld(airline):
    with ScriptedLlm(lambda _: call("commit", names=["default_blend"])) as server:
        llm = server.llm(api_key=KEY, send_values=False)
        AgenticForecaster(backend="openai", llm=llm, metric="rmse").fit(airline, fh=3)
    (request,) = server.requests
    assert server.checks[0].tools == request.tools
    assert '"wmape"' in request.text
    assert not any(figure in request.text for figure in ('"std"', '"rmse"'))


def test_a_backend_alone_names_its_address_or_what_is_missing(monkeypatch):
    def llm_settings(**given):
        return Parameters.checked(AgenticForecaster(**given).get_params()).llm_settings()

    with pytest.raises(UserError, match="ANTHROPIC_API_KEY"):
        connect(llm_settings(backend="anthropic"))
    with pytest.raises(UserError, match="Name your deployment"):
        llm_settings(backend="azure")
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    assert llm_settings(backend="anthropic").base_url == "https://api.anthropic.com/v1/"
    assert llm_settings(backend="anthropic", llm="another").model == "another"
    assert connect(llm_settings(backend="anthropic")).access.key == KEY
    elsewhere = Llm(model="m", base_url="http://127.0.0.1:8000/v1")
    assert connect(llm_settings(backend="anthropic", llm=elsewhere)).access.key != KEY


def test_a_planner_that_never_commits_or_fails_costs_a_warning(airline, caplog):
    with ScriptedLlm(lambda request: "Thinking.") as server:
        assert "2 turns" in planned_by(server, max_steps=2).fit(airline[:48], fh=6).rationale_
    assert len(server.requests) == 2
    with ScriptedLlm(lambda request: fail(503)) as server:
        forecast = planned_by(server).fit_predict(airline[:48], fh=6)
    assert forecast.equals(AgenticForecaster().fit_predict(airline[:48], fh=6))
    assert "the rules chose" in caplog.text


def assert_same_over_both_transports(forecaster, y):
    here, there = (
        forecaster.clone().set_params(transport=transport).fit(y, fh=6)
        for transport in ("in-process", "mcp")
    )
    assert here.selected_ != "default_blend"
    assert there.get_fitted_params() == here.get_fitted_params()
    assert there.predict().equals(here.predict())
    assert there.predict_interval().equals(here.predict_interval())
    assert not servers_left()


def test_both_transports_agree_under_the_rules(airline):
    y = airline[:60] * 0 + seasonal(60, period=7)
    assert_same_over_both_transports(AgenticForecaster(metric="rmse", holdout=4), y)


def test_both_transports_agree_under_an_llm_that_makes_mistakes(airline):
    with ScriptedLlm(tries_logs) as server:
        assert_same_over_both_transports(planned_by(server), airline)


def test_a_server_that_dies_while_fitting_gives_a_clear_error(airline):
    client = os.getpid()

    def fatal(y, horizon, season):
        assert os.getpid() != client
        print("Out of memory", file=sys.stderr, flush=True)
        os._exit(1)

    combocast.register_model("fatal", fatal)
    forecaster = AgenticForecaster(transport="mcp", settings={"extra_models": ["fatal"]})
    with pytest.raises(CombocastError, match="server stopped during fit_candidate: Out of memory"):
        forecaster.fit(airline[:48], fh=6)
    assert not forecaster.is_fitted
    assert not servers_left()


def test_a_server_that_cannot_start_gives_a_clear_error(airline, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "no-such-encoding")
    with pytest.raises(CombocastError, match="MCP server stopped"):
        AgenticForecaster(transport="mcp").fit(airline[:48], fh=6)


def test_without_the_extras_all_else_imports_and_each_says_what_to_install():
    script = """
import sys
sys.modules.update(mcp=None, sktime=None)
from combocast import *
from combocast.cli import main
assert main(["mcp"]) == 2
from combocast import AgenticForecaster
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert 'Error: MCP needs its SDK: run pip install "combocast[mcp]"' in printed
    assert (
        'ImportError: AgenticForecaster needs sktime: run pip install "combocast[sktime]"'
        in printed
    )
