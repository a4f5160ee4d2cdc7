"""A real web server on loopback, which each test fills with pages."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


@dataclass
class MockResponse:
    body: object = b""  # text, bytes, or an iterable of chunks
    status: int = 200  # 0 drops the connection
    type: str = "text/html"
    headers: dict = field(default_factory=dict)
    delay: float = 0


class RecordedRequest(NamedTuple):
    path: str
    headers: Message
    at: float
    body: bytes = b""


def make_redirect(to, status=301):
    return MockResponse(status=status, headers={"Location": to})


def make_links(*hrefs):
    return "".join(f'<a href="{href}">link</a> ' for href in hrefs)


def respond_in_sequence(*responses):
    """Return a handler that gives each of `responses` once, and then repeats the last."""
    remaining = list(responses)
    return lambda request: remaining.pop(0) if len(remaining) > 1 else remaining[0]


class MockSite:
    """`pages` maps a path, or "*", to text, a MockResponse, or a function of the request."""

    def __init__(self, host="127.0.0.1", tls=None):
        self.pages, self.requests = {}, []
        self.active = self.max_concurrency = 0
        self._lock, self._delays_cancelled = threading.Lock(), threading.Event()
        self._server = _SiteServer((host, 0), _SiteHandler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.origin = f"{'https' if tls else 'http'}://{host}:{self.port}"
        self.url = f"{self.origin}/"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def __setitem__(self, path, page):
        self.pages[path] = page

    @property
    def fetched_paths(self):
        return [request.path for request in self.requests if request.path != "/robots.txt"]

    def add_page_tree(self, count, delay=0):
        """Numbered pages with cross links, so that most have several ways to them."""
        for n in range(count):
            targets = (3 * n + 1, 3 * n + 2, 3 * n + 3, n * 7 % count)
            body = f"<title>Page {n}</title>" + make_links(
                *(f"/{t}" for t in targets if 0 < t < count)
            )
            self[f"/{n or ''}"] = MockResponse(body, delay=delay)

    def get_response(self, request):
        with self._lock:
            self.requests.append(request)
            self.active += 1
            self.max_concurrency = max(self.max_concurrency, self.active)
        page = self.pages.get(
            request.path, self.pages.get("*") if request.path != "/robots.txt" else None
        )
        page = page(request) if callable(page) else page
        if not isinstance(page, MockResponse):
            page = MockResponse(status=404) if page is None else MockResponse(page)
        self._delays_cancelled.wait(page.delay)
        with self._lock:
            self.active -= 1
        etag = page.headers.get("ETag")
        return (
            MockResponse(status=304) if etag and etag == request.headers["If-None-Match"] else page
        )

    def cancel_delays(self):
        """End all delays."""
        self._delays_cancelled.set()

    def close(self):
        self.cancel_delays()
        self._server.shutdown()
        self._server.server_close()


class _SiteServer(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, address):
        pass  # crawls are killed on purpose


class _SiteHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
        response = self.server.site.get_response(
            RecordedRequest(self.path, self.headers, time.monotonic(), sent)
        )
        body = response.body.encode() if isinstance(response.body, str) else response.body
        self.close_connection = not (response.status and isinstance(body, bytes))
        if not response.status:
            return
        self.send_response(response.status)
        length = {"Content-Length": len(body)} if isinstance(body, bytes) else {}
        for name, value in ({"Content-Type": response.type} | length | response.headers).items():
            self.send_header(name, value)
        with suppress(OSError):
            self.end_headers()
            for chunk in [body] if isinstance(body, bytes) else body:
                self.wfile.write(chunk)

    do_POST = do_PUT = do_GET

    def log_message(self, *arguments):
        pass
