"""Errors that the user can fix. Commands print them as one line, without a traceback."""


class UserError(Exception):
    """Invalid input or configuration. The message names the cause and the fix."""


class CrawlError(UserError):
    """A crawl started, but failed or was held back. Its stored data is intact."""
