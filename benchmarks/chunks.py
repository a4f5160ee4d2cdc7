"""Crawl a site, and count the chunks whose link has an anchor that exists in the page."""

import argparse
import re
import statistics
import tempfile
from collections import defaultdict
from urllib.parse import unquote, urldefrag
from urllib.request import urlopen

import lxml.html

import weightcrawl


def contains_all_text(chunks, markdown):
    """Return whether the letters of `markdown` are a subsequence of those of `chunks`.

    The chunks have extra letters where a table header or a code block's language is repeated.
    """
    letters = iter(re.sub(r"\W", "", "".join(chunk["markdown"] for chunk in chunks)))
    return all(letter in letters for letter in re.sub(r"\W", "", markdown))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seed")
    with tempfile.TemporaryDirectory() as directory:
        site = weightcrawl.crawl(
            parser.parse_args().seed, markdown=True, db=f"{directory}/crawl.db"
        )
        pages = list(site.pages())
        by_url = defaultdict(list)
        for chunk in site.chunks():
            by_url[chunk["url"]].append(chunk)
    anchored_count = 0
    for url, chunks in by_url.items():
        with urlopen(url) as response:
            anchors = set(lxml.html.fromstring(response.read()).xpath("//@id | //a/@name"))
        anchored_count += sum(
            unquote(urldefrag(chunk["link"]).fragment) in anchors for chunk in chunks
        )
    originals = [page for page in pages if page["kind"] == "page" and not page["duplicate_of"]]
    complete_count = sum(
        contains_all_text(by_url[page["url"]], page["markdown"]) for page in originals
    )
    sizes = [len(chunk["markdown"]) for chunks in by_url.values() for chunk in chunks]
    print(f"{len(sizes):,} chunks of {statistics.mean(sizes):.0f} characters, {max(sizes)} at most")
    print(f"{anchored_count / len(sizes):.1%} have an anchor that is in their page")
    print(f"{complete_count:,} of {len(originals):,} pages are complete in their chunks")
    print(f"{len(pages) - len(originals):,} pages are listings or duplicates")
