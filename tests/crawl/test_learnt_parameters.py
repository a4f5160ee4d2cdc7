"""A parameter is dropped only where a comparison at that URL pattern shows that it is ignored."""

import random
from urllib.parse import urlsplit

import pytest

from tests.support.articles import generate_prose
from tests.support.endless_sites import FILTERS, parse_query, render_html
from tests.support.site import make_links

SECTIONS = [f"/{name}" for name in FILTERS[:8]]


def build_site_with_cache_buster(watch_paths):
    """Every link to a section has a new `v`. The `watch_paths` are linked at depth 6."""
    rng = random.Random(1)

    def handle_request(hit):
        path = urlsplit(hit.path).path
        footer = make_links(*(f"{section}?v={rng.getrandbits(44):011x}" for section in SECTIONS))
        if hit.path in watch_paths:
            return render_html(
                "Video", f"<p>{generate_prose(hit.path)}</p><footer>{footer}</footer>"
            )
        if path not in ("/", *SECTIONS) and not path.startswith("/archive/"):
            return None
        depth = int(path.rpartition("/")[2]) if path.startswith("/archive/") else 0
        next_links = make_links(*watch_paths) if depth == 5 else make_links(f"/archive/{depth + 1}")
        return render_html(
            path, f"<p>{generate_prose(path)}</p>{next_links}<footer>{footer}</footer>"
        )

    return handle_request


@pytest.mark.parametrize("backend", ["sqlite", "postgres"])
def test_cache_buster_is_an_id_on_other_paths(site, project, request, backend):
    db = request.getfixturevalue("postgres").new_database() if backend == "postgres" else "c.db"
    ids = ["dQw4w9WgXcQ", "9bZkp7q19f0", "kJQP7kiw5Fk"]
    watch_paths = [f"{prefix}v={v}" for prefix in ("/watch?", "/colour?do=play&") for v in ids]
    site["*"] = build_site_with_cache_buster(watch_paths)
    expected = {"/", *SECTIONS, *watch_paths, *(f"/archive/{n}" for n in range(1, 6))}
    assert set(project.crawl(site, db=db)) == expected
    assert len(site.fetched_paths) < 200
    assert set(project.crawl(site, db=db)) == expected


def test_page_with_a_unique_fact_is_not_replaced_by_its_normalized_url(site, project):
    shared = "".join(f"<p>{generate_prose(n)}</p>" for n in range(9))
    variants = ["/pot?v=red-glaze-02", "/cup?v=no-effect-02"]
    handle_request = build_site_with_cache_buster(variants)
    site["*"] = handle_request
    site["/"] = lambda hit: handle_request(hit) + make_links("/pot")

    def render_product(hit):
        fact = "<p>In stock in Leeds.</p>" if parse_query(hit).get("v") == "red-glaze-02" else ""
        return render_html(urlsplit(hit.path).path, shared + fact)

    site.pages |= dict.fromkeys([*variants, "/pot", "/cup"], render_product)
    records = project.crawl(site)
    assert "Leeds" in records["/pot?v=red-glaze-02"]["text"]
    assert "/cup" in records
    assert "/cup?v=no-effect-02" not in records
