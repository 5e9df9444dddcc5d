"""A small panel whose chats differ in their length and their ending, the global model's too."""

import json

from support.projects import long_table, seasonal
from support.scripted_llm import call, fail, say

ODD_CYCLE = long_table({f"s{n}": seasonal(72, n, noise=3, period=15) for n in range(8)})
VARIED_LLM = {"api": "responses", "send_values": False, "max_retries": 0}
VARIED_SETTINGS = {
    "models_to_run": ["theta", "global_lightgbm"],
    "back_test_scenarios": 1,
    "weighted_mape_goal": 0,
    "max_steps": 3,
    "llm_revisions": False,
}
ODD_CYCLE_TREES = "global_lightgbm(seasonal_periods=[15])"


def _fit(model):
    return call("fit_candidate", candidates=[{"model": model, "seasonal_periods": [15]}])


_CHATS = {
    None: [_fit("global_lightgbm"), say("Hmm."), call("commit", names=[ODD_CYCLE_TREES])],
    "s0": [_fit("theta"), call("commit", names=["theta(seasonal_periods=[15])"])],
    "s1": [_fit("theta"), fail(503)],
    "s2": [say("Hmm.")] * 3,
}


def varied(request):
    combo = json.loads(request.opening)["data"].get("series", {}).get("id")
    usual = [call("commit", names=["default_blend"]).after(0.1)]
    return _CHATS.get(combo, usual)[request.turn]
