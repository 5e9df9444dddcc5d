"""A search whose chat is held elsewhere, by a process that can reach the LLM.

The search runs from its start on the replies so far, and pauses when it needs another. What it
has fitted goes with it, so each round repeats only the arithmetic.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from combocast.core.errors import DeferredError
from combocast.evaluation.backtest import Workings
from combocast.llm.chat import Chat, Endpoint
from combocast.llm.protocol import Message, ProviderError, Reply, Request, ToolSpec


@dataclass(frozen=True)
class Turn:
    """What came of one request: a reply and its message in the history, or else a failure."""

    reply: Reply | None = None
    message: Message = field(default_factory=dict)
    failure: str = ""


@dataclass(frozen=True)
class Checkpoint:
    """A search between two rounds. An empty one starts it."""

    turns: tuple[Turn, ...] = ()
    workings: Workings = field(default_factory=Workings)
    request: Request | None = None  # which awaits its reply
    seconds: float = 0.0

    def answered(self, endpoint: Endpoint) -> "Checkpoint":
        assert self.request
        try:
            turn = Turn(*endpoint.complete(self.request))
        except ProviderError as error:
            turn = Turn(failure=str(error))
        return replace(self, turns=(*self.turns, turn), request=None)


class PausedError(DeferredError):
    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__()
        self.checkpoint = checkpoint


@dataclass(frozen=True)
class Replay:
    """Stands in for an endpoint. It has no address and no key."""

    checkpoint: Checkpoint = Checkpoint()
    workings: Callable[[], Workings] = Workings

    def chat(self, system: str, tools: Sequence[ToolSpec]) -> Chat:
        turns = iter(self.checkpoint.turns)

        def complete(request: Request) -> tuple[Reply, Message]:
            turn = next(turns, None)
            if turn is None:
                paused = replace(self.checkpoint, workings=self.workings(), request=request)
                raise PausedError(paused)
            if turn.reply is None:
                raise ProviderError(turn.failure)
            return turn.reply, turn.message

        return Chat(complete, system, tools)
