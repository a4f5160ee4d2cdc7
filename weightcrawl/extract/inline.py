"""Normalization of inline markup that would otherwise split a phrase or change a number."""

import re

from turbohtml import Element, Text

_PERMALINK_SYMBOLS = frozenset(("¶", "#", "§", "🔗", "🔗\ufe0e", "⚓", "\u200b", "\uf0c1"))
_EXPONENT = re.compile(r"[-−–+]?\d+(?:[.,/]\d+)?|[-−–+]?[a-zA-Z]")
_ORDINAL_AND_TRADEMARK_SUFFIXES = frozenset("st nd rd th e er re ère ème o a º ª tm sm".split())


def clear_permalinks(root: Element) -> None:
    """Empty the permalink icons in `root`, which are only visible on hover."""
    for link in root.select("a[href*='#']"):
        if link.text.strip() in _PERMALINK_SYMBOLS:
            link.clear()  # it may be a heading's anchor too


def rewrite_superscripts(root: Element) -> None:
    """Rewrite `10<sup>6</sup>` in `root` as `10^6`, and put a space before footnote links."""
    for sup in list(root.iter_elements("sup")):
        if not (text := sup.text.strip()):
            continue
        previous_character = next(filter(None, (node.text for node in sup.previous_siblings)), "")[
            -1:
        ]
        if sup.select_one("a") or sup.closest("a"):
            if text[:1].isalnum() and (previous_character.isalnum() or not previous_character):
                sup.insert_before(Text(" "))
        elif (
            previous_character.isalnum() or previous_character == ")"
        ) and text.lower() not in _ORDINAL_AND_TRADEMARK_SUFFIXES:
            if _EXPONENT.fullmatch(text):
                sup.insert(0, Text("^"))
            elif any(map(str.isalnum, text)) and text[0] not in "[(（【":
                sup.insert(0, Text("^("))
                sup.append(Text(")"))
