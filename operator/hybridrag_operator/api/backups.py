"""How the command and the operator talk about backups: a request on the stack, and a list beside it."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import ValidationError

from hybridrag.jobs.task import BackupKind
from hybridrag.spec import Model
from hybridrag.state.backups import BackupSummary
from hybridrag.values import Json
from hybridrag_operator.api.resource import BACKUP_ANNOTATION, Names

LIST_KEY = "backups.json"


class Request(Model):
    """The value of an annotation. The answer comes in `status.backup.request`."""

    id: str
    uid: str
    """The stack's uid, so that a copy of the resource does not carry the request out again."""
    action: BackupKind
    backup: str | None = None
    index: str | None = None
    sources: list[str] = []

    @classmethod
    def waiting_on(cls, resource: Mapping[str, Any]) -> Self | None:
        metadata = resource["metadata"]
        try:
            request = cls.model_validate_json(metadata.get("annotations", {}).get(BACKUP_ANNOTATION, ""))
        except ValidationError:
            return None
        answered = resource.get("status", {}).get("backup", {}).get("request", {}).get("id")
        return request if request.uid == metadata["uid"] and request.id != answered else None


class BackupList(Model):
    """What the last Job saw in the store. Its ConfigMap outlives the stack, for `hybridrag purge`."""

    location: str
    backups: list[BackupSummary]

    @staticmethod
    def name_for(stack: str) -> str:
        return Names(stack).of("backup-list")

    @classmethod
    def in_config_map(cls, config_map: Json | None) -> Self | None:
        text = (config_map or {}).get("data", {}).get(LIST_KEY)
        return cls.model_validate_json(text, extra="ignore") if text else None
