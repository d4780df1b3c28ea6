"""One short pass of the book in Firefox and WebKit, Safari's engine. Playwright can drive neither build."""

import json
import queue
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from http.client import HTTPConnection
from http.server import ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest

from solutions import solve
from support.browsing import PATIENCE, SUB_PATH, UnderSubPath

pytestmark = [pytest.mark.browser, pytest.mark.usefixtures("with_python")]

EXERCISE = "01-running-sum"
PLAN = {"lesson": "lessons/01-reading-mlir.html", "exercise": EXERCISE, "answer": solve(EXERCISE)}
SCRIPT = Path(__file__).with_name("short_pass.js").read_text(encoding="utf-8")
PAGES = {
    f"{SUB_PATH}plan.json": json.dumps(PLAN),
    f"{SUB_PATH}pass.html": f'<!doctype html><body><script type="module">{SCRIPT}</script>',
}


class WithReports(UnderSubPath):
    def do_GET(self):  # noqa: N802
        if self.path not in PAGES:
            super().do_GET()
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(PAGES[self.path].encode())

    def do_POST(self):  # noqa: N802
        if self.path == f"{SUB_PATH}report":
            self.server.reports.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()


@contextmanager
def running(*command):
    process = psutil.Popen(command, stdin=subprocess.DEVNULL)
    try:
        yield
    finally:
        for member in [*process.children(recursive=True), process]:
            with suppress(psutil.Error):
                member.terminate()
        process.wait()


def firefox(tool, profile, port):
    """Its proxy is the test's own server, so that it asks nothing of the internet."""
    settings = {"type": 1, "http": "127.0.0.1", "http_port": port, "ssl": "127.0.0.1", "ssl_port": port}
    lines = [f'user_pref("network.proxy.{name}", {json.dumps(value)});' for name, value in settings.items()]
    (profile / "user.js").write_text(
        "\n".join([*lines, 'user_pref("network.proxy.failover_direct", false);'])
    )
    address = f"http://127.0.0.1:{port}{SUB_PATH}pass.html"
    return running(tool("firefox-esr"), "--headless", "--no-remote", "--profile", profile, address)


@contextmanager
def webkit(tool, _, port):
    with socket.create_server(("127.0.0.1", 0)) as free:
        driver = free.getsockname()[1]

    def post(path, data):
        connection = HTTPConnection("127.0.0.1", driver, timeout=PATIENCE / 1000)
        connection.request("POST", path, json.dumps(data))
        with connection.getresponse() as reply:
            assert reply.status == 200, reply.read()
            return json.load(reply)["value"]

    with running(tool("xvfb-run"), "--auto-servernum", tool("WebKitWebDriver"), f"--port={driver}"):
        session, deadline = None, time.monotonic() + PATIENCE / 1000
        while not session:
            assert time.monotonic() < deadline, "WebKitWebDriver did not start"
            time.sleep(0.1)
            with suppress(ConnectionRefusedError):
                session = post("/session", {"capabilities": {}})["sessionId"]
        post(f"/session/{session}/url", {"url": f"http://127.0.0.1:{port}{SUB_PATH}pass.html"})
        yield


@pytest.mark.parametrize("start", [firefox, webkit])
def test_an_edit_and_an_answer_outlast_a_reload(tool, site, tmp_path, start):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(WithReports, directory=site)) as server:
        server.reports, report = queue.Queue(), {"waitingFor": "the browser"}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            with start(tool, tmp_path, server.server_port), suppress(queue.Empty):
                while "seen" not in report:
                    report = server.reports.get(timeout=2 * PATIENCE / 1000)
        finally:
            server.shutdown()
    edit, answer = ["the editor", "the edit's error"], ["the answer's editor", "the verdict"]
    assert report == {"seen": ["widgets", *edit, *answer, "both after a reload"]}
