"""Which links a logged-in crawl must not request: those that log out or change the site.

A verb alone proves nothing, since content pages are named "star", "update" and "delete" too. It is
an action where the link also has an action's shape: an action parameter, a CSRF token, a script's
name, or a target such as an id. Anchor text can only add evidence against a link, because
redirects and scripts' requests are checked without it.
"""

import re
from urllib.parse import parse_qsl, unquote

from weightcrawl.login.link_terms import (
    DESTRUCTIVE_VERBS,
    NOUN_VERBS,
    VERBS,
    is_action_name,
    is_command_phrase,
    is_command_text,
    is_logout_name,
    is_logout_text,
    is_object,
    is_session_object,
    split_words,
)
from weightcrawl.urls.canonical import get_path

_MAX_ACTION_WORDS = 3  # in a path segment; a longer one is the slug of a title
_MAX_ADMIN_DEPTH = 3  # path segments, which allows for a language and an installation directory
_MAX_BODY_BYTES = 4096  # of a POST that are searched for an action

_EXIT_NAMES = frozenset(("exit", "quit", "out", "leave", "disconnect"))
_ACTION_KEY = re.compile(
    r"a|ac|act|do|op|opt|operation|cmd|command|task|mode?|method|func|fn|job|step"
    r"|(?!(?:trans|attr|re|inter|f|fr)action).*action"
)
# A parameter that is itself the verb, and whose value is the target: `del=4`, `unwatch=topic`.
_VERB_KEY = re.compile(
    r"(?:del|delete|remove|add.to.cart|un(?:subscribe|watch|follow|like)|(?:up|down)?vote)"
    r"(?:_?(?:id|item))?"
)
_TOKEN_KEY = re.compile(
    r"(?!annonce).*(?:nonce|[cx]srf.*)|sectok|sesskey|formhash|form_?key"
    r"|_*(?:authenticity|security|form)?_?token"
)
_PHPBB_LINK_HASH = re.compile(r"[0-9a-f]{8}")
# These choose how a page is displayed, so they are not the target of an action.
_DISPLAY_KEY = re.compile(
    r"page[ds]?|p|pg|start|offset|limit|per_?page|sort\w*|order(?:_?by)?|dir|view|tab|format|print"
    r"|lang\w*|locale|hl|v|version|rev|year|size|q|ref|from|source|utm_\w+"
)
_TARGET_KEY = re.compile(r".*id|next|goto|url|(?:redirect|return)\w*")
_MANUAL_DIRECTORY = re.compile(r"docs?|documentation|manual|reference|help")
# No application's routes are below these. Some are below the further ones of `_CONTENT_DIRECTORY`.
_TOPIC_DIRECTORY = re.compile(r"wiki|tags?|how-?tos?|faqs?|tutorials?|guides?|glossary")
_CONTENT_DIRECTORY = re.compile(
    rf"{_MANUAL_DIRECTORY.pattern}|{_TOPIC_DIRECTORY.pattern}|man|ref|api|kb|learn|support"
    r"|commands?|functions?|library|blog|news|articles?|category|categories|archives?|press"
)
# Applications address the members of these by slug: /articles/green-tea/delete.
_COLLECTION = re.compile(r"blogs?|wiki|tags?|category|categories")
# An application may be installed at one of these, with its own logout route.
_APPLICATION_ROOT = re.compile(r"wiki|docs?|help|guides?|faq")
_WIKI_ROOT = re.compile(r"|w|title|view|index\.php|display/[^/]+")
_ADMIN_DIRECTORY = re.compile(r"(?:\w\w-)?admin(?:istrator|cp)?(?:\.php)?")
_USER_DIRECTORY = re.compile(r"authors?|u|users?|members?|people|profiles?|.*:.*")
_DATED = re.compile(r"/(?:19|20)\d\d/\d\d?/")
_YEAR = re.compile(r"(?:19|20)\d\d")
_ID = re.compile(r"(?!0\d$)\d+|[0-9a-f-]{24,}")  # "01" numbers a chapter or a month
_SCRIPT_EXTENSIONS = frozenset("php php3 asp aspx ashx jsp jspx do action cgi pl cfm".split())
_PAGE_EXTENSIONS = ("html", "htm")
_FILE_EXTENSIONS = frozenset(
    "js mjs css map pdf txt md png jpg jpeg gif svg doc docx xls xlsx ppt pptx zip".split()
)


def is_unsafe_link(url: str, text: str = "", *, seed: str = "") -> bool:
    """Return True if requesting `url`, with the anchor `text`, may log out or change the site.

    If `seed` is in an administration area, that area may be read.
    """
    link = _Link(url, text)
    if link.extension in _FILE_EXTENSIONS and not link.has_action_parameter:
        return link.is_file_deletion
    return link.is_logout or link.is_write or is_admin_link(url, seed=seed)


def is_admin_link(url: str, *, seed: str = "") -> bool:
    """Return True if `url` is in an administration area, and `seed` is not.

    Merely opening a dashboard can create drafts and locks.
    """
    is_inside = "admin" in url.lower() and _Link(url, "").is_in_admin_area
    return is_inside and not (seed and _Link(seed, "").is_in_admin_area)


def is_unsafe_body(body: bytes) -> bool:
    """Return True if a POST's form or JSON `body` names an action, or is a GraphQL mutation."""
    if not body:
        return False
    text = body[:_MAX_BODY_BYTES].decode(errors="replace")
    if re.search(r'"query"\s*:\s*"(?:\\n|\s)*mutation\b', text):
        return True
    pairs = re.findall(r'"(\w+)"\s*:\s*"([\w.-]+)"', text)
    query = "&".join(map("=".join, pairs)) if pairs else text
    link = _Link(f"http://host/?{query}", "")
    return link.has_action_parameter or link.is_logout


def is_logout_link(url: str, text: str = "") -> bool:
    """Return True if requesting `url`, with the anchor `text`, may end the session."""
    return _Link(url, text).is_logout


class _Link:
    """A link's parsed URL and its anchor text. An `index` is that of a path segment."""

    def __init__(self, url: str, text: str) -> None:
        self._text = text
        query = url.partition("#")[0].partition("?")[2].replace(";", "&")
        self._query = [(key.lower(), value) for key, value in parse_qsl(query, True)]
        path = unquote(get_path(url)).partition(";")[0]
        stem, dot, suffix = path.rpartition(".")
        self.extension = suffix.lower() if dot and suffix.isalnum() and len(suffix) < 7 else ""
        self._directories = path.lower().split("/")[1:]
        self._segments = list(filter(None, (stem if self.extension else path).split("/")))
        self._is_dated = bool(_DATED.search(path))
        self._is_script = self.extension in _SCRIPT_EXTENSIONS
        self._arguments = [pair for pair in self._query if not _DISPLAY_KEY.fullmatch(pair[0])]
        self._has_target = any(
            _TARGET_KEY.fullmatch(key) or _ID.fullmatch(value) for key, value in self._arguments
        )

    @property
    def is_in_admin_area(self) -> bool:
        for index, name in enumerate(self._directories[:_MAX_ADMIN_DEPTH]):
            if _ADMIN_DIRECTORY.fullmatch(name):
                is_user_name = index > 0 and _USER_DIRECTORY.fullmatch(self._directories[index - 1])
                is_content = self._is_dated or self._is_below(_CONTENT_DIRECTORY, index)
                return not (is_user_name or is_content)
        return False

    @property
    def has_action_parameter(self) -> bool:
        return any(map(is_action_name, self._get_actions()))

    @property
    def is_file_deletion(self) -> bool:
        """A destructive verb precedes the file name, as in /files/delete/report.pdf."""
        index = len(self._segments) - 2
        is_verb = index >= 0 and self._segments[index].lower() in DESTRUCTIVE_VERBS
        return is_verb and not self._is_subject(index)

    @property
    def is_logout(self) -> bool:
        if any(is_logout_name(name) or name.lower() in _EXIT_NAMES for name in self._get_actions()):
            return True
        for index, segment in enumerate(self._segments):
            is_exit = segment.lower() in ("exit", "quit") and self._is_script
            namespace, _, name = segment.rpartition(":")  # a wiki's Special:UserLogout
            if (is_exit or is_logout_name(name)) and (namespace or not self._is_subject(index)):
                return True
        return is_logout_text(self._text) and not self._is_named_by_text

    @property
    def is_write(self) -> bool:
        if self.has_action_parameter or self._has_token or self._is_slug_action:
            return True
        if any(map(self._is_action_segment, range(len(self._segments)))):
            return True
        return is_command_text(self._text) and not (self._is_static or self._is_named_by_text)

    @property
    def _has_token(self) -> bool:
        """A link carries a CSRF token only if requesting it has an effect."""
        return any(
            (value and _TOKEN_KEY.fullmatch(key))
            or (key == "hash" and self._is_script and _PHPBB_LINK_HASH.fullmatch(value))
            for key, value in self._query
        )

    @property
    def _is_slug_action(self) -> bool:
        """The path is a collection or a date, a slug, and a verb: /articles/green-tea/delete."""
        match self._segments:
            case [*_, collection, slug, verb] if verb in VERBS and verb not in NOUN_VERBS:
                is_member = (
                    self._is_dated or is_object(collection) or _COLLECTION.fullmatch(collection)
                )
                is_directory = slug.isdigit() or _CONTENT_DIRECTORY.fullmatch(slug)
                is_document = self.extension or self._is_below(_MANUAL_DIRECTORY, -1)
                return bool(is_member and not is_directory and not is_document)
        return False

    @property
    def _is_static(self) -> bool:
        """An HTML file whose URL has no id, so that a command would have no target."""
        if self.extension not in _PAGE_EXTENSIONS or self._has_target:
            return False
        has_id = any(re.search(r"(?:^|[-_])[1-9]\d*$", segment) for segment in self._segments)
        return not has_id or (not self._arguments and self._is_below(_CONTENT_DIRECTORY, None))

    @property
    def _is_named_by_text(self) -> bool:
        """The anchor text is only the name of the page, as in a wiki or a manual."""
        name = "".join(split_words(self._text))
        titles = [v for k, v in self._query if k in ("title", "id", "page", "q", "tag", "word")]
        if any("".join(split_words(title.rpartition(":")[2])) == name for title in titles):
            return True
        last = len(self._segments) - 1
        return last >= 0 and self._is_subject(last) and not _ID.fullmatch(self._segments[last])

    def _get_actions(self) -> list[str]:
        """Return the names of what the query tells a script to do."""
        actions = []
        for key, value in self._query:
            steps = re.split(r"[/:]", value)  # a parameter may hold a path
            if _ACTION_KEY.fullmatch(key):
                actions.append(value.rpartition(".")[2])
            elif key in ("r", "s", "route") and len(steps) > 1:
                actions += steps[1:]
            elif key in ("title", "page", "p", "q", "r", "route", "view"):
                # Wikis capitalize a page's title, and routers do not.
                routes = steps if value.islower() and key != "title" else steps[1:]
                actions += filter(is_logout_name, routes)
            elif value.lower() not in ("0", "false", "no"):
                if is_logout_name(key):
                    actions.append("logout")
                elif _VERB_KEY.fullmatch(key):
                    actions.append("delete")
        return actions

    def _is_action_segment(self, index: int) -> bool:
        segment, is_last = self._segments[index], index == len(self._segments) - 1
        if not is_action_name(segment) or self._is_subject(index):
            return False
        words = split_words(segment)
        is_noun = all(word in NOUN_VERBS for word in words if is_action_name(word))
        is_called = self._precedes_id(index) or (is_last and (self._is_script or self._has_target))
        if not is_command_phrase(segment):  # "star-wars" is a slug; "add_bookmark_tag" may be one
            return is_called and not is_noun and len(words) <= _MAX_ACTION_WORDS
        if is_called or self._follows_id(index, is_noun=is_noun):
            return True
        if is_last and self._arguments and not is_noun:
            return True
        # With no target in the URL, it can only act on the session's own account or cart.
        parent = self._segments[index - 1].lower() if index else ""
        if is_noun:
            has_object = any(map(is_session_object, [*words, parent] if is_last else words))
        else:
            has_object = len(words) > 1 or (is_last and is_object(parent))
        return not self.extension and (words[0] in DESTRUCTIVE_VERBS or has_object)

    def _precedes_id(self, index: int) -> bool:
        following = [name for name in self._segments[index + 1 : index + 3] if name != "id"]
        return bool(following and _ID.fullmatch(following[0]))

    def _follows_id(self, index: int, *, is_noun: bool) -> bool:
        """A year before a noun is a date in /news/2024/update, but an id in /posts/2024/vote."""
        if index == 0 or not _ID.fullmatch(previous := self._segments[index - 1]):
            return False
        is_archive = index == 1 or self._is_below(_CONTENT_DIRECTORY, index)
        return not (is_noun and is_archive and _YEAR.fullmatch(previous))

    def _is_below(self, directory: re.Pattern[str], index: int | None) -> bool:
        return any(directory.fullmatch(name.lower()) for name in self._segments[:index])

    def _is_subject(self, index: int) -> bool:
        """Return True if the segment is what a page is about, as in /docs/delete."""
        if self._is_dated:
            return not (self._is_script or self._has_target)
        segment, is_manual = self._segments[index], self._is_below(_MANUAL_DIRECTORY, index)
        parent_path = "/".join(self._segments[:index]).lower()
        is_route = segment.islower() and self.extension not in _PAGE_EXTENSIONS
        if is_route and is_logout_name(segment) and _APPLICATION_ROOT.fullmatch(parent_path):
            return False
        if is_manual and self.extension in (*_PAGE_EXTENSIONS, "php") and not self._arguments:
            return True
        has_id = self._precedes_id(index) or self._follows_id(index, is_noun=False)
        if self._is_script or has_id or self._has_target:
            return False
        is_topic = is_manual or self._is_below(_TOPIC_DIRECTORY, index)
        if is_topic or is_logout_name(segment):
            return is_topic
        if self._arguments or (index > 1 and is_object(self._segments[index - 1].lower())):
            return False  # as in /api/cart/empty
        is_wiki_title = (
            segment.istitle() and segment.isalpha() and _WIKI_ROOT.fullmatch(parent_path)
        )
        is_wiki_page = bool(is_wiki_title) and index == len(self._segments) - 1
        return is_wiki_page or self._is_below(_CONTENT_DIRECTORY, index)
