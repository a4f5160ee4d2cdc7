"""Servers on loopback, in a thread of the benchmark, which otherwise only waits."""

import asyncio
import gzip
import socket
import ssl
import tempfile
import threading
from contextlib import contextmanager
from urllib.parse import urlsplit

import aiohttp
import trustme
import uvloop
from aiohttp import web
from timing import ENVIRONMENT, build_crawl_command, measure_command


@contextmanager
def start_server(handler, hosts=("127.0.0.1",), tls=None):
    """Yield the origin of each host."""
    loop = uvloop.new_event_loop()
    listeners = [socket.create_server((host, 0), backlog=1024) for host in hosts]

    async def start_servers():
        server = web.Server(handler, access_log=None)
        for listener in listeners:
            await loop.create_server(server, sock=listener, ssl=tls, backlog=1024)

    loop.run_until_complete(start_servers())
    threading.Thread(target=loop.run_forever, daemon=True).start()
    yield ["{}://{}:{}".format("https" if tls else "http", *s.getsockname()) for s in listeners]


def make_html_response(text):
    return web.Response(text=text, content_type="text/html")


@contextmanager
def start_relay(seed, latency, is_secure):
    """Yield the URL of a copy of the site, in memory, behind latency or TLS and gzip."""
    parts, copies = urlsplit(seed), {}
    origin = f"{parts.scheme}://{parts.netloc}"

    async def handle_request(request):
        if request.raw_path not in copies:
            async with aiohttp.request("GET", origin + request.raw_path) as response:
                body, headers = await response.read(), {"Content-Type": response.content_type}
            if is_secure:
                body, headers["Content-Encoding"] = gzip.compress(body, 6), "gzip"
            copies[request.raw_path] = {"body": body, "status": response.status, "headers": headers}
        await asyncio.sleep(latency)
        return web.Response(**copies[request.raw_path])

    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    with (
        start_server(handle_request, tls=tls if is_secure else None) as (copy,),
        authority.cert_pem.tempfile() as ENVIRONMENT["SSL_CERT_FILE"],
    ):
        with tempfile.TemporaryDirectory() as directory:
            measure_command(
                build_crawl_command(seed=seed.replace(origin, copy)), directory
            )  # fills the copy
        yield seed.replace(origin, copy)
