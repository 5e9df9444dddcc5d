"""A mirror of Hugging Face, on loopback. The hub's library reads its variables on import."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

import pytest

from support.spark import require

pytestmark = pytest.mark.slow

COMMIT, CONFIG = "a" * 40, b"{}"
DIGEST = hashlib.sha1(b"blob 2\0" + CONFIG).hexdigest()
PROGRAM = """
from combocast.models.panel.foundation.weights import fetched_if_mirrored
print(fetched_if_mirrored("amazon/chronos-2"))
"""


class _Mirror(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.heard.append(str(self.headers))
        listing = [{"type": "file", "path": "config.json", "size": len(CONFIG), "oid": DIGEST}]
        about = {"id": "m", "sha": COMMIT, "siblings": [{"rfilename": "config.json"}]}
        body = json.dumps(listing if "/tree/" in self.path else about).encode()
        body = CONFIG if "/resolve/" in self.path else body
        self.send_response(200)
        headers = {"Content-Length": len(body), "ETag": DIGEST, "X-Repo-Commit": COMMIT}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


def test_a_mirror_gives_the_weights_and_gets_no_token(tmp_path):
    require(find_spec("huggingface_hub"), "`make test-all` runs this in .venv-torch")
    with ThreadingHTTPServer(("127.0.0.1", 0), _Mirror) as mirror:
        mirror.heard = []
        threading.Thread(target=mirror.serve_forever, args=(0.01,), daemon=True).start()
        variables = {
            **{name: value for name, value in os.environ.items() if not name.startswith("HF_")},
            "HF_ENDPOINT": f"http://127.0.0.1:{mirror.server_port}",
            "HF_HOME": str(tmp_path),
            "HF_TOKEN": "hf_planted",
        }
        folder = subprocess.check_output([sys.executable, "-c", PROGRAM], env=variables, text=True)
        mirror.shutdown()
    assert Path(folder.strip(), "config.json").read_bytes() == CONFIG
    assert "planted" not in "".join(mirror.heard)
