"""A real server with a real model, which is weak enough to need the fallback."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import combocast
from support.projects import agent_for, long_table, seasonal, table_of
from support.spark import require

pytestmark = pytest.mark.slow

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TRANSFORMERS = Path(sys.executable).with_name("transformers")


@pytest.fixture
def base_url(tmp_path):
    require(TRANSFORMERS.exists(), "`make test-all` runs this in .venv-torch")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        host, port = spare.getsockname()
    options = ["--host", host, "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    log = tmp_path / "server.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            [TRANSFORMERS, "serve", MODEL, *options], stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + 600  # the first start downloads the model
        while not is_listening(host, port):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(1)
        yield f"http://{host}:{port}/v1"
    finally:
        server.kill()
        server.wait()


def is_listening(*address):
    with socket.socket() as client:
        return client.connect_ex(address) == 0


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
