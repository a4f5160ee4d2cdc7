"""Drop the links that the link policy excludes from each record."""

from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from weightcrawl.items import is_page_record
from weightcrawl.urls.policy import LinkPolicy
from weightcrawl.worker.context import get_context


class LinkPipeline:
    """Applies the `allow`, `deny` and link filters of `policy` to a record's `links`."""

    def __init__(self, policy: LinkPolicy) -> None:
        self._policy = policy

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Return the pipeline of `crawler`. Raise NotConfigured for an ordinary spider."""
        if (context := get_context(crawler)) is None:
            raise NotConfigured
        return cls(context.config.policy)

    def process_item(self, item: Any) -> Any:
        """Return `item`; if it is a page's record, without its excluded links."""
        if not self._policy.exports_all and isinstance(item, dict) and is_page_record(item):
            get_reason = self._policy.get_exclusion_reason
            item["links"] = [link for link in item.get("links", ()) if not get_reason(link["url"])]
        return item
