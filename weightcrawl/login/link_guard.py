"""Keep a logged-in crawl from requesting links that log out or change the site."""

from collections.abc import Mapping

from weightcrawl.core.arguments import Arguments
from weightcrawl.core.auth import AuthConfig
from weightcrawl.login.unsafe_links import is_unsafe_link
from weightcrawl.urls.policy import Provenance


class LinkGuard:
    """Keeps a crawl that acts in a user's name from logging out or changing the site."""

    def __init__(self, arguments: Arguments, auth: AuthConfig, logins: Mapping[str, str]) -> None:
        """`logins` maps an origin to its seed's credentials. It grows while seeds are read."""
        self._auth, self._logins = auth, logins
        self._is_live = not arguments.replay
        self._trusts_seeds = not arguments.seeds  # a list may be a browser's history

    def acts_as_user(self, provenance: Provenance) -> bool:
        """Return whether requests with this `provenance` carry credentials to a live site."""
        return self._is_live and (self._auth.has_login or provenance.seed_origin in self._logins)

    def is_forbidden(self, url: str, provenance: Provenance, text: str = "") -> bool:
        """Return True if `url`, with its `provenance` and anchor `text`, must not be requested."""
        if not self.acts_as_user(provenance) or (self._trusts_seeds and url == provenance.seed):
            return False
        if self._auth.is_guest and provenance.seed_origin not in self._logins:
            return False
        is_allowed = self._auth.safe_links and self._auth.safe_links.search(url)
        return not is_allowed and is_unsafe_link(url, text, seed=provenance.seed)
