import pytest

from hybridrag_operator.findings import Needs
from hybridrag_operator.observation.facts import Facts, Indexes
from hybridrag_operator.observation.memory import Memory, Topic
from testkit.rig.healing import set_up


def test_a_fact_that_was_not_published_makes_its_reader_wait_for_the_step():
    facts = Facts()
    with pytest.raises(Needs) as raised:
        facts.need(Indexes)
    assert raised.value.step == "Index"
    facts.publish(none_serving := Indexes((), ()))
    assert facts.need(Indexes) is none_serving


async def test_a_field_of_the_status_keeps_its_value_while_its_step_cannot_tell(simulated):
    stack = await set_up(simulated, **simulated.direct)
    before = stack.status
    simulated.double.kill()
    await stack.until(lambda: not stack.holds("Ready"))
    assert before.documents and before.sources
    assert (stack.status.documents, stack.status.sources) == (before.documents, before.sources)


def test_a_remembered_result_counts_even_if_it_is_false_but_only_on_the_same_basis():
    memory, topic = Memory(), Topic("edited")
    memory.keep(topic, "first", False)
    assert (memory.recall(topic, "first"), memory.recall(topic, "second")) == (False, None)
