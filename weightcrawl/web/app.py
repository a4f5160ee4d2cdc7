"""The aiohttp application: its routes, response headers and access control."""

import asyncio
import re
from collections.abc import AsyncIterator, Collection
from importlib.resources import files

from aiohttp import web
from aiohttp.typedefs import Handler
from xxhash import xxh3_64_hexdigest

from weightcrawl.exceptions import UserError
from weightcrawl.search.background_updater import BackgroundIndexUpdater
from weightcrawl.search.searcher import Searcher
from weightcrawl.web.limits import RateLimiter
from weightcrawl.web.report_api import ReportEndpoint
from weightcrawl.web.responses import build_error_response
from weightcrawl.web.search_api import SearchEndpoints

_LOOPBACK_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP", "Via")
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}
_MEDIA_TYPES = {
    "html": "text/html",
    "js": "text/javascript",
    "css": "text/css",
    "svg": "image/svg+xml",
}
_PUBLIC_FILES = "icon.svg style.css common.js search.js widget.js box.js box.css".split()
_LOCAL_ONLY_FILES = "local.js details.js report.js".split()


def create_app(
    searcher: Searcher,
    updater: BackgroundIndexUpdater,
    *,
    limiter: RateLimiter | None = None,
    origins: Collection[str] = (),
) -> web.Application:
    """Return an application that serves `searcher`, and runs `updater` for its lifetime.

    With a `limiter` it is public: any client may search, and no report or record is served.
    `origins` may call `/api/search` cross-origin; "*" allows all.
    """
    is_public = limiter is not None
    middlewares = (
        [_convert_user_errors] if is_public else [_require_local_client, _convert_user_errors]
    )
    app = web.Application(middlewares=middlewares)
    endpoints = SearchEndpoints(searcher, updater, limiter)
    app.router.add_get("/api/search", endpoints.handle_search)
    app.router.add_get("/", _create_static_handler("public.html" if is_public else "local.html"))
    for filename in _PUBLIC_FILES if is_public else _PUBLIC_FILES + _LOCAL_ONLY_FILES:
        app.router.add_get(f"/{filename}", _create_static_handler(filename))
    if not is_public:
        app.router.add_get("/api/page", endpoints.handle_page)
        app.router.add_get("/api/report", ReportEndpoint(searcher.database_location).handle_report)

    async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_SECURITY_HEADERS)
        if origins and request.path == "/api/search":
            response.headers["Vary"] = "Origin"
            origin = "*" if "*" in origins else request.headers.get("Origin")
            if origin in origins:
                response.headers["Access-Control-Allow-Origin"] = str(origin)

    async def run_updater(app: web.Application) -> AsyncIterator[None]:
        task = asyncio.create_task(updater.run_forever())
        yield
        task.cancel()

    app.on_response_prepare.append(add_headers)
    app.cleanup_ctx.append(run_updater)
    return app


@web.middleware
async def _require_local_client(request: web.Request, handler: Handler) -> web.StreamResponse:
    # The Host check prevents DNS rebinding, by which another site could read the crawl.
    if not _LOOPBACK_HOST.fullmatch(request.host):
        return build_error_response(403, "The Host header must be 127.0.0.1 or localhost.")
    if any(name in request.headers for name in _PROXY_HEADERS):
        return build_error_response(403, "Proxied requests need a server started with --public.")
    return await handler(request)


@web.middleware
async def _convert_user_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except UserError as error:
        return build_error_response(400, str(error))


def _create_static_handler(filename: str) -> Handler:
    body = files(__package__).joinpath("static").joinpath(filename).read_bytes()
    etag = xxh3_64_hexdigest(body)
    media_type = _MEDIA_TYPES[filename.rpartition(".")[2]]

    async def handle_request(request: web.Request) -> web.Response:
        if any(tag.value == etag for tag in request.if_none_match or ()):
            response = web.Response(status=304)
        else:
            response = web.Response(body=body, content_type=media_type, charset="utf-8")
        response.etag = etag
        # Other origins load the widget's modules, and static files contain no crawl data.
        response.headers.update({"Cache-Control": "no-cache", "Access-Control-Allow-Origin": "*"})
        return response

    return handle_request
