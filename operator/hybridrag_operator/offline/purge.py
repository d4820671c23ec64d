"""What a stack leaves behind, in an order in which it can be deleted."""

from functools import partial

from opensearchpy import AsyncOpenSearch, AuthorizationException, NotFoundError

from hybridrag.api.client import Client
from hybridrag.errors import InvalidInput
from hybridrag.runtime.config import Config
from hybridrag.values import Json
from hybridrag_operator.api.backups import BackupList
from hybridrag_operator.api.resource import KIND, STACK_LABEL, Names, is_leaving
from hybridrag_operator.engines.base import Leftover
from hybridrag_operator.engines.registry import DRIVERS, driver_of
from hybridrag_operator.observation.catalogue import Catalogue
from hybridrag_operator.workloads.kubernetes.client import Kube


async def refuse_if_alive(kube: Kube, config: Config) -> None:
    if await kube.get(KIND, config.name, watched=False):
        raise InvalidInput(
            f"The stack {config.owner} still exists. "
            f"Delete it first, with `kubectl delete hrs {config.name} -n {config.namespace}`."
        )


async def left_behind(kube: Kube, client: Client) -> list[Leftover]:
    external = client.spec.opensearch.external
    found = await in_opensearch(client.opensearch, client.config) if external else []
    return found + await _in_kubernetes(kube, client.config)


async def backups_left(kube: Kube, config: Config) -> BackupList | None:
    """The backups that the stack's last Job saw. A purge never touches the store."""
    return BackupList.in_config_map(await _backup_list(kube, config))


async def _backup_list(kube: Kube, config: Config) -> Json | None:
    found = await kube.get("ConfigMap", BackupList.name_for(config.name))
    return found if found and found["metadata"].get("labels", {}).get(STACK_LABEL) == config.name else None


async def _in_kubernetes(kube: Kube, config: Config) -> list[Leftover]:
    names = Names(config.name)
    claims = await kube.find("PersistentVolumeClaim", names.selector("opensearch"))
    found = [("claim", "PersistentVolumeClaim", claim) for claim in claims]
    for label, component in (("token", "mcp"), ("secret", "opensearch")):
        found += [
            (label, "Secret", secret) for secret in await kube.find("Secret", names.selector(component))
        ]
    listed = await _backup_list(kube, config)
    found += [("list", "ConfigMap", listed)] if listed else []
    return [
        Leftover(label, body["metadata"]["name"], partial(kube.delete, kind, body))
        for label, kind, body in found
        if not is_leaving(body)
    ]


async def in_opensearch(opensearch: AsyncOpenSearch, config: Config) -> list[Leftover]:
    catalogue, indices = await Catalogue.read(opensearch, config.prefix), opensearch.indices
    if catalogue.owner not in (None, config.owner):
        raise InvalidInput(
            f'The prefix "{config.prefix}" belongs to the stack {catalogue.owner}, so nothing is deleted.'
        )
    # The state index names the owner, so it goes last, and a purge that was cut short can be made again.
    state = [catalogue.state_index] if catalogue.owner else []
    found = [_index(opensearch, index.name) for index in catalogue.indexes]
    if catalogue.has_insights:
        found.append(_index(opensearch, catalogue.insights_index))
    try:
        templates = (await indices.get_index_template(name=f"{config.prefix}.*"))["index_templates"]
    except NotFoundError:
        templates = []
    for name in (template["name"] for template in templates if catalogue.could_own(f"{template['name']}.1")):
        found.append(Leftover("template", name, partial(indices.delete_index_template, name=name)))
    for driver in DRIVERS.values():
        try:
            found += await driver.leftovers(opensearch, config.prefix, catalogue)
        except AuthorizationException:
            # A login that may not see what another engine makes cannot have made any.
            if driver is driver_of(config.spec):
                raise
    if found and not state and config.spec.opensearch.prefix:
        raise InvalidInput(
            f'Whose the prefix "{config.prefix}" is cannot be told, since {catalogue.state_index} is gone. '
            "If it was this stack's, apply the stack, wait until it is Ready, and delete it again."
        )
    return found + [_index(opensearch, name) for name in state]


def _index(opensearch: AsyncOpenSearch, name: str) -> Leftover:
    return Leftover("index", name, partial(opensearch.indices.delete, index=name))
