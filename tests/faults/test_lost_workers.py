"""Models that hang or crash, and workers that are killed."""

import signal
import threading
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest

import combocast
from combocast.models import registry
from support.faults import agent_with, assert_only_these_fell_back, combo_of, thoughtful
from support.jobs import assert_same_tables, stored

pytestmark = pytest.mark.slow


def hang():
    time.sleep(3600)


def crash():
    """In this thread. A signal to the process may strike only after the fit has been returned."""
    signal.raise_signal(signal.SIGSEGV)


def register(fault=None):
    """A model that has the fault on combo b alone."""

    def fragile(y, horizon, season):
        if fault and 1000 < y.mean() < 2000:
            fault()
        return np.full(horizon, y.iloc[-1])

    combocast.register_model("fragile", fragile)


@pytest.fixture(autouse=True)
def _no_models_of_other_tests(monkeypatch):
    monkeypatch.setattr(registry, "_REGISTERED", {})


@pytest.mark.parametrize(
    ("fault", "chats", "reason"),
    [
        (hang, 1, "It ran for over 30 seconds (max_combo_seconds), so it was forecast by snaive."),
        (crash, 4, "It crashed its process (exit status -11), so it was forecast by snaive."),
    ],
)
def test_only_the_combo_that_is_hit_falls_back(tmp_path, server, fault, chats, reason):
    settings = {"models_to_run": ["snaive", "fragile"], "chats": chats}
    register()
    combocast.iterate_forecast(agent_with(tmp_path / "calm", server, **settings))
    register(fault)
    limit = 30 if fault is hang else 600
    combocast.iterate_forecast(agent_with(tmp_path, server, max_combo_seconds=limit, **settings))
    reasons = assert_only_these_fell_back(tmp_path / "test", tmp_path / "calm/test", ["b"])
    assert reasons["b"] == reason


def test_an_update_outlives_a_crash_too(tmp_path, server):
    settings = {"models_to_run": ["fragile"], "max_iter": 0}
    register()
    combocast.iterate_forecast(agent_with(tmp_path, server, hist_end_date="2024-11-01", **settings))
    register(crash)
    combocast.update_forecast(agent_with(tmp_path, server, **settings))
    actions = stored(tmp_path / "test/update_checks").set_index("combo").action
    assert actions.to_dict() == {"a": "refitted", "b": "failed", "c": "refitted", "d": "refitted"}


@pytest.mark.parametrize("victim", ["popen_loky", "combocast.runtime.isolation"])
def test_a_killed_process_changes_nothing(tmp_path, server, undisturbed, victim):
    once, killed = threading.Lock(), []

    def kill_once(request):
        if combo_of(request) == "c" and once.acquire(blocking=False):
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    if victim in " ".join(process.cmdline()):
                        process.kill()
                        killed.append(process)
        return thoughtful(request)

    server.script = kill_once
    combocast.iterate_forecast(agent_with(tmp_path, server, chats=2, num_cores=2))
    assert killed
    assert "forecasts" in assert_same_tables(tmp_path / "test", undisturbed)
