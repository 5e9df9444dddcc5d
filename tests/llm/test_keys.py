import logging
import time
import traceback
from types import SimpleNamespace

import pytest
from pydantic import ValidationError

from combocast.core.errors import UserError
from combocast.llm import access
from combocast.llm.chat import ProviderError, connect
from combocast.llm.settings import Llm
from support.scripted_llm import ScriptedLlm, call, fail

KEY = "sk-planted/4f9a+77c1"


@pytest.fixture(autouse=True)
def scripted_key(monkeypatch):
    monkeypatch.setenv("SCRIPTED_KEY", f"{KEY}\n")


@pytest.fixture
def server():
    with ScriptedLlm(lambda request: "Hello.") as server:
        server.host = server.url.removesuffix("/v1")
        yield server


def reply_from(llm):
    chat = connect(llm).chat("")
    chat.say("Hello.")
    return chat.reply()


@pytest.mark.parametrize("status", [400, 401, 429, 500])
def test_a_key_that_the_server_echoes_is_in_no_error_or_log(server, caplog, status):
    server.script = lambda request: fail(status, f"Bad {request.headers['authorization']}")
    with caplog.at_level(logging.DEBUG), pytest.raises(ProviderError) as raised:
        reply_from(server.llm(max_retries=1))
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert "planted" not in "".join(traceback.format_exception(raised.value)) + caplog.text
    assert raised.value.__context__ is None


def test_a_key_that_the_server_echoes_is_in_no_reply(server):
    server.script = lambda request: call("commit", rationale=request.headers["authorization"])
    assert reply_from(server.llm()).calls[0].arguments == '{"rationale": "Bearer ***"}'


@pytest.mark.parametrize(
    "form",
    ["http://{}/v1?key=planted-in-url", "http://me:planted-in-url@{}/v1", f"http://{{}}/{KEY}/v1"],
)
def test_a_key_in_the_url_is_sent_but_never_shown(server, caplog, form):
    llm = server.llm(base_url=form.format(server.host.removeprefix("http://")))
    server.on_check = lambda request: fail(404, f"No route {request.path} {request.headers}")
    with caplog.at_level(logging.DEBUG), pytest.raises(UserError) as raised:
        connect(llm).check()
    (request,) = server.checks
    assert "planted" in request.path or request.headers["authorization"].startswith("Basic")
    shown = [raised.value, caplog.text, llm, repr(connect(llm)), llm.model_dump(), llm.identity()]
    assert "planted" not in " ".join(map(str, shown))
    assert request.headers["authorization"].split()[1] not in str(raised.value)


def test_a_key_given_directly_is_sent_but_never_dumped(server):
    llm = server.llm(api_key="planted-directly")
    reply_from(llm)
    assert server.requests[0].headers["authorization"] == "Bearer planted-directly"
    assert "planted" not in f"{llm!r} {llm.model_dump()} {llm.model_dump_json()}"


def test_a_key_pasted_in_place_of_its_variable_is_refused_unseen():
    with pytest.raises(ValidationError, match="must name an environment variable") as raised:
        Llm(model="m", api_key_env=KEY)
    assert "planted" not in str(raised.value)


def test_openai_without_a_key_is_refused_before_any_request():
    with pytest.raises(UserError, match="OPENAI_API_KEY is not set"):
        connect(Llm(model="m"))


def test_only_the_model_and_its_reply_length_identify_a_template(server):
    assert server.llm(max_concurrency=1, timeout=5).identity() == Llm(model="scripted").identity()
    assert server.llm(max_output_tokens=9).identity() != Llm(model="scripted").identity()


def test_a_local_server_gets_the_reply_limit_under_the_name_that_it_knows(server):
    reply_from(server.llm(max_output_tokens=9))
    assert server.requests[0].body["max_tokens"] == 9


def test_the_azure_variables_are_enough(server, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"{server.host}/")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", KEY)
    reply_from(Llm(model="mine", max_output_tokens=9))
    monkeypatch.setenv("AZURE_OPENAI_API_VERSION", "2024-10-21")
    reply_from(Llm(model="mine"))
    current, dated = server.requests
    assert current.path == "/openai/v1/chat/completions"
    assert current.body["max_completion_tokens"] == 9
    assert dated.path == "/openai/deployments/mine/chat/completions?api-version=2024-10-21"
    assert current.headers["api-key"] == dated.headers["api-key"] == KEY


def test_an_address_copied_from_the_azure_portal_works(server):
    route = "/openai/deployments/mine/chat/completions?api-version=2025-01-01-preview"
    reply_from(server.llm(model="mine", provider="azure", base_url=server.host + route))
    assert server.requests[0].path == route


@pytest.mark.parametrize(("lifetime", "sent"), [(3600, "token-number-1"), (5, "token-number-2")])
def test_an_entra_token_is_renewed_only_near_its_end(server, monkeypatch, lifetime, sent):
    scopes = []

    def get_token(scope):
        scopes.append(scope)
        token = f"token-number-{len(scopes)}"
        return SimpleNamespace(token=token, expires_on=time.time() + lifetime)

    pytest.importorskip("azure.core")
    monkeypatch.setattr(access, "_credential", lambda: SimpleNamespace(get_token=get_token))
    server.script = lambda request: request.headers["authorization"]
    reply = reply_from(Llm(model="m", provider="azure", base_url=server.host, entra_scope="mine"))
    assert server.requests[0].headers["authorization"] == f"Bearer {sent}"
    assert "api-key" not in server.requests[0].headers
    assert (reply.text, set(scopes)) == ("Bearer ***", {"mine"})
