"""Static extraction of URLs from JavaScript. The code is matched with regexes, never executed."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

UNKNOWN = "\ue000"  # placeholder, in `document.write` output, for a value known only at run time

_STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`[^`$\\]*+`)"""
_NAME = r"[A-Za-z_$][\w$]*+"
_VALUE_END = r"(?=\s*+(?:[;,)}]|$)|[ \t]*+\r?\n\s*+(?![+.?]))"
_CONCATENATION = rf"{_STRING}(?:\s*\+\s*{_STRING})*+"
_LOCATION_CHANGE = (
    r"location(?:\.href)?\s*=(?!=)|location\.(?:replace|assign|href)\s*\(|navigate\s*\("
)
_WINDOW_OPEN = r"open\s*\(|showMod(?:al|eless)Dialog\s*\("

_STRING_LITERAL = re.compile(_STRING)
_COMMENT = re.compile(rf"({_STRING})|(?<![:\\])//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))")
_NAVIGATION_KEYWORD = re.compile(f"{_LOCATION_CHANGE}|{_WINDOW_OPEN}")
_NAVIGATION = re.compile(
    rf"(?:{_LOCATION_CHANGE}|{_WINDOW_OPEN})\s*(?:(?P<string>{_CONCATENATION})|(?P<name>{_NAME})){_VALUE_END}"
)
# The receiver before a navigation: a window or none, not another object or a declaration.
_WINDOW_RECEIVER = re.compile(
    r"(?:(?<![\w$.])(?:window|self|top|parent|opener|document)\b[\w.\[\]'\"]*\."
    r"|(?<![\w$.,-])(?<!, )(?<!var )(?<!let )(?<!const ))\Z"
)
_ASSIGNMENT = re.compile(
    rf"(?<![\w$.])({_NAME})\s*(?:\+=|=(?!=)\s*(?:({_CONCATENATION}){_VALUE_END})?)"
)
_TIMER_WITH_STRING = re.compile(rf"(set(?:Timeout|Interval)\s*\(\s*)({_STRING})")
_FUNCTION = re.compile(rf"function\s+({_NAME})\s*\(\s*({_NAME})?")
_CALL = re.compile(rf"(?<![\w$.])({_NAME})\s*\(((?:{_STRING}|[^()'\"])*+)\)")
_ARGUMENT = re.compile(rf"(?:^|,)\s*({_CONCATENATION})\s*(?=,|$)")
_WRITE = re.compile(r"document\.write(?:ln)?\s*\(")
_TOKEN = re.compile(rf"{_STRING}|[^\s+]")
_JUMP_MENU = re.compile(
    rf"(?:{_LOCATION_CHANGE}|{_WINDOW_OPEN})\s*(?:({_STRING})\s*\+\s*)?[\w$.\[\]]{{1,80}}\.value(?:\s*\+\s*({_STRING}))?"
    + _VALUE_END
)
_CONDITION = re.compile(r"\b(?:if|case|catch)\b|\?|&&|\|\||click|submit|change|key(?:up|down)")
_AFTER_ELSE = re.compile(r"else[\s{]*[\w.]*\Z")
_CALLBACK = re.compile(r"function\s*\(|=>")
_RUNS_ON_LOAD = re.compile(r"setTimeout|setInterval|[Ll]oad|ready|\$\(\s*function|^\s*[(!]")
_NAVIGATING_NAME = re.compile(
    r"(?i:open|goto|jump|redirect|navigat|popup|window|link|url)|(?:^|_)(?:go|nav|pop|show|view)"
    r"|Win|Page"
)
_NON_NAVIGATING_NAME = re.compile(
    r"(?i)track|log|del|remove|favo|home|share|copy|post|send|ajax|load|vote"
)
_PAGE_FILE_NAME = re.compile(
    r"[^\s<>?#]+\.(?:s?html?|(?P<program>php|aspx?|jsp|cfm|cgi|do|action))(?:[?#]|$)"
)
_URL = re.compile(r"(?:https?://|\.{0,2}/|\?\w+=)[^\s<>]*$")
_MAX_RECEIVER_LENGTH = 60  # characters before a navigation that are searched for its receiver
# Navigations of a script that are tested as redirects; each rescans the code.
_MAX_REDIRECT_CANDIDATES = 10
_CONFIRM_DISTANCE = 200  # characters; a navigation this soon after confirm() has side effects


class NavigationTarget(NamedTuple):
    """An unresolved URL that a script navigates to."""

    href: str
    is_unconditional: bool  # the navigation runs on load, without a click or a condition


def normalize_code(source: str) -> str:
    """Return `source` without comments, and with string arguments of timers inlined as code."""
    code = _COMMENT.sub(lambda match: match[1] or "", source)
    return _TIMER_WITH_STRING.sub(lambda match: f"{match[1]}{_evaluate_literals(match[2])};", code)


def may_navigate(source: str) -> bool:
    """Return whether `source` may contain a navigation. This fast test rejects most scripts."""
    keywords = "location", "open", "navigate", "showMod"
    return (
        any(map(source.__contains__, keywords)) and _NAVIGATION_KEYWORD.search(source) is not None
    )


def find_navigation_targets(code: str, on_load: str = "") -> Iterator[NavigationTarget]:
    """Yield the constant URLs that `code` navigates to, except those guarded by `confirm()`.

    `on_load` is the page's onload handler, which may call functions in `code`.
    """
    navigations = list(_find_navigations(code))
    constants = _find_string_constants(code) if any(match["name"] for match in navigations) else {}
    for index, match in enumerate(navigations):
        href = _evaluate_literals(match["string"] or constants.get(match["name"], ""))
        start = match.start()
        if href and "confirm(" not in code[max(start - _CONFIRM_DISTANCE, 0) : start]:
            may_redirect = index < _MAX_REDIRECT_CANDIDATES and match[0].startswith(
                ("location", "navigate")
            )
            yield NavigationTarget(
                href, may_redirect and _runs_unconditionally(code, start, on_load)
            )


def find_navigating_functions(code: str) -> Iterator[str]:
    """Yield the names of the functions in `code` that navigate to their first argument."""
    parts = _FUNCTION.split(code)  # a prefix, then the name, parameter and body of each function
    for name, parameter, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        target_names = {match["name"] for match in _find_navigations(body)}
        if parameter and parameter in target_names and "confirm(" not in body:
            yield name


def find_handler_hrefs(code: str, navigating_names: Collection[str]) -> Iterator[str]:
    """Yield the URLs that the click handler `code` navigates to, or passes to a function.

    `navigating_names` are the functions that are known to navigate to their first argument.
    """
    if "confirm(" in code:
        return
    yield from (target.href for target in find_navigation_targets(code))
    for name, arguments in _CALL.findall(code):
        strings = [_evaluate_literals(argument) for argument in _ARGUMENT.findall(arguments)]
        if name in navigating_names:
            yield from strings[:1]
        elif not _NON_NAVIGATING_NAME.search(name):
            has_navigating_name = _NAVIGATING_NAME.search(name)
            for string in strings:
                page = _PAGE_FILE_NAME.match(string)
                # Other functions may call a server-side script that has side effects.
                if looks_like_url(string) if has_navigating_name else page and not page["program"]:
                    yield string


def parse_jump_menu_handler(code: str) -> tuple[str, str] | None:
    """Return the prefix and suffix that the jump-menu handler `code` adds to the value.

    Return None if `code` does not navigate to the selected value.
    """
    match = _JUMP_MENU.search(code)
    return (
        (_evaluate_literals(match[1] or ""), _evaluate_literals(match[2] or "")) if match else None
    )


def looks_like_url(string: str) -> bool:
    """Return whether `string` has the form of a URL, a path or a page's file name."""
    return bool(_PAGE_FILE_NAME.match(string) or _URL.match(string))


def extract_written_markup(code: str) -> str:
    """Return the markup that `document.write` calls in `code` produce.

    `UNKNOWN` replaces each part that is not a string literal.
    """
    pieces = []
    for call in _WRITE.split(code)[1:]:
        depth = 0
        for token in _TOKEN.findall(call):
            depth += {"(": 1, ")": -1}.get(token, 0)
            if depth < 0:
                break
            pieces.append(_evaluate_literals(token) if len(token) > 1 and not depth else UNKNOWN)
    return "".join(pieces)


def _find_navigations(code: str) -> Iterator[re.Match[str]]:
    for match in _NAVIGATION.finditer(code):
        if _WINDOW_RECEIVER.search(
            code, max(match.start() - _MAX_RECEIVER_LENGTH, 0), match.start()
        ):
            yield match


def _find_string_constants(code: str) -> dict[str, str]:
    """Map each variable in `code` to its string literal, or to "" if it is not constant."""
    constants: dict[str, str] = {}
    for name, literal in _ASSIGNMENT.findall(code):
        constants[name] = "" if name in constants else literal
    return constants


def _runs_unconditionally(code: str, start: int, on_load: str) -> bool:
    """Return whether the statement at offset `start` of `code` runs on every page load."""
    preceding_code = code[:start]
    if _CONDITION.search(preceding_code) and not _AFTER_ELSE.search(preceding_code):
        return False
    if _CALLBACK.search(preceding_code) and not _RUNS_ON_LOAD.search(preceding_code):
        return False
    all_code = f"{code} {on_load}"
    return all(
        len(re.findall(rf"\b{re.escape(name)}\b", all_code)) > 1
        for name, _ in _FUNCTION.findall(preceding_code)[-1:]
    )


def _evaluate_literals(literals: str) -> str:
    """Return the value of the concatenated string `literals`."""
    value = _ESCAPE.sub(
        _decode_escape, "".join(string[1:-1] for string in _STRING_LITERAL.findall(literals))
    )
    return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _decode_escape(escape: re.Match[str]) -> str:
    if digits := escape[1] or escape[2]:
        return chr(int(digits, 16))
    return " " if escape[3] in "nrt" else escape[3]
