"""The part of the spec that sets up the stack's own model server."""

from typing import Annotated

from pydantic import Field

from hybridrag.spec.base import Model, ObjectName, Rule, SecretKey, Url
from hybridrag.spec.workloads import Workload

Pods = Annotated[int, Field(ge=1, le=32)]


class Hub(Model):
    """Where models are downloaded from."""

    url: Url | None = None
    """A mirror to use in place of Hugging Face."""
    token_secret: SecretKey | None = None
    """A token for private or gated models."""


class ModelVolume(Model):
    """A claim that holds models."""

    claim_name: ObjectName
    """PersistentVolumeClaim to mount at `/models`, read-only."""


class Models(Workload):
    """The stack's own model server. Its pull secrets, node selector and tolerations default to `sync`'s."""

    replicas: Pods = 1
    """Number of pods that always run."""
    max_replicas: Pods | None = None
    """Number of pods while there is a backlog or a rollout to embed; `replicas` when absent."""
    hub: Hub = Hub()
    """Where models that are not in the image come from."""
    volume: ModelVolume | None = None
    """Models of your own. `embedding.model` then names one as `/models/FOLDER` or `/models/NAME.zip`."""

    rules = (
        Rule(
            "maxReplicas cannot be less than replicas",
            "!has(self.maxReplicas) || self.maxReplicas >= self.replicas",
            lambda self: self.most_pods >= self.replicas,
        ),
    )

    @property
    def most_pods(self) -> int:
        return self.max_replicas or self.replicas
