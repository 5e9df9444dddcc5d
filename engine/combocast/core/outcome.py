"""Everything that a worker learned about one combo. Stored once; the tables derive from it."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

from combocast.core.arrays import Floats
from combocast.core.candidate import Candidate, Fact, Fit, Form

Status = Literal["ok", "fallback", "skipped"]
PlannerKind = Literal["llm", "rules"]
Backtest = dict[int, Floats]  # a full horizon of forecasts by origin


@dataclass(frozen=True)
class Folds:
    """Origins: those that the search may score, oldest first, and the holdout's."""

    search: tuple[int, ...] = ()
    holdout: int | None = None
    recent: tuple[int, ...] = ()  # as unseen as the holdout: forecasts issued since the search

    @property
    def origins(self) -> tuple[int, ...]:
        holdout = () if self.holdout is None else (self.holdout,)
        return (*self.search, *holdout, *self.recent)


@dataclass(frozen=True, eq=False)
class Trial:
    """A candidate's backtest."""

    candidate: Candidate
    backtest: Backtest
    form: Form | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Member(Fit):
    """A fit to all the history, with its part in the final blend."""

    weight: float
    backtest_weight: float = 0.0  # its weight before the holdout was seen


@dataclass(frozen=True)
class Step:
    """One message of a transcript."""

    role: str
    content: str
    tool: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(frozen=True)
class Decision:
    """How a search ended."""

    planner: PlannerKind = "rules"
    committed: bool = False  # by the planner itself, not by a fallback or the goal
    rationale: str = ""
    transcript: tuple[Step, ...] = ()
    regressors_kept: tuple[str, ...] = ()
    regressors_dropped: dict[str, str] = field(default_factory=dict)

    @property
    def tokens(self) -> int:
        return sum(step.input_tokens + step.output_tokens for step in self.transcript)


@dataclass(frozen=True, eq=False)
class Outcome:
    status: Status
    reason: str = ""
    decision: Decision = field(default_factory=Decision)
    members: tuple[Member, ...] = ()
    forecast: Floats | None = None
    folds: Folds = field(default_factory=Folds)
    backtest: Backtest = field(default_factory=dict)  # the blend's, weighted without the holdout
    trials: tuple[Trial, ...] = ()
    eda: tuple[Fact, ...] = ()
    seconds: float = 0.0
    components: dict[str, Floats] = field(default_factory=dict)  # each effect's part of `forecast`
    factors: Backtest = field(default_factory=dict)  # by which effects multiplied the baseline
    spreads: Backtest = field(default_factory=dict)  # the network's, of the baseline
    doubt: float = 0.0  # about the level, after a jump at the very end: a standard deviation
    guessed: Floats | None = None  # by step: the standard deviation of what events add
    # What stands of a review's revision. As it is stored, `forecast` is without it.
    review: Floats | None = None

    @property
    def reviewed(self) -> Self:
        if self.review is None or self.forecast is None:
            return self
        return replace(self, forecast=self.forecast + self.review)


@dataclass(frozen=True, eq=False, kw_only=True)
class ReconciledOutcome(Outcome):
    """A node's outcome once reconciled: `forecast` and `backtest` are the coherent blend's."""

    base_forecast: Floats | None  # its own figure
    model_forecast: Floats  # reconciled
    issued: Floats  # and with the overrides
    model_expected: Floats  # the mean, before the overrides
    expected: Floats  # and after them
    left_out: tuple[str, ...] = ()
    leaves_left_out: int = 0


@dataclass(frozen=True)
class PanelChoice:
    """The global model's recipe, and the search that chose it."""

    candidate: Candidate
    decision: Decision = field(default_factory=Decision)
