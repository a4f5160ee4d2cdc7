"""Ordered lists that Markdown can number. turbohtml writes any other as raw HTML."""

import re

from turbohtml import Element, Text

MAX_ITEM_NUMBER = 999_999_999  # a CommonMark list marker has at most nine digits

_INTEGER = re.compile(r"\s*([-+]?\d{1,18})", re.ASCII)


def normalize_ordered_lists(content: Element) -> None:
    """Give each `<ol>` in `content` a plain `start`, or else write its numbers as text."""
    for ordered_list in list(content.iter_elements("ol")):
        items = [child for child in ordered_list if type(child) is Element and child.tag == "li"]
        numbers = _get_item_numbers(ordered_list, items) or [1]
        ordered_list.attrs.clear()
        for item in items:
            item.attrs.pop("value", None)
        first, last = numbers[0], numbers[-1]
        is_consecutive = numbers == list(range(first, first + len(numbers)))
        if is_consecutive and first >= 0 and last <= MAX_ITEM_NUMBER:
            ordered_list.attrs["start"] = str(first)
        else:
            ordered_list.tag = "ul"
            for item, number in zip(items, numbers, strict=True):
                item.insert(0, Text(f"{number}. "))


def _get_item_numbers(ordered_list: Element, items: list[Element]) -> list[int]:
    step = -1 if "reversed" in ordered_list.attrs else 1
    number = _get_integer(ordered_list, "start", default=len(items) if step < 0 else 1)
    numbers = []
    for item in items:
        numbers.append(_get_integer(item, "value", default=number))
        number = numbers[-1] + step
    return numbers


def _get_integer(element: Element, attribute: str, default: int) -> int:
    match = _INTEGER.match(element.attr(attribute) or "")
    return int(match[1]) if match else default
