"""The `parse` command."""

import argparse

from scrapy.commands import parse
from scrapy.exceptions import UsageError

from weightcrawl.utils.program import get_program_name


class Command(parse.Command):
    """Scrapy's command, which cannot run the weighted spider."""

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        """Parse the URL in `args`. Raise UsageError if `opts` names the weighted spider."""
        if opts.spider == "weighted":  # it takes its pages from the frontier alone
            raise UsageError(
                f"To see one page's record, use: {get_program_name()}"
                " shell URL -c 'record(response)'",
                print_help=False,
            )
        super().run(args, opts)
