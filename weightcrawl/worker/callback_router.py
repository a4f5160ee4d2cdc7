"""Find the spider's callback and errback for a request that was restored from the frontier."""

from collections.abc import Callable
from typing import Any, NamedTuple

from scrapy import Request
from scrapy.http import Response
from scrapy.spiders import CrawlSpider, Rule

type Callback = Callable[..., Any]


class Route(NamedTuple):
    """Where a response goes: to `callback`, else to a rule, else to `parse_start_url`."""

    rule: int | None = None  # an index into the spider's `rules`
    callback: Callback | None = None
    errback: Callback | None = None


class CallbackRouter:
    """Dispatches to `spider` as CrawlSpider would if requests never left this process.

    `page_callbacks` are the spider's methods that use a response only through its parsed page.
    `has_own_rules` is True if the spider overrides the default `rules`.
    """

    def __init__(
        self, spider: CrawlSpider, page_callbacks: tuple[Callback, ...], *, has_own_rules: bool
    ) -> None:
        self._spider = spider
        self._page_callbacks = page_callbacks
        self.has_own_rules = has_own_rules

    def invoke_callback(self, route: Route, response: Response, cb_kwargs: dict[str, Any]) -> Any:
        """Call the callback of `route` with `response` and `cb_kwargs`, and return its output."""
        if route.callback:
            return route.callback(response, **cb_kwargs)
        spider = self._spider
        if (rule := self._get_rule(route)) is None:
            return spider.parse_with_rules(response, spider.parse_start_url, cb_kwargs)
        response.meta.update(rule=route.rule, rule_name=rule.name)
        callback = self._resolve_method(rule.callback)
        return spider.parse_with_rules(response, callback, rule.cb_kwargs | cb_kwargs, rule.follow)

    def get_errback(self, route: Route) -> Callback | None:
        """Return the errback of `route`, or else that of its rule, or None."""
        rule = self._get_rule(route)
        return route.errback or (self._resolve_method(rule.errback) if rule else None)

    def needs_any_media_type(self, route: Route) -> bool:
        """Return True if the callback of `route` may use a body that no parser supports."""
        rule = self._get_rule(route)
        callback = route.callback or (self._resolve_method(rule.callback) if rule else None)
        return callback is not None and callback not in self._page_callbacks

    def build_link_requests(self, urls: list[str]) -> list[Request]:
        """Return requests for `urls` that no rule extracted: the links of a 304, or of JSON."""
        meta = {} if self.has_own_rules else {"rule": 0}
        return [Request(url, meta=meta) for url in urls]

    def _get_rule(self, route: Route) -> Rule | None:
        rules = self._spider.rules
        return None if route.rule is None or route.rule >= len(rules) else rules[route.rule]

    def _resolve_method(self, method: Callback | str | None) -> Callback | None:
        return getattr(self._spider, method, None) if isinstance(method, str) else method
