"""A real server with a real model, which is weak enough to need the fallback."""

import sys
from pathlib import Path

import numpy as np
import pytest

import combocast
from support.projects import agent_for, long_table, seasonal, table_of
from support.servers import HOST, free_port, serving
from support.spark import require

pytestmark = pytest.mark.slow

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TRANSFORMERS = Path(sys.executable).with_name("transformers")


@pytest.fixture
def base_url(tmp_path):
    require(TRANSFORMERS.exists(), "`make test-all` runs this in .venv-torch")
    port = free_port()
    options = ["--host", HOST, "--port", port, "--device", "cpu", "--dtype", "float32"]
    with serving([TRANSFORMERS, "serve", MODEL, *options], port, tmp_path / "server.log"):
        yield f"http://{HOST}:{port}/v1"


def test_the_job_completes_and_says_what_share_the_llm_committed(tmp_path, base_url):
    llm = {
        "model": MODEL,
        "base_url": base_url,
        "api_key_env": "NO_KEY_NEEDED",
        "max_output_tokens": 24,
        "max_concurrency": 1,
        "timeout": 300,
    }
    history = long_table({"a": seasonal(seed=1), "b": seasonal(seed=2)})
    agent = agent_for(tmp_path, history, llm=llm, max_steps=2, weighted_mape_goal=0)

    summary = str(combocast.iterate_forecast(agent))

    print(summary)
    best = table_of(agent, "best_runs")
    assert (best.input_tokens > 0).all() and (best.output_tokens > 0).all()
    committed = len(best.query("planner == 'llm' and committed"))
    assert f"the LLM committed {committed} of 2 combos ({committed / 2:.0%})" in summary
    forecast = table_of(agent, "current_forecast").forecast
    assert len(forecast) == 12 and np.isfinite(forecast).all()
