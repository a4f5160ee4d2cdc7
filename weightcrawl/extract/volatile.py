"""Values that differ between two requests for one page: render times, counters and session ids."""

import re

MASK = "\0"

_COUNT = r"(?<![\d,.])\d[\d,.]*+"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?"
_VOLATILE_VALUE = re.compile(
    rf"""(?:generated|rendered|cached|printed|retrieved|(?:current|server)\ time)\b
        [^\n]{{0,40}}?{_CLOCK}
    | (?:generated|rendered|served|processed|(?:render|load|generation)\ time:?)
        (?:\ in)?\ {_COUNT}\ ?(?:ms|s|secs?|(?:milli)?seconds?)\b
    | {_COUNT}\ (?:page\ ?)?views?\b | \b(?:views|visitor(?:\ number|\ no\.)?):?\ \#?{_COUNT}
    | \b(?:viewed|accessed)\ {_COUNT}\ times?
    | {_COUNT}\ (?:second|minute|hour)s?\ ago
    | \bsession(?:\ ?id|\ token)?[:=]?\ ?(?=[a-z]*\d)\w{{6,}}
    | (?:浏览|阅读|访问|点击)(?:次数|量|数)?[:：\ (（]*{_COUNT}(?![^\W次])
    | {_COUNT}\ ?次(?:浏览|阅读|访问)
    | (?:生成|当前|打印)(?:时间|于)[^\n]{{0,20}}?{_CLOCK}
    | (?:页面|执行|生成)(?:耗时|用时)[:：\ ]*{_COUNT}
    | {_COUNT}\ ?(?:秒|分钟|小时)前""",
    re.IGNORECASE | re.VERBOSE,
)
# In main content these are often facts: a pass for "10 visits", a batter's "Hits: 143".
_BOILERPLATE_COUNTER = re.compile(
    rf"{_COUNT} (?:page ?)?visits?\b|\b(?:visits|hits|visitors):? #?{_COUNT}"
    rf"|\b(?:visited|read) {_COUNT} times?",
    re.IGNORECASE,
)
# Two different pages may differ only in these, but one page changes in them without an edit.
_ACTIVITY = re.compile(
    r"\b(?:online|downloads|likes|followers|members|posts|ago|now|today)\b|\d:\d\d|在线|[钟时天]前",
    re.IGNORECASE,
)
_DIGIT = re.compile(r"\d")


def mask_volatile_values(line: str, *, is_boilerplate: bool = False) -> str:
    """Return `line` with `MASK` for each volatile value and its label.

    With `is_boilerplate`, ambiguous labels such as "visits" count too.
    """
    if not _DIGIT.search(line):
        return line
    line = _VOLATILE_VALUE.sub(MASK, line)
    return _BOILERPLATE_COUNTER.sub(MASK, line) if is_boilerplate else line


def may_change_without_edit(line: str) -> bool:
    """Return whether the boilerplate `line` has a volatile value, a time or an activity count."""
    return bool(_ACTIVITY.search(line)) or mask_volatile_values(line, is_boilerplate=True) != line
