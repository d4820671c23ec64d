"""A second look at a step, under the spec before the last edit. It tells damage from the edit's own work."""

from dataclasses import replace
from typing import TypeGuard

from hybridrag.api.client import Client
from hybridrag.runtime.config import Config
from hybridrag_operator.findings import Cause, Drift, Finding
from hybridrag_operator.observation.facts import F, Fact, Facts
from hybridrag_operator.observation.memory import Memory
from hybridrag_operator.observation.stack import Stack
from hybridrag_operator.observation.step import Step, observe


class _ReadOnly(Facts):
    def __init__(self, facts: Facts) -> None:
        super().__init__()
        self._facts = facts

    def get(self, kind: type[F]) -> F | None:
        return self._facts.get(kind)

    def publish(self, fact: Fact) -> None:
        pass


def is_damage(finding: Finding) -> TypeGuard[Drift]:
    return isinstance(finding, Drift) and finding.cause is Cause.DAMAGE


async def damage_under(earlier: Config, step: Step, stack: Stack) -> set[tuple[str, str]]:
    """The subject and problem of each damage that the step would find, had the spec not been edited."""
    if earlier.opensearch_url != stack.config.opensearch_url:
        return set()
    client = Client(earlier, stack.secrets, opensearch=stack.client.opensearch, http=stack.client.http)
    memory = Memory(stack.memory.llm_proof, stack.memory.key_secrets)
    unedited = replace(stack, client=client, memory=memory, facts=_ReadOnly(stack.facts))
    return {
        (finding.subject, finding.problem)
        for finding in (await observe(step, unedited)).findings
        if is_damage(finding)
    }
