"""The operator's functions as they were released."""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any, cast

from hybridrag.api.client import Client
from hybridrag.index.layout import Embedder
from hybridrag.records import Document
from hybridrag.runtime.config import Config
from hybridrag.runtime.secrets import SecretReader
from hybridrag.sources.base import MOUNT, SourceKind
from hybridrag.spec import KeyReference, Spec
from hybridrag.upkeep.work import refusal_of
from hybridrag.values import Json
from hybridrag_compat import library
from hybridrag_compat.adapting import add_alias, with_vault
from hybridrag_compat.stack import Stack
from hybridrag_operator.engines.pipelines import local_model
from hybridrag_operator.engines.registry import CARE, care_of
from hybridrag_operator.manifests import common
from hybridrag_operator.observation import stack as current
from hybridrag_operator.observation import step as current_step
from hybridrag_operator.observation.facts import LiveModel
from hybridrag_operator.observation.findings import Finding, Findings, Refused
from hybridrag_operator.observation.memory import Memory
from hybridrag_operator.offline import onlooker
from hybridrag_operator.reconcile import loop
from hybridrag_operator.reconcile.loop import Loop
from hybridrag_operator.steps import STEPS, is_optional_and_off

add_alias(Loop, "vault", "secrets")
add_alias(Memory, "verdicts", "_results")

DEFAULT_INTERVAL = SourceKind.default_interval
FOLDER = str(MOUNT)
opensearch_of = with_vault(onlooker.opensearch_of)


@dataclass(frozen=True)
class World(loop.World):
    connect: Callable[[Config, SecretReader], Client] = library.Client


class NoModelServers(onlooker.NoModelServers):
    SAID = "a plan calls no model server"


def steps_for(spec: Spec) -> dict[str, current_step.Step]:
    of_others = {name for care in CARE.values() if care is not care_of(spec) for name in care.steps}
    of_others.update(name for name in STEPS if is_optional_and_off(name, spec))
    return {name: step for name, step in STEPS.items() if name not in of_others}


async def observe(step: current_step.Step, stack: Stack) -> list[Finding]:
    return (await current_step.observe(step, cast(current.Stack, stack))).findings


async def observe_local_model(stack: Stack, embedder: Embedder) -> Findings:
    async for found in local_model.observe(cast(current.Stack, stack), embedder):
        if isinstance(found, LiveModel):
            stack.models[embedder.weights] = found
        else:
            yield found


def client_keys(stack: Stack) -> list[KeyReference]:
    return cast(current.Stack, stack).client_keys


async def copy_into(stack: Stack, index: str, documents: AsyncIterator[Document], **options: Any) -> None:
    if rejected := await stack.client.open(index, is_alias=False).write(documents, **options):
        raise Refused(refusal_of(index, rejected))


def token_secret(config: Config, token: str) -> Json:
    return common.manifest(config, "Secret", "mcp", stringData={config.tokens.key: token})
