"""Generated articles, each with distinct text."""

import random

from tests.support.site import MockResponse, make_links

WORDS = """amber barley cedar dune ember fjord grove harbour iris juniper kelp lagoon meadow nectar
orchard pebble quartz reed saffron thistle umber valley willow yarrow zephyr basalt clover delta
estuary fern glacier heather island jasmine knoll lichen marsh nettle oasis prairie""".split()


def generate_prose(key):
    """Return a sentence of 40 pseudo-words that depends only on `key`."""
    rng = random.Random(key)
    return " ".join("".join(rng.choices(WORDS, k=2)) for _ in range(40)) + "."


def build_article_response(number, count, revision=0):
    targets = (3 * number + 1, 3 * number + 2, 3 * number + 3, number * 7 % count)
    body = f"<title>Page {number}</title><p>{generate_prose(f'{number} {revision}')}</p>"
    body += make_links(*(f"/{target}" for target in targets if 0 < target < count))
    return MockResponse(body, headers={"ETag": f'"{number}-{revision}"'})


def build_article_site(count, revision=0):
    return {
        f"/{number or ''}": build_article_response(number, count, revision)
        for number in range(count)
    }
