"""Questions in plain English."""

from collections.abc import Sequence
from pathlib import Path

from combocast.analyst import asking, rerunning
from combocast.analyst.answer import Answer
from combocast.api.info import AgentInfo
from combocast.core.errors import UserError


def ask_agent(
    agent_info: AgentInfo,
    question: str = "",
    *,
    audience: str = "",
    context: str | Path | Sequence[str | Path] = (),
    allow_python: bool | None = None,
    rerun: int | None = None,
) -> Answer:
    """Have the LLM plan, code and word an answer about the newest version, and save it as a page.

    `context` names further files or folders to query. `allow_python` overrides the setting.
    `rerun` is a saved question's number: its code runs again, with no LLM.
    The result has `answer`, `plan`, `code`, `tables`, `charts`, `tokens`, `warnings` and `page`.
    """
    settings = agent_info.settings.allowing_python(allow_python)
    if rerun is None:
        places = [context] if isinstance(context, str | Path) else context
        return asking.ask(settings, question, audience, places)
    if question or audience or context:
        raise UserError("rerun repeats a saved question: give no question, audience or context.")
    return rerunning.rerun(settings, rerun)
