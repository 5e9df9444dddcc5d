"""Where each credential goes. `connect` sends nothing, and all requests go to loopback."""

import json
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from pydantic import ValidationError

from combocast.core.errors import UserError
from combocast.llm.chat import connect
from combocast.llm.settings import Llm
from support.scripted_llm import Response, ScriptedLlm, fail

KEYS = ["OPENAI_API_KEY", "AZURE_OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"]
KEYS += ["DATABRICKS_TOKEN"]
OTHERS = ["OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY", "AZURE_OPENAI_AD_TOKEN"]


@pytest.fixture(autouse=True)
def planted(no_real_credentials, monkeypatch):
    for name in KEYS + OTHERS:
        monkeypatch.setenv(name, f"planted-{name}")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: planted\nAuthorization: Bearer planted")


def access_to(url, **settings):
    return connect(Llm(model="m", base_url=url, **settings)).access


@pytest.mark.parametrize(
    ("url", "variable"),
    [
        (None, "OPENAI_API_KEY"),
        ("https://EU.api.openai.com:443/v1", "OPENAI_API_KEY"),
        ("https://mine.openai.azure.com", "AZURE_OPENAI_API_KEY"),
        ("https://api.anthropic.com/v1/", "ANTHROPIC_API_KEY"),
        ("https://generativelanguage.googleapis.com/v1beta/openai/", "GEMINI_API_KEY"),
        ("https://adb-1.2.azuredatabricks.net/serving-endpoints", "DATABRICKS_TOKEN"),
    ],
)
def test_a_providers_host_gets_its_own_key_and_only_over_https(url, variable):
    assert access_to(url).key == f"planted-{variable}"
    with pytest.raises(UserError, match="unencrypted"):
        access_to((url or "https://api.openai.com/v1").replace("https", "http"))


@pytest.mark.parametrize(
    "url",
    [
        "http://localhost:11434/v1",
        "https://api.openai.com.example/v1",
        "https://notapi.openai.com/v1",
        "https://api.openai.com@gateway.example/v1",
        "https://gateway.example/api.openai.com?host=.api.openai.com",
    ],
)
def test_another_host_gets_no_key_unless_one_is_named(url, monkeypatch):
    assert access_to(url).key == "none"
    assert access_to(url, api_key_env="OPENAI_API_KEY").key == "planted-OPENAI_API_KEY"
    monkeypatch.setenv("OPENAI_BASE_URL", url)
    assert access_to(None).key == "none"
    assert access_to(None, api_key_env="OPENAI_API_KEY").key == "planted-OPENAI_API_KEY"


@pytest.mark.parametrize("variable", KEYS[1:])
def test_a_forgotten_address_does_not_send_another_providers_key_to_openai(variable):
    with pytest.raises(UserError, match=r"Set llm\.base_url"):
        access_to(None, api_key_env=variable)


def test_a_stray_azure_endpoint_does_not_get_openais_key(monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://mine.openai.azure.com")
    with pytest.raises(UserError, match=r"Set llm\.base_url"):
        access_to(None, api_key_env="OPENAI_API_KEY")


@pytest.mark.parametrize("region", ["", "us.", "eu.", "jp."])
def test_each_of_openais_hosts_is_known_to_serve_its_models(region):
    assert access_to(f"https://{region}api.openai.com/v1").is_openai_model


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("own", [{}, {"api_key": "mine"}, {"api_key": "mine", "provider": "azure"}])
def test_nothing_of_the_environment_reaches_another_server(api, own):
    with ScriptedLlm(None) as server:
        connect(Llm(model="m", base_url=server.url, api=api, **own)).check()
    (request,) = server.checks
    assert "planted" not in repr(request)
    assert request.headers["authorization"] == f"Bearer {own.get('api_key', 'none')}"


def test_a_gateway_that_is_given_openais_key_gets_its_account_too():
    with ScriptedLlm(None) as server:
        connect(server.llm(api_key_env="OPENAI_API_KEY")).check()
    headers = server.checks[0].headers
    assert headers["authorization"] == "Bearer planted-OPENAI_API_KEY"
    assert headers["openai-organization"] == "planted-OPENAI_ORG_ID"
    assert headers["openai-project"] == "planted-OPENAI_PROJECT_ID"


def test_a_server_that_wants_a_key_is_told_of_the_setting():
    with (
        ScriptedLlm(None, lambda _: fail(401)) as server,
        pytest.raises(UserError, match=r"(?s)with no key.*llm\.api_key_env"),
    ):
        connect(Llm(model="m", base_url=server.url)).check()


def test_a_redirect_takes_neither_the_key_nor_the_chat_elsewhere():
    with ScriptedLlm(None) as elsewhere:
        moved = Response("", 307, {"Location": f"{elsewhere.url}/chat/completions"})
        with (
            ScriptedLlm(None, lambda _: moved) as server,
            pytest.raises(UserError, match="redirect"),
        ):
            connect(Llm(model="m", base_url=server.url, provider="azure")).check()
    assert not elsewhere.checks


class _Secrets(BaseHTTPRequestHandler):
    def do_GET(self):
        is_found = self.path == "/api/2.0/secrets/get?scope=combocast&key=llm-key"
        body = {"error_code": "RESOURCE_DOES_NOT_EXIST", "message": "No such secret."}
        body = {"value": b64encode(b"from-the-scope\n").decode()} if is_found else body
        self.send_response(200 if is_found else 404)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def workspace(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), _Secrets) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("DATABRICKS_HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("DATABRICKS_AUTH_TYPE", "pat")
        yield
        server.shutdown()


@pytest.mark.parametrize("provider", ["openai", "azure"])
def test_a_databricks_secret_serves_any_provider(workspace, provider):
    with ScriptedLlm(None) as server:
        secret = {"api_key_secret": "combocast/llm-key", "provider": provider}
        endpoint = connect(Llm(model="m", base_url=server.url, **secret))
        endpoint.check()
    assert server.checks[0].headers["authorization"] == "Bearer from-the-scope"
    assert "from-the-scope" not in f"{endpoint!r} {endpoint.llm.model_dump()}"
    assert endpoint.llm.identity() == {"model": "m"}


def test_a_missing_secret_is_named(workspace):
    with pytest.raises(UserError, match=r"combocast/other: No such secret"):
        access_to(None, api_key_secret="combocast/other")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"api_key_secret": "sk-planted"}, "SCOPE/KEY"),
        ({"api_key_secret": "a/b", "api_key_env": "MY_KEY"}, "set one"),
    ],
)
def test_a_secret_that_is_unclear_is_refused(settings, words):
    with pytest.raises(ValidationError, match=words) as raised:
        Llm(model="m", **settings)
    assert "planted" not in str(raised.value)
