"""Leases for tests that run worker components without a frontier."""

from dataclasses import replace

from weightcrawl.frontier.results import Lease, Validators
from weightcrawl.urls.policy import Provenance

HOST = "http://site.test"
PAGE_URL = f"{HOST}/page"


def make_lease(**overrides):
    """Return a first-attempt lease of PAGE_URL, with the fields in `overrides` replaced."""
    lease = Lease(
        id=1,
        url=PAGE_URL,
        host=HOST,
        worker="worker",
        provenance=Provenance(1, f"{HOST}/", f"{HOST}/", HOST),
        attempts=0,
        follow_redirects=False,
        request=None,
        validators=Validators(),
        stored_links=None,
        host_delay=0,
        host_failures=0,
        health_check_url=None,
    )
    return replace(lease, **overrides)
