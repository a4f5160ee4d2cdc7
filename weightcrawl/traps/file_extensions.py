"""Decide whether URLs with a binary extension, such as `.jpg`, are requested.

The extension is only a hint. The first responses of a `ParsedUrl.file_pattern` decide for the rest.
"""

from weightcrawl.traps.rules import UrlPatternStats

# What a response adds to `non_page_score`. A broken link is weaker evidence than a binary file.
BINARY_FILE_SCORE = 4
BROKEN_LINK_SCORE = 1
# The score at which a pattern is blocked: three binary files.
BLOCKING_SCORE = 3 * BINARY_FILE_SCORE
# The most that a refresh inherits, so that it requests one more URL of a blocked pattern.
MAX_INHERITED_SCORE = BLOCKING_SCORE - BINARY_FILE_SCORE


def should_request_file(stats: UrlPatternStats, in_progress_count: int) -> bool:
    """Return True if one more URL of the file pattern with `stats` should be requested.

    The pattern's `in_progress_count` leased URLs are assumed to be binary files. A URL that is
    skipped because of them is evaluated again when the queue is empty.
    """
    expected_score = stats.non_page_score + BINARY_FILE_SCORE * in_progress_count
    return stats.novel_count > 0 or expected_score < BLOCKING_SCORE
