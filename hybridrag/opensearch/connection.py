"""The connection to OpenSearch, and the requests that it may send again."""

import base64
import logging
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from opensearchpy import AIOHttpConnection, AsyncOpenSearch, ConnectionTimeout, TransportError
from opensearchpy import ConnectionError as NoConnection
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_exponential

from hybridrag.opensearch.replies import failure_of, reason
from hybridrag.runtime.config import Config
from hybridrag.runtime.network import proxy_for, tls
from hybridrag.runtime.secrets import SecretReader
from hybridrag.spec import SecretKey
from hybridrag.values import Json

REPEATABLE = ("/_search", "/_msearch", "/_mget", "/_count")
"""Requests that are safe to send twice. A scroll is not, as it would skip the page that was lost."""
BREAKER_TRIES = 10
"""These take 6.5 s. Loading a model leaves garbage that opens the breaker, which collects it every 5 s."""

# The client logs each failed request with a traceback; callers here report errors themselves.
logging.getLogger("opensearch").setLevel(logging.ERROR)


def _was_turned_away(error: BaseException) -> bool:
    """Whether the memory breaker refused the request before any of it ran."""
    return isinstance(error, TransportError) and "data for [<http_request>]" in reason(failure_of(error))


class Connection(AIOHttpConnection):
    """Reads the login, the CA and the proxy at each request, so that they can rotate."""

    def __init__(self, *, route: Callable[[], Json], socket: str | None = None, **options: Any) -> None:
        super().__init__(**options)
        self._route, self._socket = route, socket

    @retry(
        retry=retry_if_exception(_was_turned_away),
        wait=wait_exponential(multiplier=0.1, max=1),
        stop=stop_after_attempt(BREAKER_TRIES),
        reraise=True,
    )
    async def perform_request(self, method: str, url: str, *arguments: Any, **options: Any) -> Any:
        """A node that stops drops its pooled connections, and a second try reaches another node."""
        try:
            return await super().perform_request(method, url, *arguments, **options)
        except NoConnection as error:
            if isinstance(error, ConnectionTimeout) or not url.endswith(REPEATABLE):
                raise
        return await super().perform_request(method, url, *arguments, **options)

    async def _create_aiohttp_session(self) -> None:
        """opensearch-py has no public way to use a Unix socket, or to give one request a proxy or a CA."""
        await super()._create_aiohttp_session()
        if self._socket:
            self.session._connector = aiohttp.UnixConnector(self._socket, limit=self._limit or 0)
        send = self.session.request

        def request(method: str, url: Any, *, headers: Json, fingerprint: None, **options: Any) -> Any:
            route = self._route()
            return send(method, url, headers=route.pop("headers", {}) | headers, **route, **options)

        self.session.request = request


def authorization(login: str) -> Json:
    """Gives the header that logs in with `user:password`."""
    return {"authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}


def _login_in(secret: str, secrets: SecretReader) -> str:
    parts = (secrets(SecretKey(name=secret, key=key)).strip("\r\n") for key in ("username", "password"))
    return ":".join(parts)


def _route(config: Config, secrets: SecretReader, login: str | None) -> Json:
    opensearch, network = config.spec.opensearch, config.spec.network
    if opensearch.is_secure:
        own = _login_in(config.login_secret(login), secrets) if login else secrets(config.pods_login)
        return {
            "headers": authorization(own),
            "ssl": tls(secrets, config.opensearch_ca),
            # A forwarded port leads to the same server.
            "server_hostname": config.host("opensearch"),
        }
    if not (external := opensearch.external):
        return {}
    secret = external.login_secret
    return {
        "headers": authorization(_login_in(secret.name, secrets)) if secret else {},
        "proxy": proxy_for(external.url, network),
        "ssl": tls(secrets, network.ca_bundle, external.ca_secret),
    }


def connect(
    config: Config, secrets: SecretReader, login: str | None = None, *, through: str | None = None
) -> AsyncOpenSearch:
    """Connects to a stack's OpenSearch. `login` replaces the pods' login, and `through` the host and port."""
    url = f"{urlsplit(config.opensearch_url).scheme}://{through}" if through else config.opensearch_url
    return connect_to(url, partial(_route, config, secrets, login), config.socket("opensearch"))


def connect_to(url: str, route: Callable[[], Json] = dict, socket: str | None = None) -> AsyncOpenSearch:
    return AsyncOpenSearch(
        url,
        connection_class=Connection,
        route=route,
        socket=socket,
        maxsize=64,
        timeout=30,
        # The client would repeat POSTs, and registering a model twice makes two.
        max_retries=0,
    )
