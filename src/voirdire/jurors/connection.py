"""The way to a service: through which proxy, trusting which certificates, and what it means when that fails."""

import errno
import socket
import ssl
from typing import TypedDict
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from voirdire.design.jurors import is_loopback
from voirdire.errors import BadInput
from voirdire.services.reply import Delivery, Reply

NEVER_SENT = (
    aiohttp.ClientConnectorError,
    aiohttp.ClientHttpProxyError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.InvalidURL,
)


class Route(TypedDict):
    """Arguments of a request."""

    proxy: str | None
    ssl: ssl.SSLContext | bool
    allow_redirects: bool


def open_session() -> aiohttp.ClientSession:
    # The deadline is set on each attempt as a whole, because a dripping reply never trips a read timeout.
    # `trust_env` stays off, as it would proxy loopback and send passwords from ~/.netrc.
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(total=None, connect=10),
        cookie_jar=aiohttp.DummyCookieJar(),
    )


def route_to(url: str) -> Route:
    """Plain HTTP is never proxied, because the proxy would read the key."""
    address = urlsplit(url)
    if address.scheme != "https":
        return Route(proxy=None, ssl=True, allow_redirects=False)
    import truststore

    direct = is_loopback(address.hostname or "") or proxy_bypass(address.netloc)
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return Route(proxy=None if direct else _proxy(), ssl=context, allow_redirects=False)


def _proxy() -> str | None:
    if not (proxy := getproxies().get("https") or getproxies().get("all")):
        return None
    if (scheme := proxy.partition("://")[0] if "://" in proxy else "") not in ("", "http", "https"):
        raise BadInput(f"The environment names a {scheme} proxy. Set HTTPS_PROXY to an http:// or https:// one.")
    return proxy if scheme else f"http://{proxy}"


def unsent(error: aiohttp.ClientError, url: str, route: Route) -> Reply:
    """It never quotes the proxy's address, which may hold a password."""
    cause, mend = _diagnosis(error, through_proxy=bool(route["proxy"]))
    return Reply(Delivery.UNSENT, reason=f"no connection to {url}: {cause}", mend=mend)


def _diagnosis(error: aiohttp.ClientError, through_proxy: bool) -> tuple[str, str]:
    check_proxy = "Check HTTPS_PROXY, or list the host in NO_PROXY."
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        fault = getattr(error.certificate_error, "verify_message", "it cannot be verified")
        mend = "Check base_url. Add your organisation's authority to the system's store, or name it in SSL_CERT_FILE."
        return f"its certificate is not trusted ({fault})", mend
    if isinstance(error, aiohttp.ClientSSLError):
        return "the TLS handshake failed", "Check whether base_url should start with http://."
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy refused it with HTTP {error.status}", check_proxy
    below = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else None
    if below and below.errno in (errno.EMFILE, errno.ENFILE):
        return "too many open files", "Lower dispatch.concurrency, or raise the limit with `ulimit -n`."
    if through_proxy:
        return "the proxy cannot be reached, or does not answer", check_proxy
    if isinstance(below, socket.gaierror):
        return "its name cannot be found", "Check base_url and the network. If that needs a proxy, set HTTPS_PROXY."
    if isinstance(below, ConnectionRefusedError):
        return "nothing listens there", "Start the server, or check the port in base_url."
    return "it cannot be reached", "Check the network. If that needs a proxy, set HTTPS_PROXY."
