"""Hand a search to a planner, and see that it ends in a choice whatever the planner does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from combocast.agent.bench import Bench
from combocast.agent.llm_planner import plan_with_llm
from combocast.agent.rule_planner import Ideas, plan_with_rules
from combocast.agent.search import Search
from combocast.agent.toolbox import Toolbox
from combocast.agent.tools import FitCandidate, Proposal
from combocast.core.candidate import Candidate
from combocast.core.outcome import Decision, PlannerKind
from combocast.llm.chat import Endpoint, ProviderError


@dataclass(frozen=True)
class Choice:
    candidates: tuple[Candidate, ...]  # none means the default blend
    decision: Decision
    trouble: str = ""  # why the search fell back, if it did


def choose(
    bench: Bench,
    ideas: Ideas,
    endpoint: Endpoint | None,
    incumbents: Sequence[Candidate] = (),
    toolbox_for: Callable[[Search], Toolbox] = Toolbox,
    why_no_llm: str = "",
) -> Choice:
    """`incumbents` are an earlier choice to start from."""
    if why := why_not_search(bench):
        return Choice((), Decision(rationale=why))
    toolbox = toolbox_for(Search(bench))
    search = toolbox.search
    _score_incumbents(toolbox, incumbents)
    if not search.rounds_left:
        return _conclude(toolbox, "rules", _why_no_rounds(search))
    if endpoint is None:
        plan_with_rules(toolbox, ideas)
        return _conclude(toolbox, "rules", trouble=why_no_llm)
    try:
        plan_with_llm(toolbox, endpoint)
    except ProviderError as error:
        plan_with_rules(toolbox, ideas)
        return _conclude(toolbox, "rules", trouble=f"The LLM failed, so the rules chose: {error}")
    if search.chosen is None:
        trouble = f"The LLM did not commit in {bench.task.max_steps} turns."
        return _conclude(toolbox, "llm", "The best of what was scored was taken.", trouble)
    return _conclude(toolbox, "llm")


def why_not_search(bench: Bench) -> str | None:
    if not bench.evidence.points or not bench.default:
        return "With nothing to backtest on, the default blend was used."
    if bench.task.effort == "fast":
        return "Effort is fast, so the default blend was used."
    return None


def _why_no_rounds(search: Search) -> str:
    if search.goal_met:
        return "The accuracy goal was met without a search."
    return "max_iter is 0, so there was no search."


def _score_incumbents(toolbox: Toolbox, incumbents: Sequence[Candidate]) -> None:
    search = toolbox.search
    offered = search.bench.forecasters()
    new = [one for one in incumbents if one.model in offered and not search.has_tried(one)]
    if new and search.rounds_left:
        toolbox.use(FitCandidate(candidates=[Proposal.of(one) for one in new[:8]]))
        search.rounds = 0


def _conclude(
    toolbox: Toolbox, planner: PlannerKind, rationale: str = "", trouble: str = ""
) -> Choice:
    search = toolbox.search
    committed = search.chosen is not None and not trouble
    decision = Decision(planner, committed, search.rationale or rationale, (*toolbox.transcript,))
    return Choice(search.leaders() if search.chosen is None else search.chosen, decision, trouble)
