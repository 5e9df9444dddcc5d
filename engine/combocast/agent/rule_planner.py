"""The planner that needs no LLM: try each round of ideas, then commit what clearly won."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress

from combocast.agent.search import Search, ToolError
from combocast.agent.toolbox import Toolbox
from combocast.agent.tools import Commit, FitCandidate, Proposal, SummarizeData
from combocast.core.candidate import Candidate
from combocast.models.fitting import ModelError

# Yields a round at a time, so that a later round can build on the scores of an earlier one.
Ideas = Callable[[Search], Iterator[list[Candidate]]]


def plan_with_rules(toolbox: Toolbox, ideas: Ideas) -> None:
    search = toolbox.search
    toolbox.use(SummarizeData())
    for candidates in ideas(search):
        if not search.rounds_left:
            break
        if fresh := _fresh(candidates, search):
            toolbox.use(FitCandidate(candidates=[Proposal.of(one) for one in fresh[:8]]))
    toolbox.use(Commit(names=search.leader_names(), rationale=_rationale(search)))


def _fresh(candidates: Iterable[Candidate], search: Search) -> list[Candidate]:
    """Those that are on offer, valid and untried."""
    valid = []
    for candidate in candidates:
        with suppress(ModelError, ToolError):
            search.forecaster(candidate.model)
            valid.append(search.bench.canonical(candidate))
    return [candidate for candidate in dict.fromkeys(valid) if not search.has_tried(candidate)]


def _rationale(search: Search) -> str:
    if leaders := search.leaders():
        gain = 1 - search.relative_loss({leaders[0]: 1.0})
        return f"{leaders[0].name} had {gain:.0%} less backtest error than the default blend."[
            :2000
        ]
    if search.rounds:
        return "Nothing that was tried clearly beat the default blend."
    return "The data showed nothing that the default blend would miss."
