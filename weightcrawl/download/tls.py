"""Build the client's TLS context from Scrapy's settings."""

import logging
import ssl

from scrapy.settings import BaseSettings

from weightcrawl.exceptions import UserError

logger = logging.getLogger(__name__)

_TLS_VERSIONS = {
    "TLSv1.0": ssl.TLSVersion.TLSv1,
    "TLSv1.1": ssl.TLSVersion.TLSv1_1,
    "TLSv1.2": ssl.TLSVersion.TLSv1_2,
    "TLSv1.3": ssl.TLSVersion.TLSv1_3,
}
_DEFAULT_CIPHERS = "DEFAULT"


class TlsOptions:
    """The TLS settings. The constructor raises UserError for an invalid value in `settings`."""

    def __init__(self, settings: BaseSettings) -> None:
        self._min_version = _parse_version(settings, "DOWNLOAD_TLS_MIN_VERSION")
        self._max_version = _parse_version(settings, "DOWNLOAD_TLS_MAX_VERSION")
        if self._min_version and self._max_version and self._min_version > self._max_version:
            raise UserError(
                f"DOWNLOAD_TLS_MIN_VERSION={settings['DOWNLOAD_TLS_MIN_VERSION']} is above "
                f"DOWNLOAD_TLS_MAX_VERSION={settings['DOWNLOAD_TLS_MAX_VERSION']}. Change one."
            )
        self._ciphers: str = settings["DOWNLOADER_CLIENT_TLS_CIPHERS"] or _DEFAULT_CIPHERS
        if self._ciphers != _DEFAULT_CIPHERS:
            _check_ciphers(self._ciphers)
        self._verifies_certificates = settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES")
        self._is_verbose = settings.getbool("DOWNLOADER_CLIENT_TLS_VERBOSE_LOGGING")

    def create_context(self) -> ssl.SSLContext:
        """Return a new context. This loads the CA bundle, so call it only when TLS is needed."""
        context = ssl.create_default_context()
        context.set_ciphers(self._ciphers)
        context.set_alpn_protocols(["http/1.1"])
        context.options |= ssl.OP_LEGACY_SERVER_CONNECT  # browsers allow such servers
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # browsers do not enforce it
        if self._max_version:
            context.maximum_version = self._max_version
            context.minimum_version = min(context.minimum_version, self._max_version)
        if self._min_version:
            context.minimum_version = self._min_version
        if not self._verifies_certificates:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        return context

    def log_handshake(self, session: ssl.SSLObject) -> None:
        """Log the parameters of `session`, if DOWNLOADER_CLIENT_TLS_VERBOSE_LOGGING is on."""
        if self._is_verbose:
            certificate = session.getpeercert() or {}  # empty without verification
            logger.debug(
                "TLS connection to %s: protocol %s, cipher %s, issuer %s, subject %s",
                session.server_hostname,
                session.version(),
                session.cipher(),
                certificate.get("issuer"),
                certificate.get("subject"),
            )


def _parse_version(settings: BaseSettings, name: str) -> ssl.TLSVersion | None:
    if (value := settings[name]) and value not in _TLS_VERSIONS:
        raise UserError(f"{name}={value} is invalid. Use one of {', '.join(_TLS_VERSIONS)}.")
    return _TLS_VERSIONS.get(value)


def _check_ciphers(ciphers: str) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers(ciphers)
    except ssl.SSLError:
        raise UserError(
            f"DOWNLOADER_CLIENT_TLS_CIPHERS={ciphers} selects no cipher. Use an OpenSSL cipher "
            "list, such as DEFAULT:@SECLEVEL=1."
        ) from None
