"""Downloads, from a stand-in for the hub."""

import hashlib
import os
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.networks.tiny import save_tiny_network
from tests.running import call

COMMIT = "c0ffee" + "0" * 34
SCRIPT = """
import sys, time
time.sleep = lambda _: None
from cuefuse.config.registry import from_settings
from cuefuse.errors import InputError
try:
    step = from_settings({"type": "network", "model": "some/network", "side": 28, "floats": True})
    print(step.revision, len(step.convert()["onnx"]))
except InputError as error:
    sys.exit(str(error))
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        server = self.server
        server.requests.append(self.path)
        file = server.folder / self.path.rpartition("/")[2]
        content = file.read_bytes() if file.is_file() else b""
        server.n_refusals -= 1
        status = 503 if server.n_refusals >= 0 else 200 if content else 404
        self.send_response(401 if "Authorization" in self.headers else status)
        if status == 404:
            self.send_header("X-Error-Code", "EntryNotFound")
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        return content

    def do_GET(self):
        content = self.do_HEAD()
        is_cut = self.server.is_cut and self.path.endswith("safetensors")
        self.wfile.write(content[:1000] if is_cut else content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.folder, server.requests, server.n_refusals, server.is_cut = tmp_path, [], 0, False
    save_tiny_network(tmp_path)
    environment = {name: text for name, text in os.environ.items() if not name.startswith("HF_")}
    environment |= {
        "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
        "NO_PROXY": "127.0.0.1",
    }
    environment |= {"HF_HOME": str(tmp_path / "home"), "no_proxy": "127.0.0.1"}
    server.environment = environment
    server.convert = lambda **how: call([sys.executable, "-c", SCRIPT], env=environment, **how)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_a_refusal_is_retried_and_a_warm_cache_asks_nothing(hub):
    hub.n_refusals = 1
    first = hub.convert().stdout
    assert first.startswith(COMMIT) and hub.requests[-1].endswith(f"{COMMIT}/model.safetensors")
    hub.requests.clear()
    assert hub.convert().stdout == first and not hub.requests


def test_an_interrupted_download_is_explained_and_not_trusted(hub):
    hub.is_cut = True
    message = hub.convert(fails=True).stderr
    assert (
        "--preset accurate" in message
        and f"hf download some/network --revision {COMMIT}" in message
    )
    assert "Traceback" not in message and "hub/models--some--network to" in message
    hub.is_cut = False
    assert hub.convert().stdout.startswith(COMMIT)


def test_a_public_network_is_fetched_despite_an_expired_token(hub):
    hub.environment["HF_TOKEN"] = "expired"
    assert hub.convert().stdout.startswith(COMMIT)
