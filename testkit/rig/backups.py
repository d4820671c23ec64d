"""What the tests of backups do to a stack."""

from secrets import token_hex

from hybridrag.records import Document
from hybridrag_operator.api.backups import BackupList, Request
from hybridrag_operator.api.resource import BACKUP_ANNOTATION
from testkit.rig.rig import NAMESPACE

ON_A_VOLUME = {"volume": {"claimName": "backups"}, "schedule": "0 0 29 2 *"}
"""It is backed up only on request."""


async def ask(stack, action, **details):
    """The operator's answer to what the command would ask."""
    request = Request(id=token_hex(4), uid=stack.resource["metadata"]["uid"], action=action, **details)
    annotations = {BACKUP_ANNOTATION: request.model_dump_json()}
    stack.rig.kube.patch(stack.resource, {"metadata": {"annotations": annotations}})
    await stack.until(lambda: not Request.waiting_on(stack.resource))
    return stack.status.backup.request


async def back_up(stack):
    answer = await ask(stack, "backup")
    assert answer.succeeded, answer
    return stack.status.backup.last_backup


async def write(stack, index=None, **bodies):
    documents = [Document(id=id, title="Note", body=body) for id, body in bodies.items()]
    assert not await stack.client.collection(index).write(documents)


async def lose_everything(stack, **changes):
    """Deletes the stack and its indexes, and applies its manifest again, with `changes`."""
    rig, spec = stack.rig, stack.resource["spec"]
    opensearch, prefix = stack.opensearch, stack.client.config.prefix
    async with rig.operator.frozen():
        rig.kube.delete(stack.resource)
        await opensearch.indices.delete(index=f"{prefix}.*")
    return rig.apply(stack.name, **{"llm": None} | spec | changes)


async def restored(stack):
    """Waits for a restore that is yet to be recorded, and for the syncs after it."""
    before = stack.status.backup and stack.status.backup.restores

    def is_over():
        restores = stack.status.backup and stack.status.backup.restores
        return restores and restores != before and restores[-1].sources_synced and stack.holds("Ready")

    await stack.until(is_over)
    return stack.status.backup.restores[-1]


def listed(stack):
    found = stack.rig.kube.get("ConfigMap", NAMESPACE, BackupList.name_for(stack.name))
    return [backup.name for backup in BackupList.in_config_map(found).backups]
