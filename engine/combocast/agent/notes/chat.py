"""A chat that ends on a conclusion, of which the engine keeps the parts that are sound."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from math import inf
from time import monotonic
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, field_validator

from combocast.agent.notes.claims import Claim, rounded
from combocast.agent.search import ToolError
from combocast.agent.tools import ToolResult, compact, parse_call
from combocast.core.calendar import Calendar
from combocast.core.notes import Note, Proposal, Reading
from combocast.core.outcome import Step
from combocast.llm.chat import Chat, Endpoint, ProviderError, ToolCall, ToolSpec, tool_spec

MOST_EVENTS = 100  # in one conclusion, and in what a chat is told

_MOST_ATTEMPTS = 3
_MOST_CALLS_PER_TURN = 20

# Takes a claim's rows, those accepted before it, and the known events that are withdrawn beside it.
# Gives the rows as they are kept, or raises a ToolError.
Vet = Callable[[Sequence[Proposal], Sequence[Proposal], Sequence[Proposal]], list[Proposal]]


class Arguments(BaseModel):
    """The docstring of each tool is what the LLM reads."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Closing(Arguments):
    remark: str = Field("", max_length=1000, description="One sentence for the planner")

    @field_validator("remark")
    @classmethod
    def _is_one_plain_line(cls, text: str) -> str:
        return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


class Conclusion(Closing):
    events: Sequence[Claim] = ()
    withdraw: list[str] = Field([], description="Ids of known events that a new note corrects")


@dataclass(frozen=True)
class Context:
    """What all of a job's chats share."""

    endpoint: Endpoint
    measure: str
    description: str
    key_names: Sequence[str]
    calendar: Calendar
    end: int
    vet: Vet | None  # which a worker cannot
    negative_forecast: bool | None = None
    seconds: float = 0  # after which a chat gets no more turns; 0 is no limit
    revises: bool = False  # whether a review may write other figures
    trusts_notes: bool = False  # to change a forecast with nobody's approval
    version: int = 0

    @property
    def sends_values(self) -> bool:
        return self.endpoint.llm.send_values

    @property
    def about(self) -> ToolResult:
        """The same in every chat, so it comes first, where a provider can cache it."""
        facts = {"measure": self.measure, "description": self.description}
        period = self.calendar.date_type
        edge = "last" if self.calendar.days_before else "first"
        dated = f", dated by its {edge}_day" * (period == "week")
        return {**facts, "period": period + dated, "history_ends": self.label(self.end)}

    def label(self, period: int) -> str:
        """Months, quarters and years by their first month, and others by their date."""
        if self.calendar.frequency.months and not self.calendar.fiscal:
            return str(Calendar(self.calendar.date_type).dates(period))[:7]
        return str(self.calendar.dates(period)).replace("T", " ")[:16]

    def describe(self, event: Proposal) -> ToolResult:
        """A known event. Its size may have come from the values, so it is withheld with them."""
        sizes = {"percent": event.percent, "amount": event.amount} if self.sends_values else {}
        facts = {
            "id": event.id,
            "kind": event.kind,
            "start": self.label(event.first),
            "end": "never" if event.last is None else self.label(event.last),
            **{name: rounded(size, 4) for name, size in sizes.items() if size is not None},
            "to": None if event.to is None else self.label(event.to),
            "from": event.like,
            "reason": event.reason,
        }
        return {name: fact for name, fact in facts.items() if fact}


@dataclass(frozen=True)
class ChatResult:
    reading: Reading
    transcript: tuple[Step, ...]
    trouble: str = ""  # why nothing was concluded, so that the notes are still unread
    is_outage: bool = False

    @property
    def tokens(self) -> int:
        return sum(step.input_tokens + step.output_tokens for step in self.transcript)


class NotesChat(ABC):
    """`known` are the events that the LLM is shown. It may withdraw those that have an id."""

    prompts: Sequence[str]
    most_turns: ClassVar[int]

    def __init__(
        self, context: Context, combo: str | None, notes: Sequence[Note], known: Sequence[Proposal]
    ) -> None:
        self.context, self.notes, self.known = context, notes, known
        self._combo = combo
        self._transcript: list[Step] = []
        self._attempts: list[Reading] = []
        self._faults: list[str] = []
        # Of the conclusion that is being judged, so far.
        self.withdrawn: list[str] = []
        self.accepted: list[Proposal] = []

    @classmethod
    @abstractmethod
    def tools(cls, sends_values: bool) -> Mapping[str, type[Arguments]]: ...

    @classmethod
    def tool_specs(cls, sends_values: bool) -> list[ToolSpec]:
        return _specs(cls.tools(sends_values))

    @property
    def offered(self) -> Mapping[str, type[Arguments]]:
        return self.tools(self.context.sends_values)

    @abstractmethod
    def briefing(self) -> ToolResult: ...

    @abstractmethod
    def look_up(self, request: Any) -> ToolResult:
        """Answer any tool but `conclude`."""

    @abstractmethod
    def proposals_of(self, claim: Any, note: Note) -> list[Proposal]:
        """Raises a ToolError for a claim that the evidence does not bear out."""

    def hold(self) -> ChatResult:
        nothing = Reading(self._combo)
        try:
            self._converse()
        except ProviderError as error:
            lost = replace(nothing, is_lost=self._combo is not None)
            return ChatResult(lost, tuple(self._transcript), str(error), error.remedy is None)
        if not self._attempts:
            trouble = f"The LLM concluded nothing in {self.most_turns} turns or in its time."
            return ChatResult(nothing, tuple(self._transcript), trouble)
        reading = replace(self._attempts[-1], refused=tuple(self._faults))
        return ChatResult(reading, tuple(self._transcript))

    def _converse(self) -> None:
        instructions, context = _instructions(*self.prompts), self.context
        chat = context.endpoint.chat(instructions, _specs(self.offered))
        deadline = monotonic() + (context.seconds or inf)
        self._transcript.append(Step("system", instructions))
        message: str | None = compact(self.briefing())
        for turns_left in reversed(range(self.most_turns)):
            if message:
                chat.say(message)
                self._transcript.append(Step("user", message))
            used_tools = self._take_turn(chat)
            if self._attempts and (not self._faults or len(self._attempts) >= _MOST_ATTEMPTS):
                return
            if monotonic() > deadline:
                return
            message = None if used_tools and turns_left > 1 else "Call conclude now."

    def _take_turn(self, chat: Chat) -> bool:
        reply = chat.reply()
        tokens = reply.input_tokens, reply.output_tokens
        self._transcript.append(Step("assistant", reply.text, None, *tokens))
        is_split = sum(call.name == "conclude" for call in reply.calls) > 1
        results: dict[ToolCall, ToolResult] = {}
        # A conclusion ends the chat, so it comes last, and must leave no failure unseen.
        for call in sorted(reply.calls, key=lambda call: call.name == "conclude"):
            try:
                if len(results) >= _MOST_CALLS_PER_TURN or (is_split and call.name == "conclude"):
                    raise ToolError("Too many calls. Put all your findings in one conclude.")
                if call.name == "conclude" and any("error" in told for told in results.values()):
                    raise ToolError("Another call failed. Mend it, then call conclude again.")
                results[call] = self._carry_out(call.name, call.arguments)
            except ToolError as error:
                results[call] = {"error": str(error)}
        for call in reply.calls:
            chat.answer(call, answer := compact(results[call]))
            self._transcript += [
                Step("call", call.arguments, call.name),
                Step("tool", answer, call.name),
            ]
        return bool(reply.calls)

    def _carry_out(self, name: str, arguments: str) -> ToolResult:
        request = parse_call(self.offered, name, arguments)
        if not isinstance(request, Closing):
            return self.look_up(request)
        self._faults = []
        self._attempts.append(self.judge(request))
        if not self._faults:
            return {"accepted": True}
        advice = "Call conclude again with all that should stand. Mend these or leave them out."
        return {"refused": self._faults, "advice": advice}

    def judge(self, conclusion: Any) -> Reading:
        assert self.context.vet
        self.withdrawn, self.accepted = [], []
        for name in conclusion.withdraw:
            with self.checking(f"withdraw {name[:20]}"):
                if not self.notes or not any(name and one.id == name for one in self.known):
                    raise ToolError("It takes a new note, and the id of a known event.")
                self.withdrawn.append(name)
        gone = [event for event in self.known if event.id in self.withdrawn]
        for claim in sorted(conclusion.events, key=_place_of):
            with self.checking(f"{claim.kind} {claim.reason!r}"):
                if claim.note is None:
                    raise ToolError("Give the number of its note.")
                made = self.proposals_of(claim, self.note(claim.note))
                self.accepted += self.context.vet(made, self.accepted, gone)
        read = tuple(note.id for note in self.notes)
        found = tuple(self.accepted), tuple(self.withdrawn)
        return Reading(self._combo, read, (), *found, conclusion.remark)

    @contextmanager
    def checking(self, subject: str) -> Iterator[None]:
        """A fault spoils only its own part of a conclusion."""
        try:
            yield
        except ToolError as error:
            self._faults.append(f"{subject}: {error}")

    def note(self, number: int) -> Note:
        if not 1 <= number <= len(self.notes):
            raise ToolError(f"There is no note {number}.")
        return self.notes[number - 1]

    def numbered_notes(self) -> list[ToolResult]:
        return [
            {"note": number, **self.describe(note)} for number, note in enumerate(self.notes, 1)
        ]

    def describe(self, note: Note) -> ToolResult:
        keys = zip(self.context.key_names, note.keys, strict=True)
        facts = {
            "written": note.written and str(note.written),
            "file": note.file,
            "filed_under": {name: label for name, label in keys if label},
            "text": note.text,
        }
        return {name: fact for name, fact in facts.items() if fact}


def _place_of(claim: Claim) -> tuple[bool, str]:
    """An event may name a series that another brings in, or start from the level that one sets."""
    return claim.kind not in ("renamed", "launch"), claim.start


def _specs(tools: Mapping[str, type[Arguments]]) -> list[ToolSpec]:
    return [_spec(name, tool) for name, tool in tools.items()]


@cache
def _spec(name: str, tool: type[Arguments]) -> ToolSpec:
    return tool_spec(name, tool.__doc__ or "", tool)


@cache
def _instructions(*names: str) -> str:
    folder = files("combocast.agent.notes").joinpath("prompts")
    return "\n".join(folder.joinpath(f"{name}.md").read_text("utf-8") for name in names)
