"""Azure storage against its emulator, over HTTPS on loopback, with an account made for the test."""

import base64
import json
import os
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO
from types import SimpleNamespace

import pandas as pd
import pytest
from azure.storage.blob import BlobServiceClient, generate_account_sas

from combocast.cli import main
from support.jobs import assert_same_rows, settings_file
from support.projects import long_table, seasonal
from support.servers import HOST, free_port, serving
from support.spark import REPOSITORY, require

pytestmark = pytest.mark.slow

AZURITE = REPOSITORY / ".azurite/node_modules/.bin/azurite-blob"
ACCOUNT, KEY = "testaccount", base64.b64encode(b"a key for the emulator alone").decode()
AUDIENCE = "https://storage.azure.com"
HISTORY = long_table({"a": seasonal(), "b": seasonal(seed=1)})
QUICK = {"models_to_run": ["snaive"], "num_cores": 1, "mlflow": {"enabled": False}}
COMMANDS = "import json, sys; from combocast.cli import main; "
COMMANDS += "sys.exit(max(map(main, json.loads(sys.argv[1]))))"


@pytest.fixture(scope="module")
def azurite(tmp_path_factory):
    require(AZURITE.exists(), "`make test-all` installs Azurite")
    folder, port = tmp_path_factory.mktemp("azurite"), free_port()
    subprocess.run(
        "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -keyout key.pem -out cert.pem "
        f"-subj /CN={HOST} -addext subjectAltName=IP:{HOST} "
        "-addext basicConstraints=critical,CA:FALSE".split(),
        cwd=folder,
        check=True,
        capture_output=True,
    )
    command = [AZURITE, "--blobHost", HOST, "--blobPort", port, "--inMemoryPersistence"]
    command += ["--cert", "cert.pem", "--key", "key.pem", "--oauth", "basic"]
    command += ["--disableTelemetry", "--skipApiVersionCheck", "--silent"]
    environment = {**os.environ, "AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"}
    with serving(command, port, folder / "server.log", env=environment):
        endpoint, certificate = f"https://{HOST}:{port}/{ACCOUNT}", str(folder / "cert.pem")
        credential = {"account_name": ACCOUNT, "account_key": KEY}
        service = BlobServiceClient(endpoint, credential, connection_verify=certificate)
        container = service.create_container("plans")
        container.upload_blob("history.csv", HISTORY.to_csv(index=False))
        container.upload_blob("history.parquet", HISTORY.to_parquet())
        yield SimpleNamespace(endpoint=endpoint, certificate=certificate, container=container)


def token():
    """The emulator checks a token's claims, not its signature."""
    now = int(time.time())
    claims = {"aud": AUDIENCE, "iss": "https://sts.windows.net/tenant/"}
    claims |= {"iat": now - 60, "nbf": now - 60, "exp": now + 3600}
    parts = [{"alg": "HS256", "typ": "JWT"}, claims, "signature"]
    encoded = (base64.urlsafe_b64encode(json.dumps(one).encode()) for one in parts)
    return b".".join(encoded).decode().replace("=", "")


class TokenService(BaseHTTPRequestHandler):
    """Stands in for a managed identity."""

    def do_GET(self):
        if "notebookutils" in self.path:  # Synapse and Fabric have no such service
            self.send_error(400)
            return
        reply = {"access_token": token(), "expires_on": str(int(time.time()) + 3600)}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({**reply, "resource": AUDIENCE}).encode())


@pytest.fixture
def credentials(azurite, tmp_path):
    (tmp_path / "notebookutils.py").write_text(
        f"class credentials: getToken = lambda audience: {token()!r}"
    )
    on_fabric = os.pathsep.join([str(tmp_path), *sys.path])

    def sas(permission):
        expiry = datetime.now(UTC) + timedelta(hours=1)
        return generate_account_sas(ACCOUNT, KEY, "sco", permission, expiry)

    with HTTPServer((HOST, 0), TokenService) as tokens:
        threading.Thread(target=tokens.serve_forever, daemon=True).start()
        connection = f"AccountName={ACCOUNT};AccountKey={KEY};BlobEndpoint={azurite.endpoint}"
        # Every case names this identity, so that none can go looking for another.
        yield lambda kind: {
            "SSL_CERT_FILE": azurite.certificate,
            "AZURE_STORAGE_ENDPOINT": azurite.endpoint,
            "AZURE_TOKEN_CREDENTIALS": "ManagedIdentityCredential",
            "IDENTITY_ENDPOINT": f"http://{HOST}:{tokens.server_port}/{kind}",
            "IDENTITY_HEADER": "test",
            **{
                "key": {"AZURE_STORAGE_CONNECTION_STRING": connection},
                "sas": {"AZURE_STORAGE_SAS_TOKEN": f"?{sas('rwdlac')}"},
                "read_only": {"AZURE_STORAGE_SAS_TOKEN": sas("rl")},
                "identity": {},
                "notebookutils": {"PYTHONPATH": on_fabric},
            }[kind],
        }
        tokens.shutdown()


def run(variables, *commands):
    """In a new process, since the certificates to trust are read once."""
    return subprocess.run(
        [sys.executable, "-c", COMMANDS, json.dumps(commands, default=str)],
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    ("kind", "root", "source"),
    [
        ("key", "az://plans", "history.parquet"),
        ("sas", f"abfss://plans@{ACCOUNT}.dfs.core.windows.net", "history.csv"),
        ("identity", f"abfss://plans@{ACCOUNT}.dfs.core.windows.net", "history.csv"),
        ("notebookutils", f"abfss://plans@{ACCOUNT}.dfs.core.windows.net", "history.csv"),
    ],
)
def test_input_tables_exports_and_the_mirror(azurite, credentials, tmp_path, kind, root, source):
    file = settings_file(tmp_path, HISTORY, **QUICK)
    assert main(["iterate", str(file)]) == 0
    assert main(["export", str(file), str(tmp_path / "local.csv")]) == 0
    places = {"input_data": f"{root}/{source}", "path": f"{root}/{kind}"}
    settings_file(tmp_path, HISTORY, **QUICK, **places, mirror_to=f"{root}/{kind}/copies")

    done = run(
        credentials(kind),
        ["iterate", file],
        ["export", file, f"{root}/{kind}/forecast.csv"],
        ["sql", file, "SELECT count(*) * 1001 FROM current_forecast", "--format", "csv"],
    )

    assert done.returncode == 0, done.stderr
    assert "12012" in done.stdout
    assert "that it is alive" not in done.stderr
    assert not [name for name in azurite.container.list_blob_names() if "_pulse" in name]
    for name in ("forecast.csv", "copies/test/version_1/forecast.csv"):
        found = pd.read_csv(BytesIO(azurite.container.download_blob(f"{kind}/{name}").readall()))
        assert_same_rows(found, pd.read_csv(tmp_path / "local.csv"), name)


def test_a_refused_write_is_explained_without_the_signature(credentials, tmp_path):
    variables = credentials("read_only")
    path = f"abfss://plans@{ACCOUNT}.dfs.core.windows.net/refused"
    done = run(variables, ["iterate", settings_file(tmp_path, HISTORY, **QUICK, path=path)])
    assert done.returncode == 1
    assert f"Could not write {path}" in done.stderr and "Traceback" not in done.stderr
    signature = variables["AZURE_STORAGE_SAS_TOKEN"].partition("sig=")[2]
    assert max(signature.split("%"), key=len)[2:] not in done.stderr
