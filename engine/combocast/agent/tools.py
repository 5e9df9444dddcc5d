"""The six tools, defined once: each class is a tool's name, description, arguments and work."""

from abc import abstractmethod
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field

from combocast.agent.search import Search
from combocast.core.candidate import Candidate, Recipe

Result = dict[str, Any]


class Tool(BaseModel):
    """The docstring of each tool is what the LLM reads."""

    model_config = ConfigDict(frozen=True, extra="forbid")
    name: ClassVar[str]

    @abstractmethod
    def use(self, search: Search) -> Result: ...


class SummarizeData(Tool):
    """Facts about the series."""

    name = "summarize_data"

    def use(self, search: Search) -> Result:
        return search.bench.summary()


class ListForecasters(Tool):
    """The models on offer."""

    name = "list_forecasters"
    family: str | None = None

    def use(self, search: Search) -> Result:
        return {
            model: facts["about"]
            for model, facts in search.bench.forecasters().items()
            if self.family in (None, facts["family"])
        }


class InspectForecaster(Tool):
    """A model's family, cost and recipe options."""

    name = "inspect_forecaster"
    model: str

    def use(self, search: Search) -> Result:
        return search.forecaster(self.model)


class Proposal(Recipe):
    model: str

    @classmethod
    def of(cls, candidate: Candidate) -> "Proposal":
        return cls(model=candidate.model, **candidate.recipe.model_dump(exclude_defaults=True))

    @property
    def candidate(self) -> Candidate:
        return Candidate(self.model, Recipe(**self.model_dump(exclude={"model"})))


class FitCandidate(Tool):
    """Backtest several candidates and get their scores. One call uses one round."""

    name = "fit_candidate"
    candidates: list[Proposal] = Field(min_length=1, max_length=8)

    def use(self, search: Search) -> Result:
        return search.try_round([proposal.candidate for proposal in self.candidates])


class ScoreBlend(Tool):
    """Score the forecast that committing these fitted candidates would give."""

    name = "score"
    names: list[str] = Field(min_length=1, max_length=8)

    def use(self, search: Search) -> Result:
        return search.preview(self.names)


class Commit(Tool):
    """End the search with the names of fitted candidates, or default_blend. The engine weighs."""

    name = "commit"
    names: list[str] = Field(min_length=1, max_length=8)
    rationale: str = Field("", max_length=2000, description="Why, in a sentence or two")

    def use(self, search: Search) -> Result:
        return search.commit(self.names, self.rationale)


TOOLS: dict[str, type[Tool]] = {
    tool.name: tool
    for tool in (
        SummarizeData,
        ListForecasters,
        InspectForecaster,
        FitCandidate,
        ScoreBlend,
        Commit,
    )
}
