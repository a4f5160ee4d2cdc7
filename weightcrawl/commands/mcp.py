"""The `mcp` command."""

import argparse
from importlib.util import find_spec

from weightcrawl.cli import SearchCommand
from weightcrawl.exceptions import UserError
from weightcrawl.version import __version__


class Command(SearchCommand):
    """Serves a crawl to an MCP client."""

    def syntax(self) -> str:
        """Return the arguments for the usage line."""
        return "[--weight NAME=N] [--db DB]"

    def short_desc(self) -> str:
        """Return the summary for the list of commands."""
        return "Serve a crawl over the Model Context Protocol, on standard input and output"

    def run_command(self, args: list[str], opts: argparse.Namespace) -> None:
        """Serve the crawl that `opts` selects until standard input closes. `args` must be empty."""
        self.reject_positional_arguments("mcp", args)
        if find_spec("mcp") is None:
            raise UserError("The MCP server needs its SDK: install the `mcp` extra.")
        from weightcrawl.mcp_server import create_mcp_server

        with self.open_searcher(opts) as searcher:
            create_mcp_server(searcher, __version__).run()
