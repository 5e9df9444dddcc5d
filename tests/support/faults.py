"""One small job with an LLM, for every fault to disturb."""

import json

from support.jobs import assert_same_rows, stored
from support.projects import agent_for, long_table, seasonal
from support.scripted_llm import call

COMBOS = list("abcd")
HISTORY = long_table(
    {name: seasonal(40, seed, 100 + seed * 1000) for seed, name in enumerate(COMBOS)}
)
SETTINGS = {"models_to_run": ["snaive", "drift"], "weighted_mape_goal": 0, "llm_revisions": False}


def thoughtful(request):
    if request.turn == 0:
        return call("fit_candidate", candidates=[{"model": "snaive", "seasonal_periods": [6]}])
    return call("commit", names=["default_blend"])


def combo_of(request):
    return json.loads(request.opening)["data"]["series"]["id"]


def agent_with(folder, server, chats=1, **settings):
    llm = server.settings(max_concurrency=chats, max_retries=0)
    return agent_for(folder, HISTORY, **{"llm": llm} | SETTINGS | settings)


def assert_only_these_fell_back(found, expected, hit):
    """Intervals are left out, since they are pooled over every combo's errors."""
    best = stored(found / "best_runs")
    assert sorted(best.combo) == COMBOS
    assert sorted(best.combo[best.status != "ok"]) == hit
    assert set(best.status) == {"ok", "fallback"}
    assert stored(found / "current_forecast").forecast.notna().sum() == 6 * len(COMBOS)
    for name in ("current_forecast", "best_runs", "backtests", "model_summaries", "transcripts"):
        tables = [stored(project / name) for project in (found, expected)]
        spared = [one[~one.combo.isin(hit)].filter(regex="^(?!lo_|hi_)") for one in tables]
        assert_same_rows(*spared, name)
    return best.set_index("combo").reason
