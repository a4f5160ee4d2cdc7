"""Normalize links and images to absolute URLs, and remove those without a usable target."""

import re
from urllib.parse import quote

from turbohtml import Element

from weightcrawl.urls.canonical import BaseUrl

# Lazy-loaded images have a placeholder in `src`, so it comes last.
_SOURCE_ATTRIBUTES = (
    "data-src",
    "data-original",
    "data-lazy-src",
    "data-actualsrc",
    "data-url",
    "src",
)
_SRCSET_ATTRIBUTES = ("data-srcset", "srcset")
_SPACER_SIZES = ("0", "1", "2", "0px", "1px")  # the width or height of a spacer or a tracking pixel
_BLOCKS = ("h1", "h2", "h3", "h4", "h5", "h6", "p", "pre", "table")
_BACKLINK_TEXTS = frozenset(("", "↩", "↩\ufe0e", "↑", "^"))
# In a URL that a chunk boundary cuts, these would open a tag or a code span.
# Consecutive spaces make turbohtml write a table cell's link as HTML.
_MARKUP_IN_URL = re.compile(r"[<>`\f\xad\ufdd0]| {2,}")
_IGNORED_IN_URL = re.compile(r"[\t\n\r]")  # as in the URL Standard


def normalize_images(content: Element, base: BaseUrl) -> None:
    """Resolve the images in `content` against `base`, and remove spacers and duplicates."""
    previous_url = None
    for image in content.select("img"):
        url = _get_image_url(image, base)
        if (
            url is None
            or url == previous_url
            or image.attr("width") in _SPACER_SIZES
            or image.attr("height") in _SPACER_SIZES
        ):
            image.extract()  # a lazy-loaded image often has a duplicate in <noscript>
        else:
            alt = " ".join((image.attr("alt") or "").replace("\xad", "").split())
            image.replace_with(Element("img", {"src": _encode_markup(url), "alt": alt}))
            previous_url = url


def _get_image_url(image: Element, base: BaseUrl) -> str | None:
    for name in (*_SOURCE_ATTRIBUTES, *_SRCSET_ATTRIBUTES):
        if value := (image.attr(name) or "").strip():
            href = value.split()[0].rstrip(",") if name in _SRCSET_ATTRIBUTES else value
            if not href.startswith(("data:", "#")) and (url := base.resolve_href(href)):
                return url
    return None


def normalize_links(content: Element, base: BaseUrl) -> None:
    """Resolve the links in `content` against `base`, in a form that Markdown can express."""
    urls_by_href: dict[str, str | None] = {}
    for link in content.select("a[href]"):
        href, _, fragment = (link.attr("href") or "").partition("#")
        if href not in urls_by_href:
            is_contact = href[:7].lower().startswith(("mailto:", "tel:"))
            urls_by_href[href] = href if is_contact else base.resolve_href(href.strip())
        if link.text.strip() in _BACKLINK_TEXTS and not link.select_one("img"):
            # Drop a footnote backlink, but keep the whitespace of an empty link.
            link.replace_with(*([] if link.text.strip() else link))
        elif url := urls_by_href[href]:
            link.attrs["href"] = _encode_markup(f"{url}#{fragment.strip()}" if fragment else url)
        else:
            link.unwrap()
    for link in content.select("a[title]"):
        del link.attrs["title"]
    for block in content.iter_elements(_BLOCKS):
        if block_link := block.closest("a"):
            _move_link_into_block(block_link)
    for link in content.select("code a[href]"):  # Markdown has no links within code
        if code := link.closest("code"):
            code.tag = "span"
            link.wrap_children(Element("code"))


def _encode_markup(url: str) -> str:
    return _MARKUP_IN_URL.sub(lambda match: quote(match[0]), _IGNORED_IN_URL.sub("", url))


def _move_link_into_block(link: Element) -> None:
    """Move `link` into its first heading or paragraph, as Markdown links cannot hold blocks."""
    heading = link.select_one("h1,h2,h3,h4,h5,h6") or link.select_one("p")
    if heading is not None and (href := link.attr("href")):
        heading.wrap_children(Element("a", {"href": href}))
    link.tag = "div"
