"""What a process must know to work on a stack, and where it finds the stack's secrets."""

import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Self

from hybridrag.errors import InvalidInput, Unavailable
from hybridrag.spec import KeyReference, Model, SecretKey, Spec

STACK_VARIABLE = "HYBRIDRAG_STACK"
VAULT_VARIABLE = "HYBRIDRAG_VAULT"
VAULT_FOLDER = "/etc/hybridrag"

Vault = Callable[[KeyReference], str]
"""Gives the current value of a key in a Secret or ConfigMap, or raises `MissingKey`."""


class MissingKey(Unavailable):
    def __init__(self, reference: KeyReference) -> None:
        super().__init__(
            f'{reference.kind} "{reference.name}" is missing or has no key "{reference.key}". '
            "Create it in the stack's namespace."
        )


def mounted(reference: KeyReference) -> str:
    """The vault of a pod: `<folder>/<kind>/<name>/<key>`, read at each use so that values can rotate."""
    folder = Path(os.environ.get(VAULT_VARIABLE, VAULT_FOLDER))
    try:
        return (folder / reference.kind.lower() / reference.name / reference.key).read_text()
    except FileNotFoundError:
        raise MissingKey(reference) from None


class Config(Model):
    name: str
    namespace: str
    spec: Spec

    @classmethod
    def from_env(cls) -> Self:
        if STACK_VARIABLE not in os.environ:
            raise InvalidInput(
                f"No stack is named. Pass --stack, or set {STACK_VARIABLE} as in a stack's pods."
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
