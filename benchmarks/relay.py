"""A language model that answers through files, in rounds, and whose replies are kept for replay.

A run writes the requests that have no reply yet into a folder, in batches. Somebody gives each
batch to a model in a fresh context, and saves its replies beside it. The next run takes them in.
"""

import json
import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, Self

from combocast.llm.chat import CHECK_PROMPT

Json = dict[str, Any]

HAS_TOKENIZER = find_spec("tiktoken") is not None
TOKEN_METHOD = "tiktoken's o200k_base" if HAS_TOKENIZER else "characters / 4"
READER = "notes"  # the subject of a chat that is about no one series
_BATCH = 80
_HEADING = """\
You are the language model that the {count} chats below were sent to. They are separate: answer
each from its own messages alone, and read no other file. Write your next reply in each to
{file}, one JSON object a line, with text, tool calls or both:
{{"id": "...", "text": "...", "tool_calls": [{{"name": "...", "arguments": {{...}}}}]}}
"""


class Key(NamedTuple):
    case: str
    subject: str
    turn: int


@dataclass(frozen=True)
class Request:
    key: Key
    panel: str  # whose series have something to say of each other
    messages: list[Json]
    tools: list[Json]

    @property
    def id(self) -> str:
        """It says nothing of the case."""
        return sha256(repr(self.key).encode()).hexdigest()[:8]

    @property
    def briefing(self) -> Json:
        return briefing_of(self.messages)

    @property
    def origin(self) -> str:
        return str(self.briefing.get("history_ends", self.key.case))


def briefing_of(messages: Sequence[Json]) -> Json:
    with suppress(ValueError):
        return dict(json.loads(next(x["content"] for x in messages if x["role"] == "user")))
    return {}


class Recording:
    """Replies, a line each. A key leaves the prompt out, so rewording one keeps its replies."""

    def __init__(self, file: Path) -> None:
        self._file = file
        lines = map(json.loads, file.read_bytes().splitlines() if file.exists() else [])
        self.replies = {Key(*(line.pop(name) for name in Key._fields)): line for line in lines}
        self.used: set[Key] = set()

    def subject_of(self, messages: Sequence[Json], tools: Sequence[Json]) -> str:
        said = briefing_of(messages)
        return f"{said['series']} at {said['history_ends']}" if "series" in said else READER

    def reply_to(self, request: Request) -> Json | None:
        self.used.add(request.key)
        return self.replies.get(request.key)

    def add(self, request: Request, reply: Json) -> None:
        self.replies[request.key] = reply

    def forget(self, cases: Collection[str], but: Collection[Key] = ()) -> None:
        self.replies = {k: x for k, x in self.replies.items() if k.case not in cases or k in but}
        self.save()

    def save(self) -> None:
        lines = (_compact(key._asdict() | self.replies[key]) for key in sorted(self.replies))
        self._file.write_text("".join(f"{line}\n" for line in lines), "utf-8")


class Mailbox:
    """A folder of batches. Only `batch-*.txt` may be shown to whoever answers."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._waiting = folder, folder / "private" / "waiting.json"

    def post(self, requests: Sequence[Request]) -> list[Path]:
        """In place of the last round's. A file is named by its chats, so no old answer fits it."""
        self._waiting.parent.mkdir(parents=True, exist_ok=True)
        for old in self._folder.glob("batch-*.txt"):
            old.unlink()
        self._waiting.write_text(_compact([vars(request) for request in requests]), "utf-8")
        files = []
        for batch in _batches(requests):
            chats = "\n\n".join(_shown(batch))
            file = self._folder / f"batch-{sha256(chats.encode()).hexdigest()[:6]}.txt"
            heading = _HEADING.format(count=len(batch), file=file.with_suffix(".jsonl").resolve())
            file.write_text(f"{heading}\n{chats}\n", "utf-8")
            files.append(file)
        return files

    def collect(self, recording: Recording) -> int:
        """Takes in all the answers, or none. Gives their number."""
        stored = json.loads(self._waiting.read_bytes()) if self._waiting.exists() else []
        requests = (Request(**request | {"key": Key(*request["key"])}) for request in stored)
        waiting, answered = {request.id: request for request in requests}, {}
        files = (batch.with_suffix(".jsonl") for batch in self._folder.glob("batch-*.txt"))
        for file in filter(Path.exists, files):
            try:
                answered |= dict(_replies(file.read_text("utf-8"), waiting))
            except ValueError as error:
                raise ValueError(f"Nothing was taken in. In {file}: {error}") from None
        for name, reply in answered.items():
            recording.add(waiting[name], reply)
        if answered:
            recording.save()
        return len(answered)


def _replies(text: str, waiting: Collection[str]) -> Iterator[tuple[str, Json]]:
    for reply in _parsed(text):
        if not _is_reply(reply):
            raise ValueError(f"{_compact(reply)[:200]} is no reply.")
        if reply["id"] not in waiting:
            raise ValueError(f"No request waits under the id {reply['id']}.")
        yield reply["id"], {part: reply[part] for part in ("text", "tool_calls") if reply.get(part)}


def _batches(requests: Sequence[Request]) -> list[list[Request]]:
    """None has two origins of a panel, since the later would give away the earlier's actuals."""
    groups = defaultdict(list)
    for request in sorted(requests, key=lambda request: request.id):
        groups[request.panel, request.origin].append(request)
    batches: list[list[Request]] = []
    for (panel, origin), group in sorted(groups.items(), key=lambda pair: -len(pair[1])):
        for part in (group[at : at + _BATCH] for at in range(0, len(group), _BATCH)):
            for batch in batches:
                is_apart = all(x.panel != panel or x.origin == origin for x in batch)
                if is_apart and len(batch) + len(part) <= _BATCH:
                    batch += part
                    break
            else:
                batches.append(part)
    return batches


def _shown(batch: Sequence[Request]) -> Iterator[str]:
    by_prompt = defaultdict(list)
    for request in batch:
        system = [_words(x) for x in request.messages if x["role"] == "system"]
        prompt = "\n".join(["[system]", *system, "[tools]", *map(_compact, request.tools)])
        by_prompt[prompt].append(request)
    for prompt, requests in by_prompt.items():
        yield f"===== The prompt of the next {len(requests)} chats\n{prompt}"
        for request in requests:
            said = (
                f"[{x['role']}]\n{_words(x)}" for x in request.messages if x["role"] != "system"
            )
            yield "\n".join([f"===== Chat {request.id}", *said])


class Relay:
    """One case's Chat Completions server, on loopback. A request with no reply is `pending`."""

    def __init__(
        self,
        case: str,
        panel: str,
        recording: Recording,
        script: Callable[[Request], Json] | None = None,
    ) -> None:
        """A `script` answers in place of the recording."""
        self._case, self._panel, self._recording = case, panel, recording
        self._answer = script or recording.reply_to
        self.pending: dict[Key, Request] = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.socket.listen(64)
        self._server.relay = self
        self.settings = {
            "model": "relay",
            "base_url": f"http://127.0.0.1:{self._server.server_port}/v1",
            "api_key": "no-key-is-needed",
            "max_retries": 0,
        }

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def respond(self, body: Json) -> tuple[int, Json]:
        messages, tools = body["messages"], body.get("tools", [])
        sent = {"messages": messages, "tools": tools}
        if any(message.get("content") == CHECK_PROMPT for message in messages):
            return 200, _completion(sent, {"text": "OK"}, 0)
        turn = sum(message["role"] == "assistant" for message in messages)
        key = Key(self._case, self._recording.subject_of(messages, tools), turn)
        request = Request(key, self._panel, messages, tools)
        # What the reader makes of the notes changes every chat after it.
        if not any(waiting.subject == READER for waiting in list(self.pending)):
            if reply := self._answer(request):
                return 200, _completion(sent, reply, turn)
            self.pending[key] = request
        return 503, {"error": {"message": f"No reply is recorded for {key.subject}, turn {turn}."}}


def report_pending(requests: Sequence[Request], folder: Path | None) -> str:
    """Posts them, if there is a folder. Says what is left to do."""
    files = Mailbox(folder).post(requests) if folder else []
    if not requests:
        return ""
    cases = " ".join(dict.fromkeys(request.key.case for request in requests))
    advice = "Have each of these answered in a fresh context, and run again:"
    lines = [advice, *map(str, files)] if files else ["Give --relay FOLDER to ask for them."]
    heading = f"{len(requests)} requests have no reply, so these are in no figure: {cases}"
    return "\n".join([heading, *lines])


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        relay = self.server.relay
        status, answer = relay.respond(
            json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        )
        payload = _compact(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_: object) -> None:
        pass


def _completion(request: Json, reply: Json, turn: int) -> Json:
    message = {"role": "assistant", "content": reply.get("text")}
    for place, call in enumerate(reply.get("tool_calls", [])):
        function = {"name": call["name"], "arguments": _compact(call.get("arguments", {}))}
        written = {"id": f"call_{turn}_{place}", "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(written)
    read = _tokens(_compact(request["tools"]) + "".join(map(_words, request["messages"])))
    wrote = _tokens(_words(message))
    reason = "tool_calls" if "tool_calls" in message else "stop"
    return {
        "id": f"relay-{turn}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": "relay",
        "choices": [{"index": 0, "finish_reason": reason, "message": message}],
        "usage": {"prompt_tokens": read, "completion_tokens": wrote, "total_tokens": read + wrote},
    }


def _tokens(text: str) -> int:
    if not HAS_TOKENIZER:
        return math.ceil(len(text) / 4)
    import tiktoken

    return len(tiktoken.get_encoding("o200k_base").encode_ordinary(text))


def _words(message: Json) -> str:
    functions = (call["function"] for call in message.get("tool_calls") or [])
    calls = [f"{one['name']}({one['arguments']})" for one in functions]
    return "\n".join(filter(None, [message.get("content"), *calls]))


def _is_reply(reply: Any) -> bool:
    match reply:
        case {"id": str(), **parts} if set(parts) <= {"text", "tool_calls"} and any(parts.values()):
            text, calls = parts.get("text") or "", parts.get("tool_calls") or []
            return isinstance(text, str) and isinstance(calls, list) and all(map(_is_call, calls))
    return False


def _is_call(call: Any) -> bool:
    match call:
        case {"name": str(), "arguments": dict()}:
            return True
    return False


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _parsed(text: str) -> list[Any]:
    """A JSON list, or objects one after another."""
    values = []
    while text := text.strip():
        value, end = json.JSONDecoder().raw_decode(text)
        values += value if isinstance(value, list) else [value]
        text = text[end:]
    return values
