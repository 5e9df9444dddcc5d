"""A server on loopback that speaks as finnts's Chronos and TimesFM endpoints, and as TimeGPT.

It forecasts the last value plus the step, so a test can tell each series, origin and step apart.
"""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd

TOKEN = "test-token-0123456789"
VARIABLES = {
    "CHRONOS_API_URL": "CHRONOS_API_TOKEN",
    "TIMESFM_API_URL": "TIMESFM_API_TOKEN",
    "NIXTLA_BASE_URL": "NIXTLA_API_KEY",
}


class ScriptedForecaster(ThreadingHTTPServer):
    """`faults` meet the next requests: a status, "slow", or a function that spoils the reply."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.requests, self.faults = [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def respond(self, body):
        self.requests.append(body)
        fault = self.faults.pop(0) if self.faults else None
        if isinstance(fault, int):
            return fault, {"detail": f"scripted fault for {TOKEN}"}
        if fault == "slow":
            time.sleep(1)
        reply = _timegpt(body) if "series" in body else _endpoint(body)
        return 200, fault(reply) if callable(fault) else reply


def _endpoint(body):
    column, rows = "predictions" if "model_type" in body else "forecast", []
    for name, past in pd.DataFrame(body["data"]).groupby("unique_id"):
        freq = body.get("freq") or pd.infer_freq(past["ds"])
        dates = pd.date_range(past["ds"].iloc[-1], periods=body["horizon"] + 1, freq=freq)[1:]
        rows += [
            {"unique_id": name, "ds": date.isoformat(), column: past["y"].iloc[-1] + step}
            for step, date in enumerate(dates, 1)
        ]
    return rows[::-1]


def _timegpt(body):
    series = body["series"]
    lasts = np.array(series["y"])[np.cumsum(series["sizes"]) - 1]
    mean = lasts[:, None] + np.arange(1, body["h"] + 1)
    return {"mean": mean.ravel().tolist(), "intervals": None, "weights_x": None}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._send(200, {"detail": {"input_size": 1000, "horizon": 12}})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_known = self.headers["Authorization"] == f"Bearer {TOKEN}"
        self._send(*self.server.respond(body) if is_known else (401, {}))

    def _send(self, status, reply):
        payload = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
        with suppress(ConnectionError):  # the client may have timed out
            self.send_response(status)
            self.send_header("Content-Length", str(len(payload)))
            self.end_headers()
            self.wfile.write(payload)

    def log_message(self, *_):
        pass
