"""Replies that are kept without the data's values, and a script that revises at random."""

import json
import re
from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path

import numpy as np

from benchmarks.relay import Json, Recording, Request

REPLIES = Path(__file__).with_name("replies.jsonl")
_DECIMAL = re.compile(r"-?\d+\.\d+(?:e-?\d+)?")
_PROSE = ("remark", "rationale")


class Digests(Recording):
    """A chat is known by a digest of all that it was first told, so a changed one is asked again.

    A forecast is kept in units of the history's mean size, and prose without its digits.
    """

    def subject_of(self, messages: Sequence[Json], tools: Sequence[Json]) -> str:
        told = json.dumps([[message["content"] for message in messages[:2]], tools])
        rough = _DECIMAL.sub(lambda number: f"{round(float(number[0]), 9) + 0.0:.2g}", told)
        return sha256(rough.encode()).hexdigest()[:12]

    def add(self, request: Request, reply: Json) -> None:
        super().add(request, _mapped(reply, lambda x: float(f"{x / _unit(request):.6g}")))

    def reply_to(self, request: Request) -> Json | None:
        reply = super().reply_to(request)
        return reply and _mapped(reply, lambda x: float(f"{x * _unit(request):.5g}"))


def _mapped(reply: Json, convert: Callable[[float], float]) -> Json:
    def kept(name: str, value: object) -> object:
        if name == "forecast" and isinstance(value, list):
            return [convert(x) if isinstance(x, int | float) else x for x in value]
        is_prose = name in (*_PROSE, "text") and isinstance(value, str)
        return re.sub(r"\d", "0", str(value)) if is_prose else value

    calls = [
        call | {"arguments": {name: kept(name, x) for name, x in call["arguments"].items()}}
        for call in reply.get("tool_calls", [])
    ]
    return (
        {"text": kept("text", reply["text"])} | {"tool_calls": calls}
        if "text" in reply
        else {"tool_calls": calls}
    )


def _unit(request: Request) -> float:
    sizes = np.abs(figures(request.briefing.get("history", [])))
    return float(sizes.mean()) if sizes.any() else 1.0


def figures(lines: Sequence[str]) -> np.ndarray:
    texts = (text for line in lines for text in line.rpartition(": ")[2].split())
    return np.array([float(text) for text in texts if text != "-"])


def at_random(request: Request) -> Json:
    """Every forecast gets another level, by about 30%, and the script is sure of it."""
    random = np.random.default_rng([int(request.id, 16)])
    forecast = figures(request.briefing["forecast"]) * random.lognormal(0, 0.3)
    arguments = {"forecast": forecast.tolist(), "confidence": "high", "remark": "At random."}
    return {"tool_calls": [{"name": "conclude", "arguments": arguments}]}
