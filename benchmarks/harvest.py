"""Time a list of URLs on many hosts, a tenth of them dead or hanging, beside a stock spider."""

import argparse
import asyncio
import random
import tempfile

from servers import make_html_response, start_server
from timing import OUTPUT, build_crawl_command, build_peer_command, compare_commands

PAGE = "<title>Page</title><meta name=keywords content=a,b>" + "<p>Some <b>words</b> here." * 200


async def handle_request(request):
    hangs = int(request.url.host.rpartition(".")[2]) % 20 == 0
    await asyncio.sleep(3600 if hangs else 0.1)
    return make_html_response("" if request.path == "/robots.txt" else PAGE)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=20_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    hosts = [f"127.0.1.{n}" for n in range(1, 201)]
    with (
        start_server(handle_request, hosts) as origins,
        tempfile.NamedTemporaryFile("w", suffix=".txt") as file,
    ):
        for n in range(9, 200, 20):
            origins[n] = origins[n].replace("127.0.1.", "127.0.2.")  # nothing listens there
        urls = [f"{origins[n % len(origins)]}/{n}" for n in range(options.urls)]
        random.Random(0).shuffle(urls)
        print(*urls, sep="\n", file=file, flush=True)
        commands = {
            "weightcrawl": build_crawl_command(seeds=file.name),
            "stock": build_peer_command("stock_list", file.name, OUTPUT),
        }
        compare_commands(commands, options.runs)
