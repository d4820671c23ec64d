import pytest

from hybridrag_operator.findings import Needs
from hybridrag_operator.observation.facts import Documents, Facts, Indexes
from hybridrag_operator.observation.memory import Memory, Topic


def test_a_fact_that_was_not_published_makes_its_reader_wait_for_the_step():
    facts = Facts()
    with pytest.raises(Needs) as raised:
        facts.need(Indexes)
    assert raised.value.step == "Index"
    facts.publish(none_serving := Indexes((), ()))
    assert facts.need(Indexes) is none_serving


def test_only_published_facts_reach_the_status():
    facts = Facts()
    facts.publish(Documents(are_synced=True, total=0, sources=()))
    assert facts.status_fields() == {"documents": 0, "sources": [], "removed_sources": None}


def test_a_remembered_result_counts_even_if_it_is_false_but_only_on_the_same_basis():
    memory, topic = Memory(), Topic("edited")
    memory.keep(topic, "first", False)
    assert (memory.recall(topic, "first"), memory.recall(topic, "second")) == (False, None)
