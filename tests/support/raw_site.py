"""Loopback servers that send raw bytes: a web server for malformed responses, and a proxy."""

import select
import socket
import socketserver
import threading
from base64 import b64encode
from contextlib import suppress

from tests.support.site import make_links

BODY = b"<p>hello"
CONTENT_LENGTH = b"Content-Length: 8"  # of BODY
CHUNKED = b"Transfer-Encoding: chunked"
CONNECTION_CLOSE = b"Connection: close"
HTTP_1_0_OK = b"HTTP/1.0 200 OK"

_POLL_INTERVAL_SECONDS = 0.02  # bounds how long `close` takes


def build_response(*header_lines, body=BODY, status=b"HTTP/1.1 200 OK"):
    """Return an HTML response of the status line `status`, `header_lines` and `body`."""
    return b"\r\n".join([status, b"Content-Type: text/html", *header_lines, b"", body])


def build_index_response(paths):
    """Return a response that links to each of `paths`."""
    return build_response(body=make_links(*paths).encode(), status=HTTP_1_0_OK)


class _RawServer(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def __init__(self, handler_class):
        super().__init__(("127.0.0.1", 0), handler_class)
        self.port = self.server_address[1]
        threading.Thread(
            target=self.serve_forever, args=(_POLL_INTERVAL_SECONDS,), daemon=True
        ).start()

    def handle_error(self, request, client_address):
        pass  # the client may disconnect at any time

    def close(self):
        self.shutdown()
        self.server_close()


def _read_head(file):
    lines = []
    while (line := file.readline()).strip():
        lines.append(line)
    return b"".join(lines)


class RawSite(_RawServer):
    """Serves `pages`, which maps a path to response bytes or to a function of the request head."""

    def __init__(self, pages, keeps_alive=True):
        super().__init__(_RawSiteHandler)
        self.pages = pages
        self.keeps_alive = keeps_alive
        self.url = f"http://127.0.0.1:{self.port}/"
        self.request_heads = []


class _RawSiteHandler(socketserver.StreamRequestHandler):
    def handle(self):
        while head := _read_head(self.rfile):
            self.server.request_heads.append(head)
            page = self.server.pages.get(head.split()[1].decode(), b"HTTP/1.0 404 No\r\n\r\n")
            response = page(head) if callable(page) else page
            self.wfile.write(response)
            is_last = response.startswith(b"HTTP/1.0") or CONNECTION_CLOSE in response
            if is_last or not self.server.keeps_alive:
                return


class MockProxy(_RawServer):
    """An HTTP and SOCKS5 proxy for the login me:pw, which connects only to ports of 127.0.0.1."""

    def __init__(self):
        super().__init__(_ProxyHandler)
        self.target_ports = []


class _ProxyHandler(socketserver.StreamRequestHandler):
    """Each `_accept_*` method returns the target port, and the first bytes to send to it."""

    def handle(self):
        is_socks = self.rfile.peek(1)[:1] == b"\5"
        port, initial_data = self._accept_socks() if is_socks else self._accept_http()
        self.server.target_ports.append(port)
        with socket.create_connection(("127.0.0.1", port)) as upstream, suppress(OSError):
            upstream.sendall(initial_data)
            peers = {upstream: self.connection, self.connection: upstream}
            while data := (readable := select.select(list(peers), [], [])[0][0]).recv(65536):
                peers[readable].sendall(data)

    def _accept_socks(self):
        read = self.rfile.read
        read(read(2)[1])  # the client's authentication methods
        self.wfile.write(b"\5\2")  # select username and password
        assert (read(read(2)[1]), read(read(1)[0])) == (b"me", b"pw")
        self.wfile.write(b"\1\0")  # authenticated
        read(4 if read(4)[3] == 1 else read(1)[0])  # the target's IPv4 address or host name
        port = int.from_bytes(read(2))
        self.wfile.write(b"\5\0\0\1" + bytes(6))  # connected
        return port, b""

    def _accept_http(self):
        head = _read_head(self.rfile)
        assert b"Proxy-Authorization: Basic " + b64encode(b"me:pw") in head
        port = int(head.split()[1].rpartition(b":")[2].partition(b"/")[0])
        if head.startswith(b"CONNECT"):
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            return port, b""
        return port, head.replace(b"http://127.0.0.1:%d" % port, b"", 1) + b"\r\n"
