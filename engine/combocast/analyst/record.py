"""Everything that went into an answer. It is stored as JSON, so new fields need defaults."""

from dataclasses import dataclass, field
from datetime import datetime

import pyarrow as pa

from combocast.analyst.plan import Program, Step


@dataclass(frozen=True)
class Attempt:
    program: Program
    error: str = ""


@dataclass(frozen=True)
class Work:
    """How one step went."""

    step: Step
    attempts: tuple[Attempt, ...] = ()
    text: str = ""  # a TEXT step's note, or what a script printed
    failure: str = ""

    @property
    def program(self) -> Program | None:
        """The code that worked."""
        return self.attempts[-1].program if self.attempts and not self.failure else None


@dataclass(frozen=True)
class Message:
    chat: str
    role: str
    content: str


@dataclass(frozen=True)
class Record:
    question: str
    agent_version: int
    asked_at: datetime
    answer: str
    work: tuple[Work, ...] = ()
    untraced: tuple[str, ...] = ()
    audience: str = ""
    context: tuple[str, ...] = ()
    rerun_of: int | None = None
    model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    transcript: tuple[Message, ...] = ()

    @property
    def warnings(self) -> list[str]:
        """Ours, so that they do not depend on the LLM's candour."""
        found = []
        if self.untraced:
            figures = "; ".join(self.untraced)
            found.append(
                f"These figures are in no step's result, so do not rely on them: {figures}"
            )
        if failed := [work.step.name for work in self.work if work.failure]:
            found.append(f"These steps gave no result: {', '.join(failed)}")
        return found


@dataclass(frozen=True)
class Result:
    """A step's work with what it produced."""

    work: Work
    rows: pa.Table | None = None
    charts: dict[str, bytes] = field(default_factory=dict)  # by file name


Results = dict[str, Result]  # by step, in the plan's order
