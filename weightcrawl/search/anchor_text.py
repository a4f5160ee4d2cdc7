"""The anchor text of the links that point to each page."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from weightcrawl.store.serialization import compress_bytes, decompress_bytes

_MAX_ANCHOR_TEXT_LENGTH = 200  # characters; bounds the index size for a link around a paragraph


class AnchorTextCounter:
    """Counts the links of all pages by target URL and anchor text."""

    def __init__(self) -> None:
        self._counts = Counter[str]()  # keyed by "<target URL> <anchor text>"

    def add_record(self, record: Mapping[str, Any]) -> bytes:
        """Count the links of `record`, except self-links, and return them serialized.

        The next update passes the result to `add_serialized` instead of reading the record again.
        """
        page_url = record["url"]
        keys = [
            f"{link['url']} {link['text'][:_MAX_ANCHOR_TEXT_LENGTH]}"
            for link in record.get("links") or ()
            if type(link) is dict
            and link.get("url", page_url) != page_url
            and type(link.get("text")) is str
        ]
        self._counts.update(keys)
        return compress_bytes("\0".join(keys).encode())

    def add_serialized(self, serialized_links: bytes) -> None:
        """Count `serialized_links`, a return value of `add_record`."""
        self._counts.update(decompress_bytes(serialized_links).decode().split("\0"))

    def group_by_page(self, page_ids: Mapping[str, int]) -> defaultdict[int, dict[str, int]]:
        """Return `{page id: {anchor text: link count}}`.

        `page_ids` maps URLs to page ids, including the URLs of redirects and duplicates.
        """
        counts_by_page = defaultdict[int, dict[str, int]](dict)
        for key, count in self._counts.items():
            url, _, text = key.partition(" ")
            if url in page_ids:
                text_counts = counts_by_page[page_ids[url]]
                text_counts[text] = text_counts.get(text, 0) + count
        return counts_by_page
