"""JSON responses. The server emits crawled text in no other format."""

from typing import Any

from aiohttp import web

from weightcrawl.store.serialization import to_json


def build_json_response(value: Any, status: int = 200) -> web.Response:
    """Return a response with `status` and `value` as its JSON body, to be revalidated on reuse."""
    response = web.Response(body=to_json(value), status=status, content_type="application/json")
    response.headers["Cache-Control"] = "no-cache"
    return response


def build_error_response(status: int, message: str, *, retry_after: int = 0) -> web.Response:
    """Return `{"error": message}` with `status`, and a Retry-After of `retry_after` seconds."""
    response = build_json_response({"error": message}, status)
    if retry_after:
        response.headers["Retry-After"] = str(retry_after)
    return response
