"""What a process must know to work on a stack."""

import os
from functools import cached_property
from typing import Self

from hybridrag.errors import InvalidInput
from hybridrag.spec import Access, Model, SecretKey, Spec
from hybridrag.spec.base import CaBundle

STACK_VARIABLE = "HYBRIDRAG_STACK"
MCP_PORT = 8000
MODELS_PORT = 8080


class Config(Model):
    """One stack: its name, its namespace and its spec."""

    name: str
    namespace: str
    spec: Spec
    models_address: str | None = None
    """The URL of the stack's model server, for a program that does not reach its Service."""
    sockets: str | None = None
    """For a local stack, the folder in which OpenSearch and the model server have their Unix sockets."""

    @classmethod
    def from_env(cls) -> Self:
        if STACK_VARIABLE not in os.environ:
            raise InvalidInput(f"No stack is named. Set {STACK_VARIABLE} as in a stack's pods.")
        return cls.model_validate_json(os.environ[STACK_VARIABLE])

    @cached_property
    def prefix(self) -> str:
        return self.spec.opensearch.prefix or f"{self.namespace}.{self.name}"

    @property
    def owner(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def opensearch_url(self) -> str:
        if external := self.spec.opensearch.external:
            return external.url
        return f"{'https' if self.spec.opensearch.is_secure else 'http'}://{self.host('opensearch')}:9200"

    @property
    def mcp_url(self) -> str:
        """The MCP server's address as clients see it, without the transport's path."""
        url = self.spec.mcp.public_url or f"http://{self.host('mcp')}:{MCP_PORT}"
        return url.rstrip("/").removesuffix("/mcp")

    @property
    def models_url(self) -> str:
        return self.models_address or f"http://{self.host('models')}:{MODELS_PORT}"

    def host(self, component: str) -> str:
        return f"{component}.sock" if self.sockets else f"{self.name}-{component}.{self.namespace}.svc"

    def socket(self, component: str) -> str | None:
        return self.sockets and f"{self.sockets}/{self.host(component)}"

    @property
    def opensearch_ca(self) -> CaBundle:
        """The CA that clients of the managed OpenSearch trust, when security is on."""
        return CaBundle(name=f"{self.name}-opensearch-ca")

    def login_secret(self, login: str) -> str:
        return f"{self.name}-opensearch-{login}"

    @property
    def pods_login(self) -> SecretKey:
        """The pods' login: `user:password` under one key, so that a pod never reads half of a change."""
        return SecretKey(name=self.login_secret("pods"), key="login")

    @property
    def tokens(self) -> SecretKey:
        """Where the MCP server's bearer tokens are."""
        return self.spec.mcp.auth.token_secret or SecretKey(name=f"{self.name}-mcp")

    def token_of(self, entry: Access) -> SecretKey:
        return SecretKey(name=f"{self.name}-mcp-{entry.name}")

    def alias(self, index: str) -> str:
        return f"{self.prefix}.{index}"
