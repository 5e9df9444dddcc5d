"""The chats of one question, with their transcript and their cost."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.resources import files
from string import Template
from typing import Generic, TypeVar

from pydantic import BaseModel, ValidationError

from combocast.analyst.record import Message
from combocast.core.errors import CombocastError
from combocast.llm.chat import Endpoint, Reply, ToolCall, ToolSpec, tool_spec

Form = TypeVar("Form", bound=BaseModel)


class UnusableReplyError(CombocastError):
    """The LLM was corrected as often as allowed."""


def prompt(name: str, **values: object) -> str:
    text = files("combocast.analyst").joinpath("prompts", f"{name}.md").read_text("utf-8")
    return Template(text).substitute(values).strip()


@dataclass
class Ledger:
    endpoint: Endpoint
    transcript: list[Message] = field(default_factory=list)
    input_tokens: int = 0
    output_tokens: int = 0


class Dialogue:
    """A fresh chat. What is said next answers the calls of the last reply, if it had any."""

    def __init__(self, ledger: Ledger, name: str, system: str, *tools: ToolSpec) -> None:
        self._ledger, self._name = ledger, name
        self._chat = ledger.endpoint.chat(system, tools)
        self._calls: tuple[ToolCall, ...] = ()
        self._note("system", system)

    def exchange(self, text: str) -> Reply:
        self._note("user", text)
        for place, call in enumerate(self._calls):
            self._chat.answer(call, "Ignored: make one call at a time." if place else text)
        if not self._calls:
            self._chat.say(text)
        reply = self._chat.reply()
        self._calls = reply.calls
        self._ledger.input_tokens += reply.input_tokens
        self._ledger.output_tokens += reply.output_tokens
        self._note("assistant", "\n".join([reply.text, *(call.arguments for call in reply.calls)]))
        return reply

    def _note(self, role: str, content: str) -> None:
        self._ledger.transcript.append(Message(self._name, role, content.strip()))


class Interview(Generic[Form]):
    """A chat in which the LLM fills in one form, through one tool, a bounded number of times."""

    def __init__(
        self, ledger: Ledger, name: str, system: str, tool: str, form: type[Form], repairs: int
    ) -> None:
        self._dialogue = Dialogue(ledger, name, system, tool_spec(tool, "Hand in the work.", form))
        self._tool, self._form, self._tries = tool, form, repairs + 1

    def until_accepted(self, request: str, objection: Callable[[Form], str]) -> Form:
        for _ in range(self._tries):
            reply = self._dialogue.exchange(request)
            try:
                form = self._form.model_validate_json(_arguments(reply))
            except ValidationError as error:
                fault = _explain(error, reply)
            else:
                if not (fault := objection(form)):
                    return form
            request = f"{fault}\n\nCorrect this, and call {self._tool} again."
        raise UnusableReplyError(fault)


def _arguments(reply: Reply) -> str:
    """A server that has no tool calling leaves the JSON in the text."""
    text = reply.text
    return reply.calls[0].arguments if reply.calls else text[text.find("{") : text.rfind("}") + 1]


def _explain(error: ValidationError, reply: Reply) -> str:
    if not reply.calls and error.errors()[0]["type"] == "json_invalid":
        return f"The reply called no tool. It said: {reply.text[:300]!r}"
    faults = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors()[:10])
    return "The arguments are not valid:\n" + "\n".join(faults)
