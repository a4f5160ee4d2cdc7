"""The link extractor of the weighted spider's rule."""

from scrapy.http import Response
from scrapy.link import Link

from weightcrawl.extract.directives import get_refresh_target
from weightcrawl.parsers.page import Page
from weightcrawl.scrapy_utils.charset import get_charset
from weightcrawl.scrapy_utils.headers import get_header
from weightcrawl.worker.visit import get_visit


class PageLinkExtractor:
    """Extracts the links that a browser would find, from the parse that gives the page's record.

    They include frames, refreshes and scripted navigation. A site parser's `follow` replaces them.
    """

    def extract_links(self, response: Response) -> list[Link]:
        """Return the links of `response`; in a weighted crawl, only those new to the frontier."""
        visit = get_visit(response)
        if visit is None or (page_builder := visit.page_builder) is None:
            content_type = get_header(response, b"Content-Type")
            page = Page(response.url, response.body, content_type, charset=get_charset(response))
            return [Link(link["url"], link["text"]) for link in page.html.links]
        page = page_builder.page
        parse_result = page_builder.parse_result
        links = page.html.links if page.is_html else []
        urls = parse_result.follow if parse_result else [link["url"] for link in links]
        if refresh_target := get_refresh_target(page.headers.get("refresh", ""), page.base_url):
            urls = [*urls, refresh_target]
        if not (new_urls := visit.filter_new_links(urls)):
            return []
        text_by_url = {link["url"]: link["text"] for link in links}
        return [Link(url, text_by_url.get(url, "")) for url in new_urls]
