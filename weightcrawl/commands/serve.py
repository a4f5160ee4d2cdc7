"""The `serve` command."""

import argparse
import logging
import socket
from ipaddress import ip_network
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from weightcrawl.cli import SearchCommand
from weightcrawl.exceptions import UserError

if TYPE_CHECKING:
    from weightcrawl.web.limits import RateLimiter

_DEFAULT_RATE = 10  # searches per second for each client of a public server
_IDLE_TIMEOUT_SECONDS = 30  # closes an idle connection, or one with an incomplete request
_SHUTDOWN_TIMEOUT_SECONDS = 5  # for requests in progress to finish
_LISTEN_BACKLOG = 1024  # connections; absorbs bursts
_MAX_REQUEST_LINE_BYTES = 32_768  # the longest query, at 12 bytes for each escaped character


class Command(SearchCommand):
    """Runs the web server for a crawl."""

    def syntax(self) -> str:
        """Return the arguments for the usage line."""
        return "[--port N] [--public [--host ADDRESS]] [--allow-origin ORIGIN] [options]"

    def short_desc(self) -> str:
        """Return the summary for the list of commands."""
        return "Serve the search page and the crawl report here, or search alone with --public"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        """Add the port, CORS and public-mode options to `parser`."""
        super().add_options(parser)
        add_option = parser.add_argument
        add_option("--port", type=int, default=8080, help="default: 8080; 0 for any")
        add_option("--public", action="store_true", help="serve search alone, under any host name")
        add_option(
            "--allow-origin",
            action="append",
            default=[],
            metavar="ORIGIN",
            help="a site whose pages may search, such as https://example.org; * for all",
        )
        add_option = parser.add_argument_group("With --public").add_argument
        add_option(
            "--host", metavar="ADDRESS", help="the address to listen on (default: 127.0.0.1)"
        )
        add_option(
            "--rate",
            type=float,
            metavar="N",
            help=f"searches per second per client ({_DEFAULT_RATE})",
        )
        add_option(
            "--proxy",
            action="append",
            metavar="NETWORK",
            help="a reverse proxy that is not on loopback, whose X-Forwarded-For is trusted",
        )
        add_option(
            "--allow-private",
            action="store_true",
            default=None,
            help="serve a crawl that was made with a login or a secret header",
        )

    def run_command(self, args: list[str], opts: argparse.Namespace) -> None:
        """Index the crawl that `opts` selects, and serve it until interrupted. Reject `args`."""
        from aiohttp import web

        from weightcrawl.search.background_updater import BackgroundIndexUpdater
        from weightcrawl.web.app import create_app

        self.reject_positional_arguments("serve", args)
        limiter = _create_rate_limiter(opts)
        origins = set(map(_parse_origin, opts.allow_origin))
        host = opts.host or "127.0.0.1"
        with _create_listener(host, opts.port) as listener:
            searcher = self.open_searcher(opts)
            updater = BackgroundIndexUpdater(
                searcher, is_public=opts.public, allows_private=bool(opts.allow_private)
            )
            updater.build_initial_index()
            url_host = f"[{host}]" if ":" in host else host
            print(f"http://{url_host}:{listener.getsockname()[1]}/  (Ctrl-C stops)", flush=True)
            logging.getLogger("aiohttp.server").addFilter(_is_server_error)
            web.run_app(
                create_app(searcher, updater, limiter=limiter, origins=origins),
                sock=listener,
                backlog=_LISTEN_BACKLOG,
                print=None,
                access_log=None,
                keepalive_timeout=_IDLE_TIMEOUT_SECONDS,
                shutdown_timeout=_SHUTDOWN_TIMEOUT_SECONDS,
                max_line_size=_MAX_REQUEST_LINE_BYTES,
            )


def _create_rate_limiter(opts: argparse.Namespace) -> RateLimiter | None:
    """Return the limiter for --public, or None. Raise UserError if `opts` are inconsistent."""
    from weightcrawl.web.limits import RateLimiter

    if not opts.public:
        for name in ("host", "rate", "proxy", "allow_private"):
            if getattr(opts, name) is not None:
                raise UserError(
                    f"--{name.replace('_', '-')} needs --public. Without it the server also "
                    "exposes the report and full records, so it listens on loopback only."
                )
        return None
    if opts.rate is not None and not opts.rate > 0:
        raise UserError(f"--rate must be greater than 0, not {opts.rate:g}.")
    try:
        proxies = [ip_network(proxy, strict=False) for proxy in opts.proxy or ()]
    except ValueError as error:
        raise UserError(f"--proxy: {error}. Pass one such as 10.0.0.5 or 10.0.0.0/8.") from None
    return RateLimiter(opts.rate or _DEFAULT_RATE, proxies)


def _parse_origin(origin: str) -> str:
    """Return `origin` as a browser serializes it in the Origin header."""
    from weightcrawl.urls.canonical import parse_seed

    if origin == "*":
        return origin
    parsed = parse_seed(origin) if "://" in origin and "*" not in origin else None
    if parsed is None or urlsplit(parsed[0]).path != "/":
        raise UserError(
            f"--allow-origin {origin} is not an origin. Pass one such as https://example.org."
        )
    return "{}://{}".format(*urlsplit(parsed[0]))


def _create_listener(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        raise UserError(
            f"Cannot use port {port} of {host}: {error}. Pass another --port or --host."
        ) from None


def _is_server_error(record: logging.LogRecord) -> bool:
    """Return False if `record` is the traceback for a malformed request, which received a 400."""
    from aiohttp.http import HttpProcessingError

    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
