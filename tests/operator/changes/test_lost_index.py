"""The index that serves is lost, and a rollout has left another. The newest copy of the documents wins."""

import pytest

from testkit.rig import damage
from testkit.rig.backups import ON_A_VOLUME, back_up, restored, write
from testkit.rig.scene import contents


async def rolled_out(stack, models, model="second-32"):
    stack.edit(**models.spec(model))
    return await stack.ready()


async def lose_index(stack):
    seen = len(stack.statuses)
    await damage.delete_index(stack)
    await stack.until(lambda: any(not status.holds("Ready") for status in stack.statuses[seen:]))


async def changed(stack):
    """Gives the documents after a delete, an edit and a new one."""
    await stack.client.collection().delete(["cats"])
    await write(stack, houses="Edited.", late="New.")
    return await contents(stack)


@pytest.mark.parametrize("backup", [None, ON_A_VOLUME, ON_A_VOLUME | {"restore": False}], ids=str)
async def test_with_no_newer_backup_the_kept_index_is_restored_and_a_revert_keeps_that(stack, models, backup):
    if backup:
        stack.edit(backup=backup)
        await back_up(await stack.ready())
    expected = await changed(stack)
    await lose_index(await rolled_out(stack, models))

    assert await contents(await stack.at_rest()) == expected
    assert not stack.rig.kube.all("Job")
    told = " ".join(message for _, message in stack.events)
    assert f"{stack.alias}.1" in told and "are gone" not in told
    assert not (await stack.client.collection().search("edited")).warning
    assert await contents(await rolled_out(stack, models, "first-64")) == expected


async def test_a_revert_that_follows_the_loss_at_once_empties_nothing(rig, stack, models):
    expected = await contents(await rolled_out(stack, models))
    async with rig.operator.frozen():
        await damage.delete_index(stack)
        stack.edit(**models.spec("first-64"))
    models.embedded.clear()

    assert await contents(await (await stack.ready()).at_rest()) == expected
    assert not models.embedded


@pytest.mark.parametrize("is_revert", [True, False], ids=["revert", "rollout"])
async def test_a_newer_backup_beats_an_index_that_is_being_filled(apply, models, is_revert):
    models.open.set()
    stack = await apply(backup=ON_A_VOLUME, **models.spec("slow-64" if is_revert else "second-32")).ready()
    await write(stack, cats="Kittens purr.", houses="Before.")
    if is_revert:
        await rolled_out(stack, models)
        expected = await changed(stack)
        models.open.clear()
        stack.edit(**models.spec("slow-64"))
    else:
        models.refused.add("slow-64:poison")
        await write(stack, last="poison")
        stack.edit(**models.spec("slow-64"))
        await stack.until(lambda: stack.holds("Stalled"))
        stack.edit(suspend=True)
        await stack.until(lambda: stack.holds("Suspended"))
        expected = await changed(stack)
        models.open.clear()
        models.refused.clear()
        stack.edit(suspend=None)
    await stack.until(lambda: "roll out" in stack.message)
    name = await back_up(stack)

    await damage.delete_index(stack)
    models.open.set()

    assert (await restored(stack)).backup == name
    assert await contents(stack) == expected


async def test_what_a_rollout_had_copied_outlives_the_index_that_it_was_to_replace(stack, models):
    models.refused.add("second-32:poison")
    await write(stack, last="poison")
    expected = await contents(stack)
    stack.edit(**models.spec("second-32"))
    await stack.until(lambda: stack.holds("Stalled"))
    models.embedded.clear()

    await damage.delete_index(stack)

    assert await contents(await stack.ready()) == expected and not models.embedded
    assert any(f"gone, except those copied to {stack.alias}.2" in message for _, message in stack.events)
