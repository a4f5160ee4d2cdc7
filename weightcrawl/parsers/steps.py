"""Decorators that add preprocessing and postprocessing steps to a `parse` method."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from weightcrawl.parsers.base import Parsed
from weightcrawl.parsers.page import Page

ParseMethod = Callable[[Any, Page], Parsed]


def before(*steps: Callable[[str], str]) -> Callable[[ParseMethod], ParseMethod]:
    """Return a decorator that passes the page's source through `steps` before parsing."""

    def wrap_parse(parse: ParseMethod) -> ParseMethod:
        @wraps(parse)
        def preprocess_and_parse(self: Any, page: Page) -> Parsed:
            text = page.text
            for step in steps:
                text = step(text)
            # The fields that the parser leaves out must come from the cleaned source too.
            page.replace_text(text)
            return parse(self, page)

        return preprocess_and_parse

    return wrap_parse


def after(*steps: Callable[[Parsed], Parsed | None]) -> Callable[[ParseMethod], ParseMethod]:
    """Return a decorator that passes the result of `parse` through `steps`, in order.

    A step either modifies the result and returns None, or returns a replacement.
    """

    def wrap_parse(parse: ParseMethod) -> ParseMethod:
        @wraps(parse)
        def parse_and_postprocess(self: Any, page: Page) -> Parsed:
            parsed = parse(self, page)
            for step in steps:
                parsed = step(parsed) or parsed
            return parsed

        return parse_and_postprocess

    return wrap_parse
