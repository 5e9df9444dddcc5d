"""Answer the requests that wait in a folder, as the language model that they were sent to.

python relay.py next FOLDER
python relay.py answer FOLDER < replies.json
"""

# The folder gets a copy of this file, so that whoever answers needs no path to the cases.
# So it imports only the standard library, until it serves.

import hashlib
import json
import math
import secrets
import shutil
import sys
import threading
import time
from argparse import ArgumentParser
from collections.abc import Collection, Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, Self

Json = dict[str, Any]

HAS_TOKENIZER = find_spec("tiktoken") is not None
TOKEN_METHOD = "tiktoken's o200k_base" if HAS_TOKENIZER else "characters / 4"
REPLY_FORMAT = (
    '{"id": "...", "text": "...", "tool_calls": [{"name": "...", "arguments": {...}}]}'
    " for each request, with text, tool calls or both"
)
_POLL_SECONDS = 0.1
_PATIENCE_SECONDS = 3600


class Key(NamedTuple):
    case: str
    subject: str  # the series that the chat is about, or "notes"
    turn: int


class Recording:
    """Replies, a line each. A key leaves the prompt out, so rewording one keeps its replies."""

    def __init__(self, file: Path) -> None:
        self._file, self._lock = file, threading.Lock()
        lines = map(json.loads, file.read_bytes().splitlines() if file.exists() else [])
        self.replies = {Key(*(one.pop(name) for name in Key._fields)): one for one in lines}

    def add(self, key: Key, reply: Json) -> None:
        with self._lock:
            self.replies[key] = reply
            self._save()

    def forget(self, cases: Collection[str]) -> None:
        self.replies = {key: one for key, one in self.replies.items() if key.case not in cases}
        self._save()

    def _save(self) -> None:
        lines = (_compact(key._asdict() | self.replies[key]) for key in sorted(self.replies))
        _write(self._file, "".join(f"{line}\n" for line in lines))


class Mailbox:
    """A folder of requests and replies, under ids that say nothing of their cases."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._end = folder / "run.ended"

    def __enter__(self) -> Self:
        self.folder.mkdir(parents=True, exist_ok=True)
        for suffix in ("request", "reply", "printed", "ended"):
            for left in self.folder.glob(f"*.{suffix}"):
                left.unlink()
        shutil.copyfile(__file__, self.folder / "relay.py")
        return self

    def __exit__(self, *_: object) -> None:
        self._end.touch()

    @property
    def has_ended(self) -> bool:
        return self._end.exists()

    def ask(self, request: Json) -> Json | None:
        """Waits for the reply. There is none if the run ends first."""
        asked = self.folder / f"{secrets.token_hex(3)}.request"
        answered = asked.with_suffix(".reply")
        _write(asked, _compact(request))
        while not (answered.exists() or self.has_ended):
            time.sleep(_POLL_SECONDS)
        return json.loads(answered.read_bytes()) if answered.exists() else None

    def pending(self) -> list[Path]:
        files = sorted(self.folder.glob("*.request"), key=lambda file: file.stat().st_mtime)
        return [file for file in files if not file.with_suffix(".reply").exists()]

    def wait(self, seconds: float, quiet_seconds: float) -> list[Path]:
        """The pending requests, once no more have come for a while."""
        deadline = time.time() + seconds
        while not self.has_ended:
            files, now = self.pending(), time.time()
            if now >= deadline or (files and now - files[-1].stat().st_mtime >= quiet_seconds):
                return files
            time.sleep(_POLL_SECONDS)
        return []

    def answer(self, replies: list[Any]) -> None:
        """Sends all of them, or none."""
        waiting, checked = {file.stem for file in self.pending()}, {}
        for reply in replies:
            if not _is_reply(reply):
                raise ValueError(f"{_compact(reply)[:200]} is no reply.")
            if reply["id"] not in waiting - set(checked):
                raise ValueError(f"No request waits under the id {reply['id']}.")
            checked[reply["id"]] = {
                part: reply[part] for part in ("text", "tool_calls") if reply.get(part)
            }
        for name, reply in checked.items():
            _write(self.folder / f"{name}.reply", _compact(reply))


class Relay:
    """One case's Chat Completions server, on loopback."""

    def __init__(self, case: str, recording: Recording, mailbox: Mailbox | None = None) -> None:
        self._case, self._recording, self._mailbox = case, recording, mailbox
        self._openings: dict[Key, str] = {}
        self.refusals: list[str] = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.relay = self
        self.settings = {
            "model": "relay",
            "base_url": f"http://127.0.0.1:{self._server.server_port}/v1",
            "api_key": "no-key-is-needed",
            "timeout": _PATIENCE_SECONDS,
            "max_retries": 0,
        }

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def respond(self, body: Json) -> tuple[int, Json]:
        from combocast.llm.chat import CHECK_PROMPT

        request = {"messages": body["messages"], "tools": body.get("tools", [])}
        opening = next(one["content"] for one in body["messages"] if one["role"] == "user")
        if opening == CHECK_PROMPT:
            return 200, _completion(request, {"text": "OK"}, 0)
        turn = sum(one["role"] == "assistant" for one in body["messages"])
        key = Key(self._case, _subject(opening), turn)
        if self._openings.setdefault(key, opening) != opening:
            return self._refuse(f"Two chats have the subject {key.subject}.")
        reply = self._recording.replies.get(key)
        if reply is None and self._mailbox and (reply := self._mailbox.ask(request)):
            self._recording.add(key, reply)
        if reply is None:
            return self._refuse(f"No reply is recorded for {key.subject}, turn {turn}.")
        return 200, _completion(request, reply, turn)

    def _refuse(self, reason: str) -> tuple[int, Json]:
        self.refusals.append(reason)
        return 503, {"error": {"message": reason}}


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


def _subject(opening: str) -> str:
    with suppress(ValueError, TypeError, KeyError):
        series = json.loads(opening)["series"]
        return series if isinstance(series, str) else _compact(series)
    return "notes"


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


def _write(file: Path, text: str) -> None:
    """In one step, since another process may be watching for it."""
    draft = file.with_suffix(".draft")
    draft.write_text(text, "utf-8")
    draft.replace(file)


def _shown(file: Path) -> Iterator[str]:
    request = json.loads(file.read_bytes())
    system = [_words(one) for one in request["messages"] if one["role"] == "system"]
    prompt = "\n".join(["[system]", *system, "[tools]", *map(_compact, request["tools"])])
    label = hashlib.sha256(prompt.encode()).hexdigest()[:4]
    if not (mark := file.with_name(f"{label}.printed")).exists():
        mark.touch()
        yield f"===== Prompt {label}\n{prompt}"
    yield f"===== Request {file.stem}, under prompt {label}"
    for message in request["messages"]:
        if message["role"] != "system":
            yield f"[{message['role']}]\n{_words(message)}"


def _parsed(text: str) -> list[Any]:
    """A JSON list, or objects one after another."""
    values = []
    while text := text.strip():
        value, end = json.JSONDecoder().raw_decode(text)
        values += value if isinstance(value, list) else [value]
        text = text[end:]
    return values


def _next(mailbox: Mailbox, seconds: float, quiet: float, most: int | None, in_full: bool) -> None:
    files = mailbox.wait(seconds, quiet)
    if not files:
        print("The run has ended." if mailbox.has_ended else "Nothing yet. Ask again.")
        return
    for mark in mailbox.folder.glob("*.printed") if in_full else []:
        mark.unlink()
    for file in files[:most]:
        print(*_shown(file), sep="\n", end="\n\n")
    print(f"{len(files[:most])} of {len(files)} waiting. Give `answer` {REPLY_FORMAT}.")


def main(argv: list[str] | None = None) -> None:
    parser = ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("command", choices=["next", "answer"])
    add("folder", type=Path)
    add("--wait", type=float, default=300, metavar="SECONDS", help="for a request, at most")
    add("--quiet", type=float, default=3, metavar="SECONDS", help="without one, to end a batch")
    add("--most", type=int, metavar="N", help="requests to print; default: all")
    add("--in-full", action="store_true", help="repeat the prompts that were printed before")
    options = parser.parse_args(argv)
    if not options.folder.is_dir():
        parser.error(f"{options.folder} is no folder")
    mailbox = Mailbox(options.folder)
    if options.command == "next":
        _next(mailbox, options.wait, options.quiet, options.most, options.in_full)
        return
    try:
        mailbox.answer(replies := _parsed(sys.stdin.read()))
    except ValueError as error:
        sys.exit(f"Nothing was sent: {error}\nGive {REPLY_FORMAT}.")
    print(f"Sent {len(replies)}.")


if __name__ == "__main__":
    main()
