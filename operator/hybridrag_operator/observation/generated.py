"""A Secret that the operator fills once and then reads back. It is retained as the volumes are."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Self

from hybridrag_operator.findings import Cause, Drift
from hybridrag_operator.manifests.opensearch import storage
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.workloads.platform import Secret

SPREAD = 180
"""Seconds after which every pod has a Secret's new content. The kubelet looks about once a minute."""


@dataclass(frozen=True, kw_only=True)
class GeneratedSecret(Secret):
    """The Secret as it was read in this pass, with its remedies."""

    stack: Stack
    component: str

    @classmethod
    async def read(cls, stack: Stack, component: str, name: str) -> Self:
        return cls(**vars(await stack.platform.read("Secret", name)), stack=stack, component=component)

    @property
    def subject(self) -> str:
        return f"Secret {self.name}"

    @property
    def is_ours(self) -> bool:
        return self.owner == "this stack"

    async def write(self, values: Mapping[str, str], annotations: Mapping[str, str] | None = None) -> None:
        retain = storage(self.stack.spec).retain
        secret = Secret(self.name, self.exists, values, annotations=annotations or {}, is_retained=retain)
        await self.stack.platform.write_secret(self.stack.config, self.component, secret)

    def retention(self) -> Drift | None:
        if not self.is_ours or self.is_retained == storage(self.stack.spec).retain:
            return None
        follow = {"set its owner": partial(self.write, {})}
        return Drift(self.subject, "is not retained as the volume is", follow, Cause.CHANGE)
