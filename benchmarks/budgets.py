"""Crawl sites that tempt a crawler to use too much, each under a cap. Name cases to run only those.

It exits with 1 if a crawl passes its cap or loses a page. The hosts are 127.x.y.z, as on Linux.
"""

import asyncio
import gzip
import random
import resource
import sys
import tempfile
from pathlib import Path

from aiohttp import web
from servers import make_html_response, start_server
from timing import OUTPUT, build_crawl_command, measure_command

WORDS = "Some words that fill this page, much as a real article's would. "
CASES = {}


def register_case(megabytes):
    def add_case(function):
        CASES[function.__name__] = function, megabytes
        return function

    return add_case


def crawl_hosts(count, handle, directory, robots=lambda request: "", launcher=()):
    """One page on each of `count` hosts."""

    async def handle_request(request):
        if request.path == "/robots.txt":
            return web.Response(text=robots(request))
        return await handle(request)

    hosts = [f"127.1.{n // 250}.{n % 250 + 1}" for n in range(count)]
    with start_server(handle_request, hosts) as origins:
        Path(directory, "hosts.txt").write_text("\n".join(origins))
        return measure_command(
            [*launcher, *build_crawl_command(seeds="hosts.txt")], directory
        ), count


def crawl_site(count, serve_page, directory, *options):
    async def handle_request(request):
        name = request.path[1:]
        return serve_page(request, int(name)) if name.isdigit() else web.Response(status=404)

    with start_server(handle_request) as (origin,):
        return measure_command(build_crawl_command(*options, seed=f"{origin}/0"), directory), count


def make_tree_links(n, count):
    return "".join(f'<a href="{k}">more</a>' for k in range(20 * n + 1, min(20 * n + 21, count)))


async def serve_small_page(request):
    return make_html_response(f"<title>{request.host}</title>{WORDS}")


def make_large_page():
    return f"<p>{WORDS * 15}</p>".encode() * 10_300


@register_case(400)
def robots(directory):
    """1,000 hosts, each with its own 100 kB robots.txt of wildcards"""

    def get_robots_text(request):
        mark = hash(request.host) % 10**6
        return "User-agent: *\n" + "".join(f"Disallow: /*{mark}*{n}*x$\n" for n in range(3700))

    return crawl_hosts(1000, serve_small_page, directory, get_robots_text)


@register_case(800)
def bodies(directory, *, is_compressed=False):
    """200 hosts with a 10 MB page each"""
    body = gzip.compress(make_large_page()) if is_compressed else make_large_page()
    headers = {"Content-Type": "text/html"} | (
        {"Content-Encoding": "gzip"} if is_compressed else {}
    )

    async def serve_page(request):
        await asyncio.sleep(1)  # so that all are in progress before the first arrives
        response = web.StreamResponse(headers=headers)
        await response.prepare(request)
        for start in range(0, len(body), 1 << 18):
            await response.write(body[start : start + (1 << 18)])
        return response

    return crawl_hosts(200, serve_page, directory)


@register_case(800)
def packed_bodies(directory):
    """The same pages, each gzipped to under 100 kB"""
    return bodies(directory, is_compressed=True)


@register_case(300)
def cookies(directory):
    """2,000 pages that each set a cookie, on a server with an 8 kB limit on headers"""

    def serve_page(request, n):
        if sum(len(name) + len(value) + 4 for name, value in request.raw_headers) > 8000:
            return web.Response(status=400)
        response = make_html_response(f"<title>Page {n}</title>{WORDS}{make_tree_links(n, 2000)}")
        response.set_cookie(f"seen_page_{n}", "x" * 32)
        return response

    return crawl_site(2000, serve_page, directory)


@register_case(400)
def sockets(directory):
    """5,000 hosts under ulimit -n 1024"""
    launcher = ("sh", "-c", 'ulimit -n 1024 && exec "$@"', "sh")
    return crawl_hosts(5000, serve_small_page, directory, launcher=launcher)


@register_case(300)
def numbers(directory):
    """600 pages of 0.7 MB full of numbers, each linking to the next"""

    def serve_page(request, n):
        figures = " ".join(map(str, random.Random(n).sample(range(10**8, 10**9), 70_000)))
        return make_html_response(f'<p>{figures}</p><a href="{min(n + 1, 599)}">next</a>')

    return crawl_site(600, serve_page, directory)


@register_case(800)
def sql_feed(directory):
    """400 pages of 1 MB to a .sqlite feed"""
    text = f"<p>{WORDS * 15}</p>" * 1030

    def serve_page(request, n):
        return make_html_response(f"<h1>Page {n}</h1>{text}{make_tree_links(n, 400)}")

    return crawl_site(400, serve_page, directory, "-O", "pages.sqlite", "-O", OUTPUT)


if __name__ == "__main__":
    max_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (max_files, max_files))  # for the servers
    has_failed = False
    for name in sys.argv[1:] or CASES:
        function, cap = CASES[name]
        with tempfile.TemporaryDirectory() as directory:
            (seconds, megabytes, records, _), pages = function(directory)
        is_within = megabytes <= cap and records == pages
        has_failed = has_failed or not is_within
        print(
            f"{name:14}{seconds:6.1f} s{megabytes:6.0f} of {cap} MB{records:6} of {pages:<5} pages"
            f"  {'ok  ' if is_within else 'OVER'}  {function.__doc__}",
            flush=True,
        )
    sys.exit(has_failed)
