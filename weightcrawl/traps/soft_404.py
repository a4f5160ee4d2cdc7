"""Text analysis for soft 404s: pages that say "not found" with status 200.

Wording only selects the candidates. `soft_404_experiment.py` decides, with probe requests.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from weightcrawl.traps.novelty import get_url_tokens, remove_dates, tokenize_text
from weightcrawl.traps.url_patterns import ParsedUrl

# Characters of main content. In a longer page, only the title can make it a candidate.
_MAX_NOTICE_LENGTH = 1500
# Characters of main content that are searched for hints. A page this short says nothing else.
_LEAD_LENGTH = 300
_HINTS = (
    *("not found", "not be found", "t be found", "not find", "t find", "not exist"),
    *("t exist", "no longer", "no such ", "nothing found", "nothing here", "been removed"),
    *("been deleted", "不存在", "找不到", "未找到", "没有找到", "无法找到", "已删除", "被删除"),
    *("已刪除", "被刪除", "沒有找到", "無法找到"),
    *("見つかりません", "存在しません", "찾을 수 없", "존재하지 않", "nicht gefunden"),
    *("existiert nicht", "introuvable", "non trouv", "existe pas", "no encontrad", "no existe"),
    *("não encontrad", "non trovat", "niet gevonden", "nie znaleziono", "не найден"),
    *("не существует", "bulunamadı", "không tìm thấy", "tidak ditemukan", "hittades inte"),
)
_BARE_NOTICE = re.compile(
    r"(?:(?:oops|sorry|error|http|404|对不起|抱歉)\W*)*"
    r"(?:404\W*(?:error|not found|错误)?|(?:(?:this|that|the) )?page (?:was )?not found"
    r"|(?:(?:this|that|the) )?page (?:can.?t|cannot|could not) be found"
    r"|(?:您?[你所要]*访问的|该|此)?(?:页面|网页|頁面|文章|内容|信息)"
    r"(?:不存在(?:或已被?删除)?|未找到|没有找到|找不到了?)|找不到(?:该|此)?(?:页面|网页|頁面))"
    r"(?:\W*404)?\W*"
)
# "Returns false if the key does not exist" and "Can't find it?" report no error.
_HYPOTHETICAL = re.compile(
    r"\b(?:if|when|whether|unless|wenn|falls|si|jeśli|если)\b|如果|若|是否|时[,，]|時[,，]|場合|[?？]$"
)
_REQUESTED_RESOURCE = re.compile(
    r"\b(?:page|url|article|post|product|item|record|content|document|topic|thread|listing|job"
    r"|requested|looking for|seite|página|pagina|страница)\b"
    r"|页面|頁面|网页|網頁|文章|内容|內容|信息|记录|記錄|商品|产品|帖子|主题|新闻|ページ|페이지"
)
_ABOUT_ERRORS = re.compile(r"(?<!\d)404(?!\d)|not.?found|error", re.IGNORECASE)
_TITLE_SEPARATOR = re.compile(r"\s[-–—|:·]\s|[|_]")
_SENTENCE_BOUNDARY = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_REQUEST_ID = re.compile(r"\b(?=[a-f-]*\d)[\da-f-]{8,}\b")


@dataclass(frozen=True, slots=True)
class Soft404Candidate:
    """The parts of an HTML page that show whether it is a not-found notice.

    `text` is its main content, and `link_texts` are the anchor texts of its links.
    """

    url: ParsedUrl
    title: str
    text: str
    link_texts: tuple[str, ...] = ()

    @property
    def has_hint(self) -> bool:
        """Whether the page has a phrase of a notice. This is the fast test for every page."""
        return self._contains_hint(self._lead_text)

    @property
    def is_short(self) -> bool:
        """Whether the main content has no room for more than a notice."""
        return len(self.text) <= _LEAD_LENGTH

    @property
    def is_notice(self) -> bool:
        """Whether the page states that something is missing, and not just in passing."""
        return self.is_explicit or (self.is_short and bool(self._notice_sentences))

    @property
    def is_explicit(self) -> bool:
        """Whether the notice is in a heading, or is about the requested resource."""
        path = self.url.path
        return self.has_notice_heading or any(
            _REQUESTED_RESOURCE.search(sentence) or (path != "/" and path.lower() in sentence)
            for sentence in self._notice_sentences
        )

    @property
    def has_notice_heading(self) -> bool:
        """Whether the title, or a first line that is no full sentence, states the notice."""
        first_line = self.text.partition("\n")[0].strip().lower()
        headings = {first_line, *_SENTENCE_BOUNDARY.split(self.title.lower())}
        if first_line.endswith((".", "。")):
            headings.discard(first_line)
        return not headings.isdisjoint(self._notice_sentences)

    @property
    def is_bare_notice(self) -> bool:
        """Whether the page is short, and its title or heading is only "Page not found"."""
        headings = self.title, self.text.partition("\n")[0]
        return self.is_short and any(map(is_not_found_heading, headings))

    @property
    def is_error_topic(self) -> bool:
        """Whether the URL names an error, as the slug of an article about that error would."""
        return _ABOUT_ERRORS.search(self.url.path_and_query) is not None

    def is_recursive(self, parent_url: str, links: list[str]) -> bool:
        """Return True if the page is below `parent_url`, and its `links` lead further down.

        Relative links on a catch-all page have this effect.
        """
        if self.url.query or self.url.is_numbered:
            return False
        parent_directory = parent_url.rpartition("/")[0] + "/"
        directory = self.url.url.rpartition("/")[0] + "/"
        if directory == parent_directory or not directory.startswith(parent_directory):
            return False
        return any(
            "/" in link.removeprefix(directory) for link in links if link.startswith(directory)
        )

    def has_replaced_record(self, record: Mapping[str, Any]) -> bool:
        """Return True if this notice has replaced the content of the URL's stored `record`.

        It has not if the record has a not-found heading too, or if only the heading has changed.
        """
        text = str(record.get("text") or "")
        headings = [str(record.get(name) or "") for name in ("title", "headline")]
        if any(map(is_not_found_heading, [*headings, *text.split("\n")])):
            return False
        body_lines = [line for line in self.text.split("\n") if not is_not_found_heading(line)]
        is_renamed = any(body_lines) and all(line in text for line in body_lines)
        return not is_renamed

    def has_same_title(self, other: Soft404Candidate) -> bool:
        """Return True if `other` has this title, apart from dates and the tokens of both URLs."""
        url_tokens = self._get_url_tokens(other)
        return _normalize_line(self.title, url_tokens) == _normalize_line(other.title, url_tokens)

    def find_own_lines(self, other: Soft404Candidate) -> set[str]:
        """Return the lines of this page's main content that `other` lacks.

        Dates, request ids and the words of the two URLs are ignored. So are the links under a
        notice heading, which are suggestions.
        """
        url_tokens = self._get_url_tokens(other)
        shared = {_normalize_line(line, url_tokens) for line in other.text.split("\n")}
        ignored = (
            set(tokenize_text(" ".join(self.link_texts))) if self.has_notice_heading else set()
        )
        return {
            line
            for line in self.text.split("\n")
            if (tokens := _normalize_line(line, url_tokens)) not in shared
            and not ignored.issuperset(tokens)
        }

    @property
    def _lead_text(self) -> str:
        if len(self.text) >= _MAX_NOTICE_LENGTH:
            return self.title
        return f"{self.title}\n{self.text[:_LEAD_LENGTH]}"

    @property
    def _notice_sentences(self) -> list[str]:
        """The lower-case sentences that have a hint, and are neither conditions nor questions."""
        sentences = map(str.strip, _SENTENCE_BOUNDARY.split(self._lead_text.lower()))
        return [
            sentence
            for sentence in sentences
            if self._contains_hint(sentence) and not _HYPOTHETICAL.search(sentence)
        ]

    def _contains_hint(self, text: str) -> bool:
        if any(map(text.lower().__contains__, _HINTS)):
            return True
        # Page 404 of a list is no notice, and neither are its neighbours.
        return "404" in text and "404" in set(tokenize_text(text)) - get_url_tokens(
            self.url.unquoted_url
        )

    def _get_url_tokens(self, other: Soft404Candidate) -> set[str]:
        urls = self.url, other.url
        return get_url_tokens(" ".join(f"{url.url} {url.unquoted_url}" for url in urls))


def is_not_found_heading(heading: str) -> bool:
    """Return True if `heading`, without a trailing site name, is "Page not found" or the like."""
    return _BARE_NOTICE.fullmatch(_TITLE_SEPARATOR.split(heading)[0].strip().lower()) is not None


def _normalize_line(line: str, url_tokens: set[str]) -> tuple[str, ...]:
    tokens = tokenize_text(_REQUEST_ID.sub(" ", remove_dates(line)))
    return tuple(token for token in tokens if token not in url_tokens)
