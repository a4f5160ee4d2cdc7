"""Reduce a natural-language question to its keywords.

Words such as "how" and "I" are rare on most sites, so their IDF would dominate the ranking. Stop
words are removed only from a recognized question, which `IS NOT NULL` and `do while` are not.
"""

import re
from itertools import filterfalse

from weightcrawl.search.query_parser import QUOTED_PHRASE

_INTERROGATIVE = r"(?:how[ ]many|how[ ]much|how|what|why|where|when|which|who)"
_AUXILIARY = (
    r"(?:do|does|did|is|are|was|were|can|could|should|would|will|shall|may|must|has|have)"
    r"(?:n?['’]t)?"
)
_SUBJECT = r"(?:i|you|we|one|my|there|it[ ]possible[ ]to)"
_INTENT = (
    r"(?:use|(?:find|learn|read|know|get)(?: out| more| information| info| help)* (?:about|on|with)"
    r"|find|a way to|the (?:best )?way to|meant by|the (?:meaning|purpose|use) of)"
)
_QUESTION_PREFIX = re.compile(
    rf"""(?:please\ )?(?:
        {_INTERROGATIVE}(?:['’]s|\ {_AUXILIARY}|\ to)(?:\ {_SUBJECT})?
      | (?:(?:can|could)\ you\ )?(?:tell|show)\ me(?:\ about|\ {_INTERROGATIVE}(?:\ to)?)?
      | {_AUXILIARY}\ {_SUBJECT}
      | i\ (?:want|need|would\ like)\ to
      | (?:{_INTERROGATIVE}|{_AUXILIARY})(?=.*[?？]\Z)
    )(?:\ {_INTENT.replace(" ", "[ ]")})?\ (?=\W*\w)""",
    re.IGNORECASE | re.VERBOSE,
)
_QUESTION_SUFFIX = re.compile(r" (?:work|mean|do|(?:used )?for|used|please)\W*\Z")
_STOP_WORDS = frozenset(
    "a an the i me my we our you your it its this that these those do does did is are can should"
    " to of in on".split()
)
_CHINESE_QUESTION_WORDS = re.compile(
    r"[请請][问問]|(?:我[们們]?)?(?:[应應]?[该該]|要|可以|能)?"
    r"(?:如何|怎[么麼][样樣办辦]?|怎[样樣]|在?哪[里裡儿兒](?:可以|能)?(?:找到)?)(?:才能|使用|用)?"
    r"|[为為]什[么麼]|什[么麼](?:是|叫)|是什[么麼](?:意思)?|有什[么麼]用|有哪些|[吗嗎呢](?=\W*\Z)"
)


def extract_keywords(query: str) -> str:
    """Return the keywords of `query` if it is a question. Quoted phrases are never changed."""
    segments = QUOTED_PHRASE.split(" ".join(query.split()))  # the odd indexes are quoted phrases
    unquoted = [_CHINESE_QUESTION_WORDS.sub(" ", segment) for segment in segments[::2]]
    prefix = _QUESTION_PREFIX.match("".join([unquoted[0], *segments[1:]]))
    if prefix and not _is_uppercase_keyword(prefix[0]):
        unquoted[0] = unquoted[0][prefix.end() :]
        unquoted[-1] = _QUESTION_SUFFIX.sub("", unquoted[-1])
        filtered = [" ".join(filterfalse(_is_stop_word, segment.split())) for segment in unquoted]
        if len(segments) > 1 or _has_words(filtered[0]):
            unquoted = filtered
    segments[::2] = unquoted
    keywords = " ".join(segments)
    return keywords if _has_words(keywords) else query


def _is_stop_word(word: str) -> bool:
    return word.lower() in _STOP_WORDS and not _is_uppercase_keyword(word)


def _is_uppercase_keyword(text: str) -> bool:
    """Return True if `text` is in upper case, which distinguishes SQL keywords from English."""
    return len(text) > 1 and text.isupper()


def _has_words(text: str) -> bool:
    return any(character.isalnum() for character in text)
