"""Score the outcome of a URL with a binary extension, for the rules of traps/file_extensions.py."""

from weightcrawl.frontier.results import Failed, PageOutcome, Redirect, Skipped
from weightcrawl.traps.file_extensions import BINARY_FILE_SCORE, BROKEN_LINK_SCORE
from weightcrawl.traps.pattern_counter import UNSTORED_PAGE_REASONS
from weightcrawl.urls.policy import LinkPolicy


def get_non_page_score(outcome: PageOutcome, policy: LinkPolicy) -> int:
    """Return what `outcome` adds to the `non_page_score` of its pattern: 0 for a page.

    A redirect counts as a file if its target has one of the binary extensions of `policy`.
    """
    match outcome:
        case Redirect(target) if policy.has_binary_extension(target):
            return BINARY_FILE_SCORE
        case Skipped("unused_type"):
            return BINARY_FILE_SCORE
        case Skipped(reason) if reason in UNSTORED_PAGE_REASONS:
            return 0
        case Failed() | Skipped():
            return BROKEN_LINK_SCORE
    return 0
