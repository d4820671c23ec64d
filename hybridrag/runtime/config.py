"""What a process must know to work on a stack."""

import os
from functools import cached_property
from typing import Self

from hybridrag.errors import InvalidInput
from hybridrag.spec import Model, SecretKey, Spec

STACK_VARIABLE = "HYBRIDRAG_STACK"


class Config(Model):
    """One stack: its name, its namespace and its spec."""

    name: str
    namespace: str
    spec: Spec

    @classmethod
    def from_env(cls) -> Self:
        if STACK_VARIABLE not in os.environ:
            raise InvalidInput(
                f"No stack is named. Set {STACK_VARIABLE} as in a stack's pods, or give the command --stack."
            )
        return cls.model_validate_json(os.environ[STACK_VARIABLE])

    @cached_property
    def prefix(self) -> str:
        return self.spec.opensearch.prefix or f"{self.namespace}.{self.name}"

    @property
    def owner(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def opensearch_url(self) -> str:
        external = self.spec.opensearch.external
        return external.url if external else f"http://{self.name}-opensearch.{self.namespace}.svc:9200"

    @property
    def tokens(self) -> SecretKey:
        """Where the MCP server's bearer tokens are."""
        return self.spec.mcp.auth.token_secret or SecretKey(name=f"{self.name}-mcp")

    def alias(self, index: str) -> str:
        return f"{self.prefix}.{index}"
