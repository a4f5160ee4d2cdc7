"""Measure charset accuracy of weightcrawl and stock Scrapy, under correct and wrong labels.

DIRECTORY has a subdirectory for each encoding, named after it, with files in that encoding.
"""

import argparse
import re
from collections import defaultdict
from pathlib import Path
from statistics import mean

from frostwork import encoding as whatwg
from scrapy.http import HtmlResponse

from weightcrawl.extract.charset import choose_charset

DECLARATION = re.compile(rb"""(?:charset|encoding)\s*=\s*["']?[\w-]+["']?""", re.IGNORECASE)
COMMON_WRONG_LABELS = ("utf-8", "iso-8859-1", "gb2312")
OTHER_WRONG_LABELS = ("big5", "shift_jis", "euc-kr", "windows-1251")


def generate_cases(body, name):
    """Yield the kind, body and header label of each test case for `body`, encoded in `name`."""
    yield "true label", body, name
    yield "no label", body, None
    for kind, wrong_labels in (
        ("usual false label", COMMON_WRONG_LABELS),
        ("other false label", OTHER_WRONG_LABELS),
    ):
        for wrong_label in wrong_labels:
            if whatwg.resolve_label(wrong_label) != name:
                yield kind, body, wrong_label
                yield kind, f'<meta charset="{wrong_label}">'.encode() + body, None
    middle = body.find(b"<", len(body) // 2)
    yield "stray byte, no label", body[:middle] + b"\xff " + body[middle:], None
    yield "cut short, no label", body[: len(body) * 3 // 4], None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    results = defaultdict(list)
    for path in sorted(parser.parse_args().directory.glob("*/*")):
        name = whatwg.resolve_label(path.parent.name)
        unlabelled = DECLARATION.sub(b"", path.read_bytes()).removeprefix(b"\xef\xbb\xbf")
        for kind, body, label in generate_cases(unlabelled, name):
            header = f"text/html; charset={label}" if label else "text/html"
            stock = HtmlResponse("http://site.test/", body=body, headers={"Content-Type": header})
            texts = choose_charset(body, header).decode(body), stock.text
            outcomes = [text == whatwg.decode(body, name) for text in texts]
            results[kind].append(outcomes)
    results["all"] = [outcomes for rows in results.values() for outcomes in rows]
    print(f"{'':24}{'cases':>7}{'weightcrawl':>13}{'Scrapy':>8}")
    for kind, rows in results.items():
        our_accuracy, stock = map(mean, zip(*rows, strict=True))
        print(f"{kind:24}{len(rows):7}{our_accuracy:13.1%}{stock:8.1%}")
