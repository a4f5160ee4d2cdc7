"""Crawl traps and large finite sites with default settings, and fail if a real page is lost."""

import argparse
import sys
import tempfile
from contextlib import closing
from datetime import date

from timing import ROOT, build_crawl_command, measure_command

sys.path.insert(0, str(ROOT))

from tests.support import endless_sites as sites
from tests.support.site import MockSite

EVENTS = {date(2024, 6, 6), date(2026, 2, 1), date(2027, 3, 9), date(2028, 11, 30)}


def serve_large_numbers(request):
    number = int(request.path[1:] or 0)
    cells = " ".join(str(number * 10**6 + n) for n in range(70_000))
    next_links = sites.render_links([(f"/{number + 1}", "Next")] if number < 599 else [])
    return sites.render_html("Figures", f"<p>{cells.replace('00 ', '00</p><p>')}</p>{next_links}")


# Each site, and the paths that must be fetched.
CASES = {
    "month-grid": (
        sites.build_month_grid(EVENTS),
        [f"/day/{day.year}/{day.month}/{day.day}" for day in EVENTS],
    ),
    "random-quote": (sites.build_calendar_with_quote(), []),
    "filters": (sites.build_faceted_shop(400), [f"/product/{n}" for n in range(400)]),
    "filters-alone": (
        sites.build_faceted_shop(300, has_pagination=False),
        [f"/product/{n}" for n in range(300)],
    ),
    "tokens": (sites.build_token_site(), [f"/{name}" for name in sites.FILTERS[:9]]),
    "nesting": (sites.serve_nested_logins, []),
    "catch-all": (sites.build_catch_all_site("{} was not found."), ["/colour/"]),
    "catalogue": (sites.build_catalogue(50_000), [f"/item/{n}" for n in range(50_000)]),
    "chain": (sites.build_numbered_chain(5000), ["/leaf/4999"]),
    "numbers": (serve_large_numbers, ["/599"]),
}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of: {', '.join(CASES)}")
    print(f"{'':16}{'requests':>9}{'records':>9}{'CPU s':>8}{'MB':>7}")
    for name in parser.parse_args().cases or CASES:
        handler, expected_paths = CASES[name]
        with closing(MockSite()) as site, tempfile.TemporaryDirectory() as directory:
            site["*"] = handler
            result = measure_command(build_crawl_command(seed=site.url), directory)
        counts = f"{len(site.fetched_paths):>9,}{result.records:>9,}"
        print(f"{name:16}{counts}{result.cpu_seconds:>8.1f}{result.megabytes:>7.0f}", flush=True)
        if lost_paths := set(expected_paths).difference(site.fetched_paths):
            sys.exit(f"{len(lost_paths):,} real pages were lost, such as {min(lost_paths)}")
