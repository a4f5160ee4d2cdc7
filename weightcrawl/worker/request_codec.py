"""Serialize requests for the frontier, with the attributes that a spider or middleware set."""

import logging
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import orjson
from scrapy import Request, Spider
from scrapy.spiders import CrawlSpider

from weightcrawl.frontier.results import Lease
from weightcrawl.scrapy_utils.meta_keys import KEY_PREFIX
from weightcrawl.store.serialization import compute_digest
from weightcrawl.urls.canonical import get_origin
from weightcrawl.utils.redact import is_secret_name
from weightcrawl.worker.callback_router import Route

logger = logging.getLogger(__name__)

# Requests that share a URL get distinct frontier keys: the URL, this marker and a digest.
_KEY_MARKER = "#request-"
_KEY_DIGEST_LENGTH = 16  # hexadecimal digits; stored keys depend on it
_CALLBACK_ATTRIBUTES = ("callback", "errback")
_SECRET_META_KEYS = ("http_user", "http_pass", "ftp_password", "proxy_headers")
# These keys describe one download, so they are meaningless on a request that copied them.
_TRANSIENT_META_KEYS = frozenset(
    """rule rule_name depth verbatim_url is_start_request download_slot download_latency
    redirect_times redirect_ttl redirect_urls redirect_reasons cache_timestamp retry_times
    skip_dupefilter_once""".split()
)
# Reject dataclasses and datetimes, which would be deserialized as other types.
_STRICT_JSON_OPTIONS = orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_PASSTHROUGH_DATETIME


class SerializedRequest(NamedTuple):
    """A request in the form that the frontier stores."""

    key: str  # the URL, with a suffix unless the request is deduplicated by URL alone
    data: bytes  # JSON; empty for a default GET request
    has_custom_route: bool  # True if its callback, errback or rule is not the default


class RequestLostError(Exception):
    """Part of a request was kept only in the memory of another process."""


class RequestCodec:
    """Serializes the requests of `spider` as JSON. Secrets and non-JSON values stay in memory.

    `has_own_rules` is True if `spider` overrides the default `rules`.
    """

    def __init__(self, spider: Spider, *, has_own_rules: bool) -> None:
        self._spider = spider
        self._has_own_rules = has_own_rules
        self._in_memory_requests: dict[str, Request] = {}  # by frontier key
        self._retry_requests: dict[int, Request] = {}  # by URL id; the spider may have changed them
        self._warned_parts: set[str] = set()

    def serialize_request(
        self, url: str, request: Request, *, is_seed: bool = False
    ) -> SerializedRequest:
        """Serialize `request`, whose canonical URL is `url`. `is_seed` marks a start request."""
        fields: dict[str, Any] = {}
        unstorable_parts: list[str] = []
        self._serialize_route(request, fields, unstorable_parts, is_seed)
        has_custom_route = bool(fields or unstorable_parts)
        self._serialize_attributes(request, fields, unstorable_parts)
        skips_deduplication = request.dont_filter and "callback" in fields and not is_seed
        if request.meta.get("skip_dupefilter_once") and not is_seed:
            skips_deduplication = True
            fields["retry_times"] = request.meta.get("retry_times", 0)
        if unstorable_parts:
            fields["unstored"] = unstorable_parts
        data = orjson.dumps(fields) if fields else b""
        key = url
        if request.method != "GET" or skips_deduplication:
            key += _KEY_MARKER + compute_digest(data + request.body).hex()[:_KEY_DIGEST_LENGTH]
        if unstorable_parts:
            self._keep_in_memory(key, request, unstorable_parts)
        return SerializedRequest(key, data, has_custom_route)

    def deserialize_request(self, lease: Lease) -> tuple[Request, Route]:
        """Return the request of `lease`, without callbacks, and the route for its response.

        Raise RequestLostError if an unstored part is not in this process's memory.
        """
        fields = orjson.loads(lease.request) if lease.request else {}
        has_default_rule = lease.provenance.depth > 0 and not self._has_own_rules
        rule_index = fields.get("rule", 0 if has_default_rule else None)
        url = lease.url.partition(_KEY_MARKER)[0]
        original = self._retry_requests.pop(lease.id, None)
        if original is None and "unstored" in fields:
            original = self._in_memory_requests.get(lease.url)
            if original is None:
                raise RequestLostError(f"its {', '.join(fields['unstored'])} cannot be stored")
        added_meta: dict[str, Any] = {"verbatim_url": True}
        if retry_times := fields.get("retry_times", 0) + lease.attempts:
            added_meta["retry_times"] = retry_times  # Scrapy's get_retry_request() reads it
        if original is not None:
            meta = _get_persistent_meta(original.meta) | added_meta
            route = Route(
                rule_index,
                _get_user_callback(original.callback),
                _get_user_callback(original.errback),
            )
            return original.replace(url=url, meta=meta, callback=None, errback=None), route
        request = Request(
            url,
            method=fields.get("method", "GET"),
            headers=fields.get("headers"),
            meta=fields.get("meta", {}) | added_meta,
            cb_kwargs=fields.get("cb_kwargs"),
        )
        callback = getattr(self._spider, fields.get("callback", ""), None)
        errback = getattr(self._spider, fields.get("errback", ""), None)
        return request, Route(rule_index, callback, errback)

    def keep_retry_request(self, lease: Lease, request: Request) -> None:
        """Use `request`, made unconditional, when this process next leases the URL of `lease`."""
        for name in (b"If-None-Match", b"If-Modified-Since"):
            request.headers.pop(name, None)
        self._retry_requests[lease.id] = request

    def serialize_redirect(self, lease: Lease, target: str) -> bytes:
        """Return the request of `lease` as a GET for `target`; across origins, without headers."""
        if not lease.request:
            return b""
        fields = orjson.loads(lease.request)
        is_same_origin = get_origin(target) == lease.host
        if original := self._in_memory_requests.get(lease.url):
            redirected = original.replace(method="GET", body=b"")
            if not is_same_origin:
                redirected = redirected.replace(headers={}, cookies={})
            self._in_memory_requests[target] = redirected
        removed = ("method",) if is_same_origin else ("method", "headers")
        return orjson.dumps({name: value for name, value in fields.items() if name not in removed})

    def _serialize_route(
        self, request: Request, fields: dict[str, Any], unstorable_parts: list[str], is_seed: bool
    ) -> None:
        """Add the callback, errback and rule of `request` to `fields` or `unstorable_parts`."""
        for attribute in _CALLBACK_ATTRIBUTES:
            if method := _get_user_callback(getattr(request, attribute)):
                name = getattr(method, "__name__", "")
                if getattr(self._spider, name, None) == method:
                    fields[attribute] = name
                else:
                    unstorable_parts.append(attribute)
        rule_index = request.meta.get("rule")
        if not is_seed and (rule_index != 0 or self._has_own_rules):
            fields["rule"] = rule_index

    def _serialize_attributes(
        self, request: Request, fields: dict[str, Any], unstorable_parts: list[str]
    ) -> None:
        """Add the other attributes of `request` to `fields` or `unstorable_parts`."""
        meta = _get_persistent_meta(request.meta)
        if not self._has_own_rules:
            meta.pop("link_text", None)
        if request.method != "GET":
            fields["method"] = request.method
        if request.cookies:
            unstorable_parts.append("cookies")
        if request.body:
            unstorable_parts.append("body")  # a form may contain a password
        for raw_name, values in request.headers.items():
            name = raw_name.decode("latin-1")
            if is_secret_name(name) or not all(value.isascii() for value in values):
                unstorable_parts.append(f"{name} header")
            else:
                headers = fields.setdefault("headers", {})
                headers[raw_name.decode()] = [value.decode() for value in values]
        for attribute, mapping in (("meta", meta), ("cb_kwargs", request.cb_kwargs)):
            for key, value in mapping.items():
                is_secret = key in _SECRET_META_KEYS or (key == "proxy" and "@" in str(value))
                if is_secret or not _survives_json_round_trip({key: value}):
                    unstorable_parts.append(f"{attribute}[{key!r}]")
                else:
                    fields.setdefault(attribute, {})[key] = value

    def _keep_in_memory(self, key: str, request: Request, unstorable_parts: list[str]) -> None:
        """Keep `request` under `key`, and warn once about each of `unstorable_parts`."""
        meta = _get_persistent_meta(request.meta)
        self._in_memory_requests.setdefault(key, request.replace(meta=meta))
        if new_parts := [part for part in unstorable_parts if part not in self._warned_parts]:
            self._warned_parts.update(new_parts)
            logger.warning(
                "A request's %s cannot be stored, so after a kill, or in another worker, it fails"
                " as request_lost. Set secrets in a downloader middleware, and use JSON values.",
                ", ".join(new_parts),
            )


def _get_persistent_meta(meta: Mapping[str, Any]) -> dict[str, Any]:
    """Return a copy of `meta` without transient, private and weightcrawl's own keys."""
    return {
        key: value
        for key, value in meta.items()
        if key not in _TRANSIENT_META_KEYS and not str(key).startswith((KEY_PREFIX, "_"))
    }


def _get_user_callback(method: Callable[..., Any] | None) -> Callable[..., Any] | None:
    """Return `method`, or None if it is one by which CrawlSpider dispatches to its rules."""
    return None if getattr(method, "__module__", None) == CrawlSpider.__module__ else method


def _survives_json_round_trip(value: object) -> bool:
    try:
        return bool(orjson.loads(orjson.dumps(value, option=_STRICT_JSON_OPTIONS)) == value)
    except TypeError:
        return False
