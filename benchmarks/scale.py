"""Time and memory as a generated site, its queue and a list of seeds grow."""

import tempfile
import time
from pathlib import Path

from servers import make_html_response, start_server
from timing import build_crawl_command, measure_command

WORDS = "<p>Some <b>words</b> fill this page. " * 30
first_request = []


async def handle_request(request):
    """/LINKS/N links to LINKS pages that no other page links to."""
    if not first_request:
        first_request.append(time.perf_counter())
    if request.path == "/robots.txt":
        return make_html_response("")
    links, n = map(int, request.path[1:].split("/"))
    anchors = "".join(f'<a href="{n * links + k}">more</a> ' for k in range(1, links + 1))
    return make_html_response(f"<title>Page {n}</title>{WORDS}{anchors}")


def measure_crawl(name, **arguments):
    with tempfile.TemporaryDirectory() as directory:
        first_request.clear()
        start_time = time.perf_counter()
        seconds, megabytes, records, _ = measure_command(
            build_crawl_command(**arguments), directory
        )
    print(
        f"{name:28}{seconds:7.1f} s {records / seconds:6.0f} pages/s {megabytes:5.0f} MB"
        f"   first request after {first_request[0] - start_time:.1f} s"
    )


if __name__ == "__main__":
    with start_server(handle_request) as (origin,), tempfile.TemporaryDirectory() as lists:
        for pages in (10_000, 100_000):
            measure_crawl(f"{pages:,} pages", seed=f"{origin}/5/0", max_pages=pages)
        for pages in (500, 5000):
            measure_crawl(f"{200 * pages:,} queued URLs", seed=f"{origin}/200/0", max_pages=pages)
        for rows in (100_000, 1_000_000):
            path = Path(lists, "list.csv")
            with path.open("w") as file:
                file.write("userid,url\n")
                file.writelines(f"{n},{origin}/0/{n}\n" for n in range(rows))
            measure_crawl(f"a list of {rows:,} rows", seeds=path, max_pages=1000)
