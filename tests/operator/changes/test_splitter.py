"""Which splitter an index has when the spec names none."""

from testkit.rig.scene import NOTES


async def splitter_after(stack, **edit):
    stack.edit(**edit)
    [index] = (await (await stack.ready()).at_rest()).status.indexes
    return index.splitter, int(index.serving.rpartition(".")[2])


async def test_a_new_stack_splits_by_structure(stack):
    assert (stack.status.indexes[0].splitter, stack.status.indexes[0].advice) == ("structure", None)
    assert (await stack.client.collection().meta()).format == 2


async def test_an_index_keeps_its_splitter_until_it_is_embedded_anew(apply, models):
    stack = await apply(retrieval={"splitter": "windows"}).ready()
    await stack.client.collection().write(NOTES)
    models.embedded.clear()

    assert await splitter_after(stack, retrieval={"splitter": None}) == ("windows", 1)
    assert await splitter_after(stack, retrieval={"languages": ["german"]}) == ("windows", 2)
    assert not models.embedded
    assert await splitter_after(stack, **models.spec("second-32")) == ("structure", 3)
    # Reverting an edit goes back to the index that was kept.
    assert await splitter_after(stack, **models.spec("first-64")) == ("windows", 2)
    assert await splitter_after(stack, retrieval={"splitter": "structure"}) == ("structure", 4)
    back = {"splitter": None, "languages": ["english"]}
    assert await splitter_after(stack, retrieval=back) == ("structure", 5)
