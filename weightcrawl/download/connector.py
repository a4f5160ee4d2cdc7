"""Open connections, with or without TLS: directly to allowed IP addresses, or through a proxy."""

import asyncio
import socket
import ssl
from base64 import b64decode
from functools import cached_property, lru_cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from aiohappyeyeballs import start_connection
from scrapy.exceptions import DownloadConnectionRefusedError
from scrapy.settings import BaseSettings

from weightcrawl.download.connection import Connection
from weightcrawl.download.ip_filter import IpAddress, resolve_hostname
from weightcrawl.download.tls import TlsOptions
from weightcrawl.exceptions import UserError
from weightcrawl.scrapy_utils.exceptions import CertificateError, TlsError
from weightcrawl.utils.http_parser import join_head_lines

_SOCKS_SCHEMES = ("socks4", "socks4a", "socks5", "socks5h")
_DEFAULT_PORTS = {"http": 80, "https": 443}
_DEFAULT_SOCKS_PORT = 1080
_SOCKET_FAMILIES = {4: socket.AF_INET, 6: socket.AF_INET6}  # by IP version
_HAPPY_EYEBALLS_DELAY_SECONDS = 0.25  # between connection attempts, as RFC 8305 recommends
_CACHED_ORIGIN_COUNT = 1024  # bounds the memory of `get_endpoint`
# OpenSSL's certificate verification codes
_UNKNOWN_ISSUER_CODES = (2, 20, 21)
_SELF_SIGNED_CODES = (18, 19)

BindAddresses = tuple[Any, ...]  # results of `socket.getaddrinfo`


class Endpoint(NamedTuple):
    """The parsed origin of a server or a proxy."""

    scheme: str
    host: str
    port: int
    authority: str  # the value of the Host header


@lru_cache(maxsize=_CACHED_ORIGIN_COUNT)
def get_endpoint(origin: str) -> Endpoint:
    """Parse `origin`, whose scheme defaults to http."""
    parts = urlsplit(origin if "://" in origin else f"http://{origin.removeprefix('//')}")
    default_port = _DEFAULT_PORTS.get(parts.scheme, _DEFAULT_SOCKS_PORT)
    authority = parts.netloc.rpartition("@")[2].removesuffix(f":{default_port}")
    return Endpoint(parts.scheme, parts.hostname or "", parts.port or default_port, authority)


class ConnectionKey(NamedTuple):
    """The parameters of a connection. Requests with equal keys can share one."""

    server: Endpoint
    addresses: tuple[IpAddress, ...] = ()  # the server's, if there is no proxy
    proxy: Endpoint | None = None
    proxy_authorization: bytes | None = None  # the value of the Proxy-Authorization header
    proxy_header_lines: tuple[bytes, ...] = ()  # the headers for an HTTP proxy, as `Name: value`
    bind_addresses: BindAddresses = ()  # these override DOWNLOAD_BIND_ADDRESS

    @property
    def is_forwarded(self) -> bool:
        """Whether an HTTP proxy parses and forwards the request, instead of tunnelling it."""
        return bool(
            self.proxy and self.proxy.scheme not in _SOCKS_SCHEMES and self.server.scheme == "http"
        )


def resolve_bind_address(value: object, name: str) -> BindAddresses:
    """Resolve a local `host` or `(host, port)`. `name` is the setting or meta key of `value`."""
    try:
        host, port = value if isinstance(value, tuple | list) else (value, 0)
        return tuple(socket.getaddrinfo(str(host), port, type=socket.SOCK_STREAM))
    except (OSError, ValueError) as error:
        raise UserError(
            f"{name}={value!r} is invalid: {error}. Use a local IP address or (address, port)."
        ) from None


class Connector:
    """Opens connections. The constructor raises UserError for an invalid value in `settings`."""

    def __init__(self, settings: BaseSettings) -> None:
        self._settings = settings
        self._tls_options = TlsOptions(settings)
        value = settings["DOWNLOAD_BIND_ADDRESS"]
        self._bind_addresses = resolve_bind_address(value, "DOWNLOAD_BIND_ADDRESS") if value else ()

    @cached_property
    def _tls_context(self) -> ssl.SSLContext:
        return self._tls_options.create_context()

    async def open_connection(self, key: ConnectionKey, timeout: float) -> Connection:
        """Return a new connection for `key`, or raise TimeoutError after `timeout` seconds.

        Other failures raise CertificateError, TlsError or DownloadConnectionRefusedError.
        """
        try:
            async with asyncio.timeout(timeout):
                connection = await self._establish_connection(key, timeout)
        except ssl.SSLCertVerificationError as error:
            raise CertificateError(_describe_certificate_error(error)) from None
        except ssl.SSLError as error:
            raise TlsError(str(error)) from None
        except TimeoutError:
            raise
        except OSError as error:
            prefix = f"the proxy {key.proxy.authority}: " if key.proxy else ""
            problem = str(error) or "the connection was closed"
            raise DownloadConnectionRefusedError(prefix + problem) from None
        session = connection.transport.get_extra_info("ssl_object")
        if session and key.server.scheme == "https":
            connection.certificate = session.getpeercert(binary_form=True)
            self._tls_options.log_handshake(session)
        return connection

    async def _establish_connection(self, key: ConnectionKey, timeout: float) -> Connection:
        if key.proxy is None:
            sock = await self._connect_socket(key, key.server, key.addresses)
        elif key.proxy.scheme in _SOCKS_SCHEMES:
            sock = await self._connect_socks_proxy(key, key.proxy)
        else:
            return await self._connect_http_proxy(key, key.proxy, timeout)
        return await self._create_connection(sock, key.server)

    async def _connect_socket(
        self, key: ConnectionKey, endpoint: Endpoint, addresses: tuple[IpAddress, ...]
    ) -> socket.socket:
        return await start_connection(
            [
                (
                    _SOCKET_FAMILIES[address.version],
                    socket.SOCK_STREAM,
                    0,
                    "",
                    (str(address), endpoint.port),
                )
                for address in addresses
            ],
            local_addr_infos=key.bind_addresses or self._bind_addresses or None,
            happy_eyeballs_delay=_HAPPY_EYEBALLS_DELAY_SECONDS,
        )

    async def _create_connection(self, sock: socket.socket, endpoint: Endpoint) -> Connection:
        """Wrap the connected `sock`, with a TLS handshake if `endpoint` is https."""
        tls_context = self._tls_context if endpoint.scheme == "https" else None
        _, connection = await asyncio.get_running_loop().create_connection(
            Connection,
            sock=sock,
            ssl=tls_context,
            server_hostname=endpoint.host.rstrip(".") if tls_context else None,
        )
        return connection

    async def _connect_socks_proxy(self, key: ConnectionKey, proxy: Endpoint) -> socket.socket:
        from python_socks import ProxyError, ProxyType
        from python_socks.async_.asyncio import Proxy

        credentials = b64decode((key.proxy_authorization or b"").rpartition(b" ")[2])
        user, _, password = credentials.decode(self._settings["HTTPPROXY_AUTH_ENCODING"]).partition(
            ":"
        )
        proxy_type = ProxyType.SOCKS5 if "5" in proxy.scheme else ProxyType.SOCKS4
        bind_addresses = key.bind_addresses or self._bind_addresses
        local_address = bind_addresses[0][-1] if bind_addresses else None
        resolves_remotely = proxy.scheme != "socks4"  # as in browsers
        try:
            return await Proxy(
                proxy_type,
                proxy.host,
                proxy.port,
                user or None,
                password or None,
                resolves_remotely,
            ).connect(key.server.host, key.server.port, local_addr=local_address)
        except ProxyError as error:
            raise OSError(str(error)) from None

    async def _connect_http_proxy(
        self, key: ConnectionKey, proxy: Endpoint, timeout: float
    ) -> Connection:
        """Connect to `proxy`, and open a TLS tunnel through it unless it forwards the request."""
        if proxy.scheme not in ("http", "https"):
            raise OSError(f"{proxy.scheme}:// is not supported; use http://, https:// or socks5://")
        # The user has configured the proxy, so the IP address filter does not apply to it.
        addresses = tuple(await resolve_hostname(proxy.host))
        connection = await self._create_connection(
            await self._connect_socket(key, proxy, addresses), proxy
        )
        if key.is_forwarded:
            return connection
        host, port = key.server.host, key.server.port
        target = (f"[{host}]:{port}" if ":" in host else f"{host}:{port}").encode()
        lines = [b"CONNECT %b HTTP/1.1" % target, b"Host: " + target, *key.proxy_header_lines]
        try:
            connection.transport.write(join_head_lines(lines))
            if (status := (await connection.read_head("HEAD", timeout)).status) != 200:
                raise OSError(f"CONNECT failed with status {status}")
            tunnel = await asyncio.get_running_loop().start_tls(
                connection.transport, connection, self._tls_context, server_hostname=host
            )
        except BaseException:
            connection.close()
            raise
        assert tunnel is not None
        connection.transport = tunnel
        return connection


def _describe_certificate_error(error: ssl.SSLCertVerificationError) -> str:
    problem = error.verify_message.rstrip(".")
    if error.verify_code in _UNKNOWN_ISSUER_CODES:
        return (
            "the server does not send its intermediate certificate, or its authority is a private "
            "one; add the issuer's certificate to a copy of your CA bundle, and set its path in "
            "SSL_CERT_FILE"
        )
    if error.verify_code in _SELF_SIGNED_CODES:
        return f"{problem}; to trust it, save it to a file and set its path in SSL_CERT_FILE"
    return problem
