"""The security plugin's users and roles."""

import asyncio
import ssl
from typing import Any

from opensearchpy import AsyncOpenSearch, AuthenticationException, RequestError

from hybridrag.opensearch.connection import authorization, connect_to
from hybridrag.values import Json
from hybridrag_operator.findings import Refused

API = "/_plugins/_security"


class Directory:
    """Calls with the admin certificate, which works whatever has become of the users.

    Nothing else may use that certificate: ML Commons hides what it makes from every other user.
    """

    def __init__(self, url: str, admin: ssl.SSLContext) -> None:
        self._url, self._admin = url, admin
        # All users are one document in OpenSearch, and so are all roles. Two writes at once would conflict.
        self._turn = asyncio.Lock()

    def _connect(self) -> AsyncOpenSearch:
        return connect_to(self._url, lambda: {"ssl": self._admin})

    async def read(self) -> tuple[Json, Json]:
        """The roles and the users, by name, without their empty fields."""
        async with self._connect() as opensearch:
            roles, users = [
                _without_empty(await opensearch.transport.perform_request("GET", f"{API}/api/{kind}"))
                for kind in ("roles", "internalusers")
            ]
        return roles, users

    async def put_role(self, name: str, role: Json) -> None:
        await self._write("PUT", f"roles/{name}", role)

    async def put_user(self, name: str, password: str, roles: list[str]) -> None:
        try:
            await self._write("PUT", f"internalusers/{name}", user(roles) | {"password": password})
        except RequestError:
            raise Refused(
                "OpenSearch refuses the password as too weak, or as too like the user's name. "
                "Choose a long random one, or delete the Secret to have one made."
            ) from None

    async def delete_user(self, name: str) -> None:
        await self._write("DELETE", f"internalusers/{name}", None)

    async def _write(self, method: str, path: str, body: Json | None) -> None:
        async with self._turn, self._connect() as opensearch:
            await opensearch.transport.perform_request(method, f"{API}/api/{path}", body=body)


def user(roles: list[str]) -> Json:
    return {"opendistro_security_roles": roles}


async def accepts(opensearch: AsyncOpenSearch, name: str, password: str) -> bool:
    """OpenSearch shows no password's hash, so the only test is to log in."""
    try:
        await opensearch.transport.perform_request(
            "GET",
            f"{API}/authinfo",
            headers=authorization(f"{name}:{password}"),
            params={"request_timeout": 4},
        )
    except AuthenticationException:
        return False
    return True


def _without_empty(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_empty(item) for key, item in value.items() if item}
    return list(map(_without_empty, value)) if isinstance(value, list) else value
