"""A Secret that the operator fills once and then reads back. It is retained as the volumes are."""

import base64
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

from hybridrag.values import Json
from hybridrag_operator.api.resource import STACK_LABEL
from hybridrag_operator.manifests import common
from hybridrag_operator.manifests.opensearch import storage
from hybridrag_operator.observation.findings import Cause, Drift
from hybridrag_operator.observation.objects import is_ours, owned, owner
from hybridrag_operator.observation.stack import Stack

SPREAD = 180
"""Seconds after which every pod has a Secret's new content. The kubelet looks about once a minute."""


@dataclass(frozen=True)
class Generated:
    """As it was read in this pass."""

    stack: Stack
    component: str
    name: str
    body: Json
    """Empty if the Secret is missing."""

    @classmethod
    async def read(cls, stack: Stack, component: str, name: str) -> Self:
        return cls(stack, component, name, await stack.kube.get("Secret", name, watched=False) or {})

    @property
    def subject(self) -> str:
        return f"Secret {self.name}"

    @property
    def uid(self) -> str:
        return str(self.body["metadata"]["uid"])

    @cached_property
    def values(self) -> dict[str, str]:
        data = self.body.get("data", {})
        return {key: base64.b64decode(value).decode(errors="replace") for key, value in data.items()}

    @property
    def is_ours(self) -> bool:
        return bool(self.body) and is_ours(self.stack, self.body)

    @property
    def is_another_stacks(self) -> bool:
        """A user may supply a token or a password under the generated name, but stacks must not share one."""
        return not self.is_ours and STACK_LABEL in self.body.get("metadata", {}).get("labels", {})

    async def write(self, values: dict[str, str], annotations: Json | None = None) -> None:
        stack, metadata = self.stack, {"annotations": annotations or {}}
        if self.body:
            await stack.kube.patch("Secret", self.name, {"stringData": values, "metadata": metadata})
            return
        fresh = common.manifest(stack.config, "Secret", self.component, self.name, stringData=values)
        fresh["metadata"] |= metadata
        await stack.kube.create(fresh if storage(stack.spec).retain else owned(stack, fresh))

    async def delete(self) -> None:
        await self.stack.kube.delete("Secret", self.body)

    def retention(self) -> Drift | None:
        retained = storage(self.stack.spec).retain
        if not self.is_ours or retained != ("ownerReferences" in self.body["metadata"]):
            return None
        patch = {"metadata": {"ownerReferences": None if retained else owner(self.stack)}}
        follow = {"set its owner": partial(self.stack.kube.patch, "Secret", self.name, patch)}
        return Drift(self.subject, "is not retained as the volume is", follow, Cause.CHANGE)
