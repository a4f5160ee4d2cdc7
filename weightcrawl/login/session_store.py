"""Pass a login's cookies between workers, through the crawl database and encrypted.

Many sites end a user's session when the user logs in again, so workers cannot each have their own.
"""

import asyncio
import hashlib
import json
from base64 import urlsafe_b64encode
from collections.abc import Awaitable, Callable

from cryptography.fernet import Fernet, InvalidToken

from weightcrawl.download.cookies import Cookie
from weightcrawl.store.database import Database

_BUSY = "busy until "
_LOGIN_SECONDS = 60  # after which the claim of a worker that died while logging in expires
_POLL_SECONDS = 0.1  # between reads while another worker logs in
# 32 MiB of memory for each guess slows a search for the password in a stolen database.
_SCRYPT_PARAMETERS = {"n": 1 << 15, "r": 8, "p": 1, "maxmem": 1 << 26}


class EncryptedSessionStore:
    """Holds the cookies in `crawl.session`, under a key derived from the user's password."""

    def __init__(self, db: Database, user: str, password: str) -> None:
        self._db = db
        salt = f"{db.fetch_scalar('SELECT uid FROM crawl')}{user}".encode()
        key = hashlib.scrypt(password.encode(), salt=salt, **_SCRYPT_PARAMETERS)
        self._cipher = Fernet(urlsafe_b64encode(key[:32]))
        self._last_value: str | None = None

    async def get_newer_cookies(
        self, log_in: Callable[[], Awaitable[list[Cookie]]]
    ) -> list[Cookie]:
        """Return cookies that another worker has stored since, or store those of `log_in`."""
        while (encrypted := self._db.run_transaction(self._read_or_claim)) is not None:
            if encrypted.startswith(_BUSY):
                await asyncio.sleep(_POLL_SECONDS)
                continue
            self._last_value = encrypted
            if cookies := self._decrypt_cookies(encrypted):
                return cookies
        try:
            cookies = await log_in()
        except BaseException:
            self.clear_session()
            raise
        rows = [[c.name.hex(), c.value.hex(), *c[2:]] for c in cookies]
        self._write_value(self._cipher.encrypt(json.dumps(rows).encode()).decode())
        return cookies

    def clear_session(self) -> None:
        """Remove the stored cookies."""
        self._write_value(None)

    def _write_value(self, encrypted: str | None) -> None:
        self._db.run_transaction(lambda: self._db.query("UPDATE crawl SET session = ?", encrypted))
        self._last_value = encrypted

    def _read_or_claim(self) -> str | None:
        """Return another worker's value, or claim the login for this worker and return None."""
        value: str | None = self._db.fetch_scalar("SELECT session FROM crawl FOR UPDATE")
        now = self._db.get_time()
        is_abandoned = value and value.startswith(_BUSY) and float(value[len(_BUSY) :]) < now
        if value and value != self._last_value and not is_abandoned:
            return value
        self._db.query("UPDATE crawl SET session = ?", f"{_BUSY}{now + _LOGIN_SECONDS}")
        return None

    def _decrypt_cookies(self, encrypted: str) -> list[Cookie]:
        try:
            rows = json.loads(self._cipher.decrypt(encrypted))
        except InvalidToken:  # an earlier run's, under another password
            return []
        return [Cookie(bytes.fromhex(name), bytes.fromhex(v), *rest) for name, v, *rest in rows]
