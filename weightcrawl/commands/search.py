"""The `search` command."""

import argparse
import sys
from typing import TYPE_CHECKING

from weightcrawl.cli import SearchCommand
from weightcrawl.exceptions import UserError
from weightcrawl.utils.program import get_program_name
from weightcrawl.utils.terminal import (
    BOLD,
    DIM,
    MARK,
    apply_style,
    escape_json_controls,
    replace_controls,
)

if TYPE_CHECKING:
    from weightcrawl.search.results import Hit, Results


class Command(SearchCommand):
    """Searches a crawl and prints the results."""

    def syntax(self) -> str:
        """Return the arguments for the usage line."""
        return "QUERY [--limit N] [--offset N] [--under PATH] [--language CODE] [options]"

    def short_desc(self) -> str:
        """Return the summary for the list of commands."""
        return "Search a crawl; a QUERY of - reads one per line from standard input"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        """Add the paging, filter and output options to `parser`."""
        super().add_options(parser)
        parser.add_argument("--limit", type=int, default=10, metavar="N", help="default: 10")
        parser.add_argument("--offset", type=int, default=0, metavar="N", help="skip N results")
        parser.add_argument("--under", metavar="PATH_OR_URL", help="only pages at or below it")
        parser.add_argument("--language", metavar="CODE", help="only pages in it, such as en or zh")
        parser.add_argument("--json", action="store_true", help="print one JSON line per query")
        parser.add_argument("--explain", action="store_true", help="show each score's components")

    def run_command(self, args: list[str], opts: argparse.Namespace) -> None:
        """Run the query in `args` with `opts`; for "-", run each line of standard input."""
        from weightcrawl.store.serialization import to_json

        if not args:
            raise UserError(f'A query is required: {get_program_name()} search "some words"')
        lines = (line.decode("utf-8-sig", "replace").strip() for line in sys.stdin.buffer)
        options = {name: getattr(opts, name) for name in ("offset", "under", "language", "explain")}
        with self.open_searcher(opts) as searcher:
            for query in lines if args == ["-"] else [" ".join(args)]:
                results = searcher.search(query, opts.limit, **options)
                if opts.json:
                    json_line = escape_json_controls(to_json(results.as_dict())) + b"\n"
                    sys.stdout.buffer.write(json_line)
                else:
                    print(_format_results(results, opts.offset))
                sys.stdout.flush()


def _format_results(results: Results, offset: int) -> str:
    blocks = list(map(_format_hit, results))
    if not results.total:
        blocks.append(replace_controls(f"No page matches {results.corrected or results.query}"))
    elif results.corrected:
        blocks.insert(0, replace_controls(f"Results for {results.corrected}") + "\n")
    if len(results) < results.total:
        result_range = f"{offset + 1:,} to {offset + len(results):,}" if results else "No more"
        blocks.append(
            apply_style(f"{result_range} of {results.total:,} pages; --offset shows others.", DIM)
        )
    return "\n".join(blocks)


def _format_hit(hit: Hit) -> str:
    snippet = replace_controls(hit.snippet)
    for start, end in reversed(hit.highlights):
        snippet = snippet[:start] + apply_style(snippet[start:end], MARK) + snippet[end:]
    components = (hit.explanation or {}).items()
    return "".join(
        (
            f"{apply_style(replace_controls(hit.title or hit.url), BOLD)}  ",
            f"{apply_style(f'{hit.score:.1f}', DIM)}\n",
            f"  {apply_style(replace_controls(hit.link), DIM)}\n  {snippet}\n",
            *(f"  {score:6.2f}  {replace_controls(name)}\n" for name, score in components),
        )
    )
