"""What every fault test asserts: the status told the truth, the repair is named, nothing is lost or left."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from hybridrag.records import Document
from hybridrag_operator.api.status import Status
from testkit.rig.rig import ARTICLES, NAMESPACE

NOTE = Document(id="note", title="Owls", body="A barn owl hunts voles by ear.")
"""Written as `index_document` writes it. No source can bring it back."""


async def set_up(rig, **changes):
    stack = await rig.apply(**changes).ready()
    await stack.client.collection().write([NOTE])
    await stack.until(lambda: stack.status.documents == len(ARTICLES) + 1 and stack.holds("Ready"))
    return stack


async def finds(stack, query):
    results = await stack.client.collection().search(query, k=1)
    assert not results.warning
    return results.hits[0].id


async def assert_whole(stack, *, note=True):
    spec = stack.client.spec
    assert await finds(stack, "colony honey wax cells") == "bees.md"
    assert not note or await finds(stack, "barn owl hunts voles") == NOTE.id
    if spec.llm:
        assert await stack.client.generate([{"role": "user", "content": "Ready?"}]) == "ready"
    if spec.inference == "Pipelines":
        inventory, llms = await stack.ml.inventory(), bool(spec.llm)
        assert len(inventory.models) == len(inventory.groups) == 1 + llms, inventory
        assert all(model.is_intact and model.state == "DEPLOYED" for model in inventory.models)
        assert len(await stack.ml.connectors()) == llms
    assert not stack.rig.kube.all("Job", NAMESPACE)


@dataclass
class Incident:
    statuses: list[Status] = field(default_factory=list)
    events: list[tuple[str, str]] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    noticed_after: float = 0

    @property
    def repairs(self):
        return [message for reason, message in self.events if reason == "Repaired"]

    def lost(self, condition):
        return any(not status.holds(condition) for status in self.statuses)


@asynccontextmanager
async def incident(stack, step, *, note=True):
    """Do the damage inside. On the way out the stack has healed, and `step` was the first to be blamed."""
    rig, found = stack.rig, Incident()
    marks = len(stack.statuses), len(stack.events), len(rig.operator.writes)
    repairs, rollouts = stack.status.repairs, rig.kube.rollouts
    yield found
    found.noticed_after = await stack.until(
        lambda: any(not s.holds("Ready") for s in stack.statuses[marks[0] :])
    )
    await stack.at_rest()
    # A Job that only checks records may still be running, with the stack Ready and the operator silent.
    await stack.until(lambda: not rig.kube.all("Job", NAMESPACE))
    await asyncio.sleep(0.1)
    found.statuses, found.events = stack.statuses[marks[0] :], stack.events[marks[1] :]
    found.writes = rig.operator.writes[marks[2] :]

    reasons = [reason for reason, _ in found.events]
    assert (reasons[0], reasons[-1]) == ("NotReady", "Ready"), found.events
    assert reasons.count("NotReady") == reasons.count("Ready") == 1, found.events
    assert found.events[0][1].startswith(f"{step}: "), found.events
    history = stack.status.history[-len(reasons) :]
    assert [(e.reason, f"{e.step}: {e.message}" if e.step else e.message) for e in history] == found.events
    assert stack.status.repairs == repairs + len(found.repairs)
    assert step == "McpServer" or rig.kube.rollouts == rollouts, "no pod is restarted"
    assert not rig.double or found.noticed_after <= 15
    await assert_whole(stack, note=note)


async def suffer(stack, step, damage, **options):
    async with incident(stack, step, **options) as found, stack.rig.operator.frozen():
        await damage(stack)
    return found
