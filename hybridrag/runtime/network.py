"""How calls leave the cluster: `network.proxy`, `network.noProxy` and `network.caBundle`."""

import ssl
import time
from email.utils import mktime_tz, parsedate_tz
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import httpx

from hybridrag.errors import Unavailable
from hybridrag.runtime.secrets import SecretReader
from hybridrag.spec import KeyReference, Network

INSIDE = ("localhost", "127.0.0.1", "svc", "cluster.local", "host.docker.internal")
# By default a connection would expire between two probes.
LIMITS = httpx.Limits(max_connections=100, max_keepalive_connections=20, keepalive_expiry=15)


def direct_domains(network: Network) -> list[str]:
    return [*INSIDE, *(domain.lstrip("*.").lower() for domain in network.no_proxy)]


def proxy_for(url: str, network: Network) -> str | None:
    host = urlsplit(url).hostname or ""
    # A name with no dot can only be a Service of the same namespace.
    inside = "." not in host or any(f".{host}".endswith(f".{domain}") for domain in direct_domains(network))
    return None if inside else network.proxy


@lru_cache(maxsize=32)
def _trusting(*bundles: str) -> ssl.SSLContext:
    context = ssl.create_default_context()
    for bundle in bundles:
        context.load_verify_locations(cadata=bundle.encode("ascii", "ignore").decode())
    return context


def tls(secrets: SecretReader, *bundles: KeyReference | None) -> ssl.SSLContext:
    """Trusts the public CAs and the given ones. The same object comes back until a bundle changes."""
    named = [bundle for bundle in bundles if bundle]
    try:
        return _trusting(*map(secrets, named))
    except (ssl.SSLError, ValueError):
        where = " or ".join(f'{bundle.kind} "{bundle.name}"' for bundle in named)
        raise Unavailable(f"{where} holds no PEM certificate under its key.") from None


def http_options(url: str, network: Network, secrets: SecretReader) -> dict[str, Any]:
    """Arguments for an httpx client that calls `url`."""
    return {"proxy": proxy_for(url, network), "verify": tls(secrets, network.ca_bundle), "trust_env": False}


class Http:
    """Pooled httpx clients, one for each combination of proxy and CAs."""

    def __init__(
        self, transport: httpx.AsyncBaseTransport | None = None, *, sockets: dict[str, str] | None = None
    ) -> None:
        """`sockets` has the Unix socket that stands for each of these URLs."""
        self._transport = transport
        self.sockets = {
            url: httpx.AsyncHTTPTransport(uds=path, limits=LIMITS, verify=False)
            for url, path in (sockets or {}).items()
        }
        self._clients: dict[tuple[Any, ...], httpx.AsyncClient] = {}

    def to(self, url: str, network: Network, secrets: SecretReader) -> httpx.AsyncClient:
        # Given a proxy as well, httpx would pass over the transport.
        transport = self._transport or self.sockets.get(url)
        options = {"transport": transport} if transport else http_options(url, network, secrets)
        key = tuple(options.values())
        if key not in self._clients:
            self._clients[key] = httpx.AsyncClient(limits=LIMITS, **options)
        return self._clients[key]

    async def close(self) -> None:
        for client in self._clients.values():
            await client.aclose()


def pause_asked_by(response: httpx.Response) -> float | None:
    value = response.headers.get("retry-after", "")
    if value.isdecimal():
        return float(value)
    date = parsedate_tz(value)
    return max(0, mktime_tz(date) - time.time()) if date else None


def root_cause(error: BaseException) -> BaseException:
    """Finds the socket's error inside that of httpx, as it tells more."""
    inner = error.__cause__ or error.__context__
    return root_cause(inner) if inner else error
