"""An OpenAI-compatible server on loopback, whose replies a test scripts.

def script(request):
    if request.turn == 0:
        return call("fit_candidate", candidates=[{"model": "ets"}])
    return "Plain text."

with ScriptedLlm(script) as server:
    run(llm=server.settings())

One script serves both APIs. With `like`, the server refuses and counts as that provider does.
"""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

from combocast.llm.chat import CHECK_PROMPT
from combocast.llm.settings import Llm
from support.providers import PROVIDERS, Provider, as_messages, as_response

INPUT_TOKENS, OUTPUT_TOKENS = 100, 10  # reported for every completion


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict  # names in lower case
    body: dict

    @property
    def messages(self):
        """As Chat Completions has them, whichever API was called."""
        return as_messages(self.body["input"]) if self.api == "responses" else self.body["messages"]

    @property
    def api(self):
        return "responses" if self.path.partition("?")[0].endswith("/responses") else "chat"

    @property
    def turn(self):
        """How many replies this chat has had."""
        return sum(message["role"] == "assistant" for message in self.messages)

    @property
    def system(self):
        return self._first("system")

    @property
    def opening(self):
        return self._first("user")

    @property
    def last(self):
        return self.messages[-1]["content"]

    @property
    def text(self):
        return "\n".join(str(message.get("content") or "") for message in self.messages)

    @property
    def tools(self):
        return [function["name"] for function in self.functions]

    @property
    def functions(self):
        return [tool.get("function", tool) for tool in self.body.get("tools", [])]

    def _first(self, role):
        return next((one["content"] for one in self.messages if one["role"] == role), "")


@dataclass(frozen=True)
class Response:
    body: str
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0

    def after(self, seconds):
        return replace(self, delay=seconds)


def completion(finish_reason="stop", **message):
    choice = {"finish_reason": finish_reason, "message": {"role": "assistant", **message}}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    return Response(json.dumps({"choices": [{"index": 0, **choice}], "usage": usage}))


def say(text):
    return completion(content=text)


def call(tool, /, **arguments):
    return calls((tool, arguments))


def calls(*pairs):
    """Each pair is a tool and its arguments: a dict, or text that is sent as it stands."""
    written = [
        {
            "id": f"call_{uuid4().hex[:8]}",
            "type": "function",
            "function": {
                "name": tool,
                "arguments": arguments if isinstance(arguments, str) else json.dumps(arguments),
            },
        }
        for tool, arguments in pairs
    ]
    return completion("tool_calls", content=None, tool_calls=written)


def refuse(text="I cannot help with that."):
    return completion(content=None, refusal=text)


def filtered():
    return completion("content_filter", content=None)


def cut_off(response):
    """As it would come if the reply's limit had been reached just then."""
    return completion("length", **json.loads(response.body)["choices"][0]["message"])


def fail(status, message="Scripted failure.", code=None, retry_after=0.01):
    body = json.dumps({"error": {"message": message, "code": code}})
    return Response(body, status, {"Retry-After": str(retry_after)})


def malformed(body="<html>Bad gateway</html>"):
    return Response(body)


class ScriptedLlm:
    """`script` maps a Request to a Response or to text. Checks go to `on_check` instead."""

    def __init__(self, script, on_check=lambda request: "OK", like=None):
        self.script, self.on_check = script, on_check
        self._provider = PROVIDERS[like]() if like else Provider()
        self.requests, self.checks = [], []
        self.peak_concurrency = 0
        self._open = 0
        self._faults = []
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.respond = self._respond
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def stop(self):
        """A request in progress is still answered."""
        self._server.shutdown()
        self._server.socket.close()

    def __exit__(self, *_):
        self.stop()
        self._server.server_close()
        if self._faults:
            raise self._faults[0]

    def settings(self, **more):
        """The `llm` setting for this server. It sends no key unless `more` names one."""
        return {"model": "scripted", "base_url": self.url, "api_key_env": "SCRIPTED_KEY", **more}

    def llm(self, **more):
        return Llm(**self.settings(**more))

    def _respond(self, request):
        is_check = request.opening == CHECK_PROMPT
        with self._lock:
            (self.checks if is_check else self.requests).append(request)
            self._open += 1
            self.peak_concurrency = max(self.peak_concurrency, self._open)
        try:
            if refusal := self._provider.refusal(request):
                return fail(*refusal)
            response = (self.on_check if is_check else self.script)(request)
            response = say(response) if isinstance(response, str) else response
            time.sleep(response.delay)
            return self._in_dialect(request, response)
        except Exception as fault:  # a bug in the script must fail the test, not pass as an outage
            self._faults.append(fault)
            return fail(400, repr(fault))
        finally:
            with self._lock:
                self._open -= 1

    def _in_dialect(self, request, response):
        if not response.body.startswith('{"choices": [{'):
            return response
        body = self._provider.counted(json.loads(response.body))
        if request.api == "responses":
            body = self._provider.labelled(as_response(body, request))
        return replace(response, body=json.dumps(body))


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.respond(Request(self.path, headers, body))
        payload = response.body.encode()
        fixed = {"Content-Type": "application/json", "Content-Length": str(len(payload))}
        with suppress(ConnectionError):  # the client may have timed out
            self.send_response(response.status)
            for name, value in {**fixed, **response.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(payload)

    def log_message(self, *_):
        pass
