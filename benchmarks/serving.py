"""Send `serve --public` 200 mixed queries a second: while idle, and while its crawl is refreshed.

Requests are sent on a fixed schedule, and each is timed from when it was due. A refresh counts
until the server has indexed it.
"""

import argparse
import asyncio
import random
import re
import statistics
import subprocess
import tempfile
import time
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import aiohttp
import psutil
import uvloop
from ranking import add_typo, phrase_as_question
from timing import ENVIRONMENT, SCRAPY, build_crawl_command, measure_command

from weightcrawl import Crawl

BASELINE_SECONDS = 15  # duration of the baseline phase
IDLE_SECONDS = 2  # a refresh phase ends after this long without a crawl or indexer process
CLIENT_COUNT = 2000  # simulated clients; keeps each one below the rate limit


def make_queries(db, rng):
    """Return one query per page of `db`, in one of seven forms chosen by `rng`."""
    queries = []
    for page in Crawl(db).pages():
        title, text = (re.findall(r"\w+", page[name][:5000]) for name in ("title", "text"))
        if not title or len(text) < 4:
            continue
        index = rng.randrange(len(text) - 3)
        name, words = title[0], " ".join(text[index : index + rng.randint(1, 3)])
        directory = urlsplit(page["url"]).path.split("/")[1]
        variants = (
            {"q": name},
            {"q": words},
            {"q": add_typo(f"{name} {text[index]}", rng)},
            {"q": name[: rng.randint(1, len(name))], "complete": 1},
            {"q": phrase_as_question(words, rng)},
            {"q": f'"{words}"'},
            {"q": words, "under": f"/{directory}", "offset": 10},
        )
        queries.append(rng.choice(variants))
    rng.shuffle(queries)
    return queries


async def generate_load(name, url, queries, rate, is_finished):
    """Send `queries` to `url` at `rate` per second until `is_finished()`; print the latency."""

    async def send_request(number, due):
        headers = {"X-Forwarded-For": "10.0.{}.{}".format(*divmod(number % CLIENT_COUNT, 256))}
        parameters = queries[number % len(queries)]
        try:
            async with session.get(url, params=parameters, headers=headers) as response:
                await response.read()
                return time.perf_counter() - due, response.status != 200
        except aiohttp.ClientError:
            return time.perf_counter() - due, True

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        start_time = time.perf_counter()
        tasks = []
        for number in count():
            if number % rate == 0 and is_finished():
                break
            due = start_time + number / rate
            await asyncio.sleep(due - time.perf_counter())
            tasks.append(asyncio.create_task(send_request(number, due)))
        seconds, errors = zip(*await asyncio.gather(*tasks), strict=True)
    percentiles = [1000 * value for value in statistics.quantiles(seconds, n=100)]
    print(
        f"{name:28}{len(tasks):7,} queries   median {percentiles[49]:5.1f} ms"
        f"   95th {percentiles[94]:5.1f} ms   99th {percentiles[98]:5.1f} ms"
        f"   {sum(errors)} errors",
        flush=True,
    )


def make_idle_predicate(is_busy, seconds):
    """Return a predicate that is true once `is_busy` has been false for `seconds`."""
    last_busy_time = time.monotonic()

    def is_finished():
        nonlocal last_busy_time
        last_busy_time = time.monotonic() if is_busy() else last_busy_time
        return time.monotonic() - last_busy_time > seconds

    return is_finished


def run_benchmark(seed, rate, directory):
    """Crawl `seed` into `directory`, then measure each phase at `rate` queries per second."""
    db = Path(directory, "site.db")
    crawl = build_crawl_command("--nolog", seed=seed, db=db)
    measure_command(crawl, directory)
    queries = make_queries(db, random.Random(0))
    serve = [*SCRAPY, "serve", "--public", "--port", "0", "--db", db]
    popen_options = {"env": ENVIRONMENT, "start_new_session": True}
    with psutil.Popen(serve, stdout=subprocess.PIPE, text=True, **popen_options) as server:
        try:
            url = server.stdout.readline().split()[0] + "api/search"
            uvloop.run(
                generate_load(
                    "at rest", url, queries, rate, make_idle_predicate(bool, BASELINE_SECONDS)
                )
            )
            for name, command in {
                "a refresh": crawl,
                "a refresh of every record": [*crawl, "-a", "markdown=true"],
            }.items():
                with subprocess.Popen(command, cwd=directory, env=ENVIRONMENT) as refresh:
                    is_finished = make_idle_predicate(
                        lambda: refresh.poll() is None or server.children(), IDLE_SECONDS
                    )
                    uvloop.run(generate_load(name, url, queries, rate, is_finished))
                assert refresh.returncode == 0
        finally:
            server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed")
    parser.add_argument("--rate", type=int, default=200, help="queries a second")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        run_benchmark(options.seed, options.rate, directory)
