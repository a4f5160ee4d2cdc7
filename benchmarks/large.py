"""A large crawl of small pages: the database's size, and the CPU time of what follows the crawl."""

import argparse
import random
import tempfile
from itertools import accumulate
from pathlib import Path

from aiohttp import web
from servers import start_server
from timing import SCRAPY, build_crawl_command, measure_command

_rng = random.Random(0)
SYLLABLES = [c + v for c in "bcdfghlmnprstvw" for v in ("a", "e", "i", "o", "u", "an", "er")]
WORDS = ["".join(_rng.choices(SYLLABLES, k=_rng.randint(1, 4))) for _ in range(30_000)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
SENTENCES = [" ".join(_rng.choices(WORDS, cum_weights=ZIPF, k=12)) for _ in range(100_000)]
MENU = "".join(f'<li><a href="/article/{n}.html">{WORDS[n]}</a>' for n in range(6))


def make_page(number, count):
    rng = random.Random(number)
    title = " ".join(rng.choices(WORDS, k=4))
    text = "".join(f"<p>{'. '.join(rng.choices(SENTENCES, k=3))}.</p>" for _ in range(3))
    children = [n for n in range(5 * number + 1, 5 * number + 6) if n < count]
    links = "".join(
        f'<li><a href="/article/{n}.html">{rng.choice(WORDS)}</a>'
        for n in children or rng.choices(range(count), k=5)
    )
    return (
        f"<!doctype html><html lang=en><meta charset=utf-8><title>{title}</title>"
        f"<nav><ul>{MENU}</ul></nav><main><h1>{title}</h1>{text}<ul>{links}</ul></main>"
    ).encode()


def make_handler(count, sizes):
    async def handle_request(request):
        if not request.path.startswith("/article/"):
            return web.Response(status=404)
        number = int(request.path[9:-5])
        if request.headers.get("If-None-Match") == (etag := f'"{number:08x}-5f3a"'):
            return web.Response(status=304)
        body = make_page(number, count)
        sizes[number] = len(body)
        return web.Response(body=body, content_type="text/html", headers={"ETag": etag})

    return handle_request


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=int, nargs="?", default=200_000)
    parser.add_argument("--keep", metavar="DIRECTORY", help="work in this directory, and leave it")
    options, sizes = parser.parse_args(), {}
    with (
        start_server(make_handler(options.pages, sizes)) as (origin,),
        tempfile.TemporaryDirectory() as directory,
    ):
        directory = options.keep or directory
        crawl = build_crawl_command(
            "-s", "FEEDS={}", seed=f"{origin}/article/0.html", db="crawl.db"
        )
        first = measure_command(crawl, directory)
        html, db = sum(sizes.values()), Path(directory, "crawl.db").stat().st_size
        print(f"{len(sizes):,} pages, {html / 1e6:.0f} MB of HTML")
        print(f"{'database':14}{db / 1e6:7.1f} MB {db / html:6.2f} of the HTML")
        later = {
            "first search": [*SCRAPY, "search", "--db", "crawl.db", WORDS[99]],
            "refresh": crawl,
        }
        for name, done in {
            "crawl": first,
            **{n: measure_command(c, directory) for n, c in later.items()},
        }.items():
            print(
                f"{name:14}{done.seconds:7.1f} s {done.cpu_seconds:7.1f} s of CPU,"
                f" {done.cpu_seconds / first.cpu_seconds:.2f} of the crawl's"
            )
