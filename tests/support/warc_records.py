"""Build exchanges for the WARC writer, and WARC records as Heritrix writes them."""

import hashlib
from base64 import b32encode

from weightcrawl.archive.exchange import Exchange

URL = "http://a.test/page"
DATE = "2027-01-02T03:04:05Z"


def build_exchange(head, body=b"", **fields):
    """Return a GET of `URL` whose response is `head` and `body`."""
    return Exchange(URL, DATE, "GET", [(b"Referer", b"http://a.test/\xd6")], head, body, **fields)


def compute_digest(data):
    """Return the SHA-1 of `data` in the format of WARC digest fields."""
    return "sha1:" + b32encode(hashlib.sha1(data).digest()).decode()


def build_warc_record(path, body=b"", record_type="response", status=200, day=1, **extra_fields):
    """Return a record for `path` on a.test, dated `day` of January 2020.

    An underscore in a name of `extra_fields` stands for a hyphen.
    """
    block = b"HTTP/1.1 %d OK\r\nContent-Type: text/html\r\n\r\n" % status
    if record_type == "response":
        block += body
    fields = {
        "WARC-Type": record_type,
        "WARC-Target-URI": f"http://a.test{path}",
        "WARC-Date": f"2020-01-0{day}T00:00:00Z",
        "WARC-Payload-Digest": compute_digest(body),
        "WARC-Block-Digest": compute_digest(block),
        "Content-Length": len(block),
    } | {name.replace("_", "-"): value for name, value in extra_fields.items()}
    header = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    return f"WARC/1.0\r\n{header}\r\n".encode() + block + b"\r\n\r\n"
