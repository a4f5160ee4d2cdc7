"""The author and the dates in the visible text, in the short lines around the headline."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from weightcrawl.extract.metadata.dates import find_dates, has_year
from weightcrawl.extract.text_spans import collapse_whitespace

# Lines that are searched before and after the headline, and on each side of the content's end.
_LINES_BEFORE_HEADLINE = 3
_LINES_AFTER_HEADLINE = 25
_LINES_AROUND_END = 6
# Characters that are searched after the headline, and on each side of the content's end.
_HEADLINE_WINDOW_LENGTH = 2500
_END_WINDOW_LENGTH = 600
# Characters that are searched for a byline if there is no headline to start from.
_PAGE_WINDOW_LENGTH = 5000
# Characters after a label such as "Posted" in which its date is expected.
_DATE_WINDOW_LENGTH = 60
# Sentences between the headline and an unlabelled date, to allow for a summary or a caption.
_MAX_SENTENCE_COUNT = 1
# Characters in a line of a byline, and in the label of a date; longer text is prose.
_MAX_LINE_LENGTH = 160
_MAX_LABEL_LENGTH = 20
# Characters in a line that is taken as the headline.
_MIN_HEADLINE_LENGTH = 5
# Characters that are searched for a name, and characters in the name.
_MAX_NAME_FIELD_LENGTH = 300
_MAX_NAME_LENGTH = 100
# Words in each comma-separated name; more words are a sentence.
_MAX_NAME_WORDS = 6

# Most pages have no byline, so the patterns run only on text with a year or one of these.
_CREDIT_HINTS = (
    "\nBy",
    "\nby ",
    "\nBY",
    "ten by",
    "sted by",
    "\nAut",
    "\nVon ",
    "\nPar ",
    "\nPor ",
)
_ALL_CREDIT_HINTS = (*_CREDIT_HINTS, "\nАвтор", "者", "撰", "文/", "文／")
_BYLINE_LABEL = re.compile(
    r"(?:发布时间|发布日期|发表时间|添加时间|更新时间|时间|日期|来源|作者) ?[：:]|Posted |Published"
)
_FIELD_OR_BREADCRUMB = re.compile(r"[>»]|^\W*\w{2,5} ?[：:]$|来源[：:]|作者[：:]|位置[：:]")

_PUBLISHED_LABELS = ("\nPublished", "\nPosted")
_CHINESE_PUBLISHED_LABELS = ("发布时间", "发布日期", "发表时间")

_CREDIT = re.compile(
    r"(?:(?:^|[|•·] ?|(?<=\d),? )(?:By|by|BY|Von|Par|Por)\b:?"
    r"|\b(?i:(?:written|posted|published|submitted|started|post) ?by\b:?|thread starter)"
    r"|^(?:Authors?|Auth?or|Auteur|Автор) ?:|(?:(?<!原)作 ?者|撰稿人?|著者) ?[：:]|(?<!\w)文 ?[/／]"
    r"|^By(?=[A-Z][a-z]+ [A-Z])) ?",
    re.MULTILINE,
)
_MODIFIED = re.compile(
    r"updated?|modified|edited|revised|aktualisiert|geändert|mis à jour|actualizado|обновлено"
    r"|更新|修改|修订",
    re.IGNORECASE,
)
_PUBLISHED = re.compile(
    r"(?:publi\w+|posted|created|written|submitted|released?|veröffentlicht|опубликовано"
    r"|(?:^|[|•·\d] ?)(?:date|datum|fecha|дата))(?: on the| on| date| am| le| el)?\W*$"
    r"|(?:发布|发表|發布|發佈|發表|添加|录入|创建|上传|发稿|发文|公開|投稿)\w{0,2}\W*$"
    r"|(?<!\w)(?:时间|日期|時間)\W*$",
    re.IGNORECASE,
)
# A date after some other label, or inside a sentence, is not the page's date.
_OTHER_LABEL = re.compile(
    r"[:：] ?$|(?:\b(?:joined|registered|join date|reviewed|since|until|from|of|to|by"
    r"|before|after|ends|due|effective)(?: on)?|[于於自至到从]) ?$",
    re.IGNORECASE,
)
_CODE = re.compile(r"""=|["'(\[]\d+[-/.]\d+[-/.]\d+[^)\]]|\w\(["'\d]|\d \| \d+ \|""")
_WEEKDAY = re.compile(r"\b(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?\.?,? $")
_SENTENCE_END = re.compile(r"(?:[a-z]{3}\.|\d{4}\.|[。！；!?])$")

_NAME_PREFIX = re.compile(
    r"""\W*(?:
        (?:(?:written|posted|published|submitted|started|created|words|story|articles?|posts
            |opinion|analysis)\W+)?by\b
      | (?:about\ the\ |topic\ |post\ )?authors?\b | (?:von|par|por|autor|auteur)\b | 作\s*者
    )[\s:：]*""",
    re.IGNORECASE | re.VERBOSE,
)
# What follows a name on its line: a separator, a role, a date, or the next field.
_NAME_END = re.compile(
    r"""[|•·●»(（/\[\]【】] | \s[-–—]\s | \s\d | ,\s(?-i:[a-z])
      | \s(?-i:on|in|at|is)(?:\s|$)
      | \b(?:posted|published|updated|last|reviewed|edited|follow|view)(?:\s|:|$)
      | \b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?\ \d
      | (?:^|\s)[\u3400-\u9fff]{2,4}[:：]
      | (?:文章|信息)?来源 | (?:发布|发表|更新)?(?:时间|日期)
      | (?:责任)?编辑 | 点击 | 浏览 | 阅读""",
    re.IGNORECASE | re.VERBOSE,
)
_PLACEHOLDER_NAMES = frozenset(
    """admin administrator author unknown anonymous guest none null undefined user written posted
    via home 佚名 未知 不详 匿名 管理员 本站 本站原创 无""".split()
)
_URL_OR_MARKUP = re.compile(r"https?:|www\.|\S+@\S+\.\w|[{}<>]")


@dataclass(slots=True)
class Byline:
    """The author and the ISO 8601 dates that a page shows."""

    text: str = ""  # the lines around the headline that were searched
    author: str | None = None
    published: str | None = None
    modified: str | None = None


def extract_byline(text: str, headline: str | None, main_text: str, language: str) -> Byline:
    """Return the byline around `headline` in the visible `text`.

    Missing fields are filled from labelled values at the end of `main_text`, the main content.
    `language` is as for `find_dates`.
    """
    start = _find_line(text, headline or "")
    if start < 0:
        start = max(_find_line(text, main_text[:_HEADLINE_WINDOW_LENGTH].partition("\n")[0]), 0)
    window = text[start : start + _HEADLINE_WINDOW_LENGTH]
    after = window.split("\n", _LINES_AFTER_HEADLINE + 1)[1 : _LINES_AFTER_HEADLINE + 1]
    before = _get_lines_before(text, start, _LINES_BEFORE_HEADLINE)
    byline = _parse_byline([*after, *before], language, [*_take_until_prose(after), *before])
    end = text.rfind(main_text[-_MAX_LINE_LENGTH:].rpartition("\n")[2])
    window = text[max(end - _END_WINDOW_LENGTH, 0) : end + _END_WINDOW_LENGTH]
    if end > start and _may_have_byline(window):
        before = _get_lines_before(text, end, _LINES_AROUND_END)
        after = text[end : end + _END_WINDOW_LENGTH].split("\n")[:_LINES_AROUND_END]
        footer = _parse_byline([*before, *after], language, [])
        byline.author = byline.author or footer.author
        byline.published = byline.published or footer.published
        byline.modified = byline.modified or footer.modified
    return byline


def find_labelled_date(text: str, language: str) -> str | None:
    """Return the date after a publication label in `language`, anywhere in `text`.

    Return None if there are several such labels, since those belong to other pages.
    """
    labels = _CHINESE_PUBLISHED_LABELS if language.startswith("zh") else _PUBLISHED_LABELS
    counts = {label: count for label in labels if (count := text.count(label))}
    if sum(counts.values()) != 1:
        return None
    start = text.find(next(iter(counts)))
    lines = text[start : start + _MAX_LINE_LENGTH].strip().split("\n")[:2]
    return _find_dates_by_role(lines, language, []).get("published")


def find_line_above_byline(text: str, title: str) -> str | None:
    """Return the line above the first dated byline in `text`, unless `title` is near it.

    That is the headline of a page that has no `<h1>`, and whose `title` names its site or section.
    """
    if not has_year(text[:_PAGE_WINDOW_LENGTH]):
        return None
    for label in _BYLINE_LABEL.finditer(text, 0, _PAGE_WINDOW_LENGTH):
        start = text.rfind("\n", 0, label.start()) + 1
        if next(find_dates(text[start : label.end() + _DATE_WINDOW_LENGTH]), None):
            lines = _get_lines_before(text, start, _LINES_BEFORE_HEADLINE)
            lines = [line for line in lines if not _FIELD_OR_BREADCRUMB.search(line)]
            is_headline = lines and title not in lines and len(lines[-1]) >= _MIN_HEADLINE_LENGTH
            return lines[-1] if is_headline else None
    return None


def parse_author_name(value: str) -> str | None:
    """Return the name at the start of `value`, after a prefix such as "By".

    Return None for a placeholder, a URL, an email address or a sentence.
    """
    name = collapse_whitespace(value[:_MAX_NAME_FIELD_LENGTH])
    if prefix := _NAME_PREFIX.match(name):
        name = name[prefix.end() :]
    if _URL_OR_MARKUP.match(name):
        return None
    if end := _NAME_END.search(name):
        name = name[: end.start()]
    name = name.strip(" ,;:~-–—，；、")
    max_word_count = _MAX_NAME_WORDS * (1 + name.count(","))
    is_short = 1 < len(name) <= _MAX_NAME_LENGTH and name.count(" ") < max_word_count
    is_name = any(map(str.isalpha, name)) and name.lower() not in _PLACEHOLDER_NAMES
    return name if is_short and is_name and not _URL_OR_MARKUP.search(name) else None


def _take_until_prose(lines: list[str]) -> Iterator[str]:
    sentence_count = 0
    for line in lines:
        if len(line) > _MAX_LINE_LENGTH or line.endswith((".", "。")):
            sentence_count += 1
        if sentence_count > _MAX_SENTENCE_COUNT:
            return
        yield line


def _parse_byline(lines: list[str], language: str, headline_lines: list[str]) -> Byline:
    """Parse `lines`. An unlabelled date counts only in `headline_lines`, beside the headline."""
    lines = [line for line in lines if len(line) <= _MAX_LINE_LENGTH]
    text = "\n".join(["", *lines])
    if not _may_have_byline(text):
        return Byline(text)
    dates = _find_dates_by_role(lines, language, headline_lines)
    published = dates.get("published") or dates.get("unlabelled")
    credits = _CREDIT.finditer(text) if dates or _has_credit_hint(text) else ()
    authors = (_parse_credit(credit, has_date=bool(dates)) for credit in credits)
    return Byline(text, next(filter(None, authors), None), published, dates.get("modified"))


def _may_have_byline(text: str) -> bool:
    return has_year(text) or _has_credit_hint(text)


def _has_credit_hint(text: str) -> bool:
    return any(map(text.__contains__, _CREDIT_HINTS if text.isascii() else _ALL_CREDIT_HINTS))


def _find_dates_by_role(
    lines: list[str], language: str, headline_lines: list[str]
) -> dict[str, str]:
    """Return the first date of each role. Outside `headline_lines`, "unlabelled" is "other"."""
    dates: dict[str, str] = {}
    for previous_line, line in pairwise(["", *lines]):
        if not has_year(line) or _CODE.search(line):
            continue
        label_start = 0
        for match in find_dates(line, language):
            label = _WEEKDAY.sub("", line[label_start : match.start])
            if not label and len(previous_line) <= _MAX_LABEL_LENGTH:
                label = previous_line
            role = _classify_date(label, line)
            if role == "unlabelled" and line not in headline_lines:
                role = "other"
            dates.setdefault(role, match.value)
            label_start = match.end
    return dates


def _classify_date(
    label: str, line: str
) -> Literal["published", "modified", "unlabelled", "other"]:
    """Return the role of the date that follows the text `label` in `line`."""
    if _MODIFIED.search(label[-_MAX_LABEL_LENGTH:]):
        return "modified"
    if _PUBLISHED.search(label):
        return "published"
    is_sentence = _SENTENCE_END.search(line) and not _CREDIT.search(label)
    return "other" if _OTHER_LABEL.search(label) or is_sentence else "unlabelled"


def _parse_credit(credit: re.Match[str], *, has_date: bool) -> str | None:
    """Return the name after `credit`, a match of `_CREDIT`, on the same line or the next."""
    rest, _, following = credit.string[credit.end() :].partition("\n")
    # A Chinese template leaves the field empty, and the next line is unrelated.
    name = parse_author_name(rest or ("" if "：" in credit[0] else following.partition("\n")[0]))
    # "By using this site" and "by default" are not credits, but "by jdoe, 5 May 2019" is.
    if name is None or not name[0].islower():
        return name
    is_labelled = has_date or credit[0].strip().lower() not in ("by", "von", "par", "por")
    return name if is_labelled and " " not in name and not name.endswith(".") else None


def _find_line(text: str, line: str) -> int:
    """Return the offset of the first line of `text` that equals `line`, or -1."""
    if text.startswith(f"{line}\n"):
        return 0
    offset = text.find(f"\n{line}\n")
    return offset + 1 if offset >= 0 else -1


def _get_lines_before(text: str, end: int, count: int) -> list[str]:
    return text[max(end - count * _MAX_LINE_LENGTH, 0) : end].split("\n")[-count - 1 : -1]
