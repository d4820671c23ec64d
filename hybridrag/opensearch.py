"""The connection to OpenSearch, and its errors in plain words."""

import logging
from collections.abc import Callable
from functools import partial
from typing import Any

from opensearchpy import AIOHttpConnection, AsyncOpenSearch, ConnectionTimeout, TransportError
from opensearchpy import ConnectionError as NoConnection
from urllib3 import make_headers

from hybridrag.config import Config, Vault
from hybridrag.errors import Unavailable
from hybridrag.network import proxy_for, tls
from hybridrag.spec import SecretKey

Json = dict[str, Any]

REPEATABLE = ("/_search", "/_msearch", "/_mget", "/_count")
"""Not a scroll, which would skip the page that was lost."""

# The client logs each failed request with a traceback; callers here report errors themselves.
logging.getLogger("opensearch").setLevel(logging.ERROR)


class Connection(AIOHttpConnection):
    """Reads the login, the CA and the proxy at each request, so that they can rotate."""

    def __init__(self, *, route: Callable[[], Json], **options: Any) -> None:
        super().__init__(**options)
        self._route = route

    async def perform_request(self, method: str, url: str, *arguments: Any, **options: Any) -> Any:
        """A node that stops drops its pooled connections, and a second try reaches another node."""
        try:
            return await super().perform_request(method, url, *arguments, **options)
        except NoConnection as error:
            if isinstance(error, ConnectionTimeout) or not url.endswith(REPEATABLE):
                raise
        return await super().perform_request(method, url, *arguments, **options)

    async def _create_aiohttp_session(self) -> None:
        await super()._create_aiohttp_session()
        send = self.session.request

        def request(method: str, url: Any, *, headers: Json, fingerprint: None, **options: Any) -> Any:
            route = self._route()
            return send(method, url, headers=headers | route.pop("headers", {}), **route, **options)

        self.session.request = request


def _route(config: Config, vault: Vault) -> Json:
    external, network = config.spec.opensearch.external, config.spec.network
    if not external:
        return {}
    headers = {}
    if secret := external.login_secret:
        login = (
            vault(SecretKey(name=secret.name, key=key)).strip("\r\n") for key in ("username", "password")
        )
        headers = make_headers(basic_auth=":".join(login))
    return {
        "headers": headers,
        "proxy": proxy_for(external.url, network),
        "ssl": tls(vault, network.ca_bundle, external.ca_secret),
    }


def connect(config: Config, vault: Vault) -> AsyncOpenSearch:
    return connect_to(config.opensearch_url, partial(_route, config, vault))


def connect_to(url: str, route: Callable[[], Json] = dict) -> AsyncOpenSearch:
    return AsyncOpenSearch(
        url,
        connection_class=Connection,
        route=route,
        maxsize=64,
        timeout=30,
        # The client would repeat POSTs, and registering a model twice makes two.
        max_retries=0,
    )


def status_of(error: TransportError) -> int | None:
    return error.status_code if isinstance(error.status_code, int) else None


def _first_reason(shard_failures: list[Json] | None) -> Any:
    return shard_failures[0].get("reason") if shard_failures else None


def reason(failure: Any) -> str:
    """The innermost reason in an `error` object of OpenSearch's."""
    if not isinstance(failure, dict):
        return "no reason given"
    while inner := failure.get("caused_by") or _first_reason(failure.get("failed_shards")):
        failure = inner
    return str(failure.get("reason") or failure.get("type"))[:300].rstrip(".")


def failure_of(error: TransportError) -> Any:
    return error.info.get("error") if len(error.args) > 2 and isinstance(error.info, dict) else None


def explain(error: TransportError) -> str:
    """What went wrong. A reply that is not one of OpenSearch's errors is never quoted."""
    if isinstance(error, ConnectionTimeout):
        return "OpenSearch did not answer in time"
    if isinstance(error, NoConnection):
        cause = error.info
        if isinstance(cause, Unavailable):
            return str(cause).rstrip(".")
        if untrusted := getattr(cause, "certificate_error", None):
            return f"OpenSearch's certificate is not trusted ({untrusted.verify_message})"
        return f"OpenSearch cannot be reached ({type(cause).__name__})"
    return f"OpenSearch answered {error.status_code}: {reason(failure_of(error))}"


def whole(response: Json) -> Json:
    """A search's reply, unless part of it is missing: a recovering shard must not read as an empty one."""
    shards = response["_shards"]
    if response.get("timed_out") or shards["successful"] < shards["total"]:
        cause = _first_reason(shards.get("failures"))
        raise Unavailable(f"Part of an index cannot be read now ({reason(cause)}).")
    return response
