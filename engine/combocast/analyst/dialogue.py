"""The chats of one question, with their transcript and their cost."""

from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.resources import files
from string import Template
from typing import TypeVar

from pydantic import ValidationError

from combocast.analyst.steps import Plan, Program
from combocast.core.errors import CombocastError
from combocast.llm.chat import Endpoint, Reply, ToolCall, ToolSpec, tool_spec

Filled = TypeVar("Filled", Plan, Program)


class UnusableReplyError(CombocastError):
    """The LLM was corrected as often as allowed."""


def prompt(name: str, **values: object) -> str:
    text = files("combocast.analyst").joinpath("prompts", f"{name}.md").read_text("utf-8")
    return Template(text).substitute(values).strip()


@dataclass(frozen=True)
class Message:
    chat: str
    role: str
    content: str


@dataclass
class Chats:
    """What all the chats of one question share."""

    endpoint: Endpoint
    repairs: int  # how often a faulty reply is sent back
    transcript: list[Message] = field(default_factory=list)
    input_tokens: int = 0
    output_tokens: int = 0


class Dialogue:
    """A fresh chat. What is said next answers the calls of the last reply, if it had any."""

    def __init__(self, chats: Chats, name: str, system: str, *tools: ToolSpec) -> None:
        self._chats, self._name = chats, name
        self._chat = chats.endpoint.chat(system, tools)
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
        self._chats.input_tokens += reply.input_tokens
        self._chats.output_tokens += reply.output_tokens
        self._note("assistant", "\n".join([reply.text, *(call.arguments for call in reply.calls)]))
        return reply

    def _note(self, role: str, content: str) -> None:
        self._chats.transcript.append(Message(self._name, role, content.strip()))


def tool_for(form: type[Plan] | type[Program]) -> ToolSpec:
    return tool_spec(form.tool, "Hand in the work.", form)


def request_form(
    chats: Chats,
    name: str,
    system: str,
    request: str,
    form: type[Filled],
    objection: Callable[[Filled], str],
) -> Filled:
    """Have the LLM fill in a form through one tool, and correct it a bounded number of times."""
    dialogue = Dialogue(chats, name, system, tool_for(form))
    for _ in range(chats.repairs + 1):
        reply = dialogue.exchange(request)
        try:
            filled = form.model_validate_json(_arguments(reply))
        except ValidationError as error:
            fault = _explain(error, reply)
        else:
            if not (fault := objection(filled)):
                return filled
        request = f"{fault}\n\nCorrect this, and call {form.tool} again."
    raise UnusableReplyError(fault)


def _arguments(reply: Reply) -> str:
    """A server that has no tool calling leaves the JSON in the text."""
    text = reply.text if reply.is_whole else ""
    return reply.calls[0].arguments if reply.calls else text[text.find("{") : text.rfind("}") + 1]


def _explain(error: ValidationError, reply: Reply) -> str:
    if not reply.is_whole:
        return reply.text
    if not reply.calls and error.errors()[0]["type"] == "json_invalid":
        return f"The reply called no tool. It said: {reply.text[:300]!r}"
    return invalid_arguments(error)


def invalid_arguments(error: ValidationError) -> str:
    faults = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors()[:10])
    return "The arguments are not valid:\n" + "\n".join(faults)
