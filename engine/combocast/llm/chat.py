"""An endpoint, and the separate chats that are held with it."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from combocast.core.errors import UserError
from combocast.llm.access import Access, resolve
from combocast.llm.protocol import Message, ProviderError, Reply, Request, ToolCall, ToolSpec
from combocast.llm.schemas import tool_spec
from combocast.llm.settings import Llm

__all__ = [
    "Chat",
    "Endpoint",
    "ProviderError",
    "Reply",
    "ToolCall",
    "ToolSpec",
    "connect",
    "tool_spec",
]

CHECK_PROMPT = (
    "This is a connection check. If you have tools, call one of them once, with any arguments. "
    "Then reply with the word OK."
)

# Gives the reply, and the message that stands for it in the history.
Complete = Callable[[Request], tuple[Reply, Message]]


@dataclass(frozen=True)
class Endpoint:
    """An LLM's settings with its key. It holds no connection, so it can be sent to workers."""

    llm: Llm
    access: Access

    def check(self, tools: Sequence[ToolSpec] = ()) -> None:
        """Stop for what a user must mend; only warn of what may pass.

        Give it the `tools` that the chats will offer, since a provider may refuse just those.
        It may also refuse its own call in the history, so a call is answered for a second turn.
        """
        chat = self.chat("", tools)
        chat.say(CHECK_PROMPT)
        try:
            if calls := chat.reply().calls:
                for call in calls:
                    chat.answer(call, "Done.")
                chat.reply()
        except ProviderError as error:
            if error.remedy:
                raise UserError(f"{error}\n{error.remedy}") from None
            logging.getLogger("combocast").warning("%s Going on, as this may pass.", error)

    def chat(self, system: str, tools: Sequence[ToolSpec] = ()) -> "Chat":
        return Chat(self.complete, system, tools)

    def complete(self, request: Request) -> tuple[Reply, Message]:
        from combocast.llm.transport import complete  # importing the SDK takes a second

        return complete(self.llm, self.access, request)

    def shared_among(self, workers: int) -> "Endpoint":
        """Each process counts its own open requests, so each gets a part of the job's limit."""
        return self._with(max_concurrency=max(self.llm.max_concurrency // workers, 1))

    def kept_on_driver(self) -> "Endpoint":
        return self._with(chats_on="driver")

    @property
    def is_on_driver(self) -> bool:
        return self.llm.chats_on == "driver"

    def _with(self, **settings: object) -> "Endpoint":
        return replace(self, llm=self.llm.model_copy(update=settings))


def connect(llm: Llm) -> Endpoint:
    """Find the address and the key in this process's environment. Sends the LLM nothing."""
    return Endpoint(llm, resolve(llm))


class Chat:
    """One conversation. Answer each of a reply's calls before saying or asking anything else."""

    def __init__(self, complete: Complete, system: str, tools: Sequence[ToolSpec]) -> None:
        self._complete = complete
        self._tools = tuple(tools)
        self._messages: list[Message] = [{"role": "system", "content": system}] if system else []

    def say(self, text: str) -> None:
        self._messages.append({"role": "user", "content": text})

    def answer(self, call: ToolCall, text: str) -> None:
        self._messages.append({"role": "tool", "tool_call_id": call.id, "content": text})

    def reply(self) -> Reply:
        reply, message = self._complete(Request(tuple(self._messages), self._tools))
        self._messages.append(message)
        return reply
