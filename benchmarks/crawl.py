"""Time a crawl of any site beside other crawlers, or beside our own options."""

import argparse
from contextlib import ExitStack

from servers import start_relay
from timing import OUTPUT, build_crawl_command, build_peer_command, compare_commands

RENDERED_PAGES = 200


def build_commands(seed):
    return {
        "weightcrawl": build_crawl_command(seed=seed),
        "crawlee": build_peer_command("crawlee_site", seed, OUTPUT),
        "crawlberg": build_peer_command("crawlberg_site", seed, OUTPUT),
        "stock": build_peer_command("stock_site", seed, OUTPUT),
        "one-core": build_crawl_command(
            "-O", OUTPUT, "-s", "WEIGHTCRAWL_SECOND_CORE=False", seed=seed
        ),
        "workers": build_crawl_command(seed=seed, workers=2),
        "mirror": build_crawl_command(seed=seed, mirror="mirror"),
        "warc": build_crawl_command(seed=seed, warc="warc"),
        "sqlite": build_crawl_command("-O", OUTPUT, "-O", "pages.sqlite", seed=seed),
        "csv": build_crawl_command("-O", OUTPUT, "-O", "pages.csv", seed=seed),
        "markdown": build_crawl_command(seed=seed, markdown=True),
        "render-auto": build_crawl_command(seed=seed, render="auto"),
        "render": build_crawl_command(seed=seed, render="always", max_pages=RENDERED_PAGES),
        "crawlee-render": build_peer_command("crawlee_site", seed, OUTPUT, RENDERED_PAGES),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed")
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(build_commands(''))}")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--latency", type=float, default=0, help="add this many milliseconds")
    parser.add_argument("--tls", action="store_true", help="serve the site over TLS, with gzip")
    options = parser.parse_args()
    with ExitStack() as stack:
        seed = options.seed
        if options.latency or options.tls:
            seed = stack.enter_context(start_relay(seed, options.latency / 1000, options.tls))
        commands = build_commands(seed)
        names = options.names or ["weightcrawl", "crawlee", "stock"]
        compare_commands({name: commands[name] for name in names}, options.runs)
