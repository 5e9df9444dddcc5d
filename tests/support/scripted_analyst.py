"""A script for `ScriptedLlm` that plays planner, coder and reporter.

It supplies plans, code and wording. Figures come from the results that the reporter is shown.
"""

import re
import shutil
from dataclasses import dataclass, replace

import pytest

import combocast
from support.scripted_llm import ScriptedLlm, call

needs_sandbox = pytest.mark.skipif(not shutil.which("bwrap"), reason="install bubblewrap")


@dataclass(frozen=True)
class Scripted:
    plan: dict
    attempts: tuple  # the code that is handed in on each turn; the last one repeats
    chart: dict | None


def step(name, *attempts, tables=(), chart=None, **plan):
    return Scripted({"name": name, "goal": name, "tables": tables, **plan}, attempts, chart)


def analyst(steps, wording=lambda results: "See the tables."):
    def script(request):
        if request.tools == ["submit_plan"]:
            return call("submit_plan", steps=[one.plan for one in steps])
        if request.tools == ["submit_code"]:
            (one,) = [s for s in steps if f"# Your step: {s.plan['name']}\n" in request.opening]
            code = one.attempts[min(request.turn, len(one.attempts) - 1)]
            return call("submit_code", code=code, chart=one.chart)
        return wording(results_in(request.opening))

    return script


def results_in(prompt):
    """The rows that a prompt shows, by step."""
    found = re.findall(r"## Result of (\w+)\nGoal: .*\nRows: .*\n((?:.+\n)+)", prompt)
    return {name: _rows(text) for name, text in found}


def _rows(text):
    header, *lines = [line.split(" | ") for line in text.splitlines()]
    rows = [line for line in lines if len(line) == len(header) and "Its chart" not in line[0]]
    return [dict(zip(header, map(_value, row), strict=True)) for row in rows]


def _value(text):
    return float(text) if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", text) else text


def with_settings(agent, **settings):
    return replace(agent, settings=agent.settings_for(**settings))


def ask(agent, script, question="What now?", **arguments):
    """The answer, and the requests that it took."""
    with ScriptedLlm(script) as server:
        asking = with_settings(agent, llm=server.settings(max_retries=0))
        return combocast.ask_agent(asking, question, **arguments), server.requests
