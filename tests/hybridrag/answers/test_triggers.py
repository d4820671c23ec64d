"""Each trigger, and what the next attempt changes."""

import asyncio
import re

import pytest

from hybridrag.answers import answer
from testkit.double.scripted import HANG, REFUSAL, reply

QUESTION = "When does the library open?"


def triggers(result):
    return [attempt.trigger for attempt in result.attempts]


async def test_the_error_goes_back_to_the_model(library, models):
    client = await library()
    for bad, error in {
        "Nine, I think.": "not one whole JSON object",
        '{"answer": "Nine."}': '"citations" does not fit the schema',
        "": "it is empty",
        reply(answer=" "): "its answer is empty",
        reply(citations=[1, 9]): "cites passage 9, but the passages are 1 to 5",
    }.items():
        models.script, models.requests = [bad, reply()], []
        result = await answer(client, QUESTION)
        assert result.complete and triggers(result) == ["question", "invalid_reply"]
        assert error in models.prompts[1] and error in result.attempts[0].detail


async def test_a_second_bad_reply_brings_a_plainer_format(library, models):
    models.script = ["{", "{", "At nine. [2]"]
    result = await answer(await library(), QUESTION)
    assert ["response_format" in request for request in models.requests] == [True, True, False]
    assert result.attempts[2].change == "plain text in place of JSON"
    assert (result.answer, result.complete) == ("At nine. [1]", True)
    assert f"Passage 2 ({result.citations[0].title}):" in models.prompts[2]


async def test_a_server_that_refuses_schemas_gets_plain_text(library, models):
    models.script = [400, "At nine [1]."]
    assert (await answer(await library(), QUESTION)).complete
    assert "response_format" not in models.requests[1]


@pytest.mark.parametrize(
    ("first", "trigger"),
    [
        (reply(complete=False), "incomplete"),
        (reply("Never.", citations=[]), "incomplete"),
        (reply(confidence=0.59), "low_confidence"),
    ],
)
async def test_a_weak_answer_brings_further_documents_and_neighbours(library, models, first, trigger):
    models.script = [first, reply(confidence=0.6)]
    result = await answer(await library(), QUESTION, k=2)
    assert result.complete and triggers(result) == ["question", trigger]
    assert [attempt.documents for attempt in result.attempts] == [2, 4]
    assert result.attempts[1].change.endswith("further documents: 2, with neighbouring passages: 2)")
    words = [int(number) for number in re.findall(r"d\d+w(\d+)", result.citations[0].passage)]
    assert len(words) > 100 and words == list(range(words[0], words[-1] + 1))


async def test_the_confidence_threshold_is_the_specs(library, models):
    models.script = [reply(confidence=0.3)]
    assert (await answer(await library(answers={"minConfidence": 0.3}), QUESTION)).complete


async def test_a_full_context_makes_room_for_unread_passages(library, models):
    models.script = [REFUSAL, reply()]
    result = await answer(await library(llm={"contextTokens": 1024}), QUESTION)
    assert result.complete and models.prompts[0] != models.prompts[1]


async def test_overload_and_server_errors_are_waited_out(library, models):
    models.script = [(429, {"Retry-After": "1"}), 503, reply()]
    client, now = await library(), asyncio.get_running_loop().time
    started = now()
    result = await answer(client, QUESTION)
    assert result.complete and triggers(result) == ["question", "llm_error", "llm_error"]
    assert now() - started >= 1 and result.attempts[1].change == "waited 1.0 s"
    assert len(set(models.prompts)) == 1


async def test_a_timeout_brings_less_context(library, models):
    models.script = [HANG, reply()]
    result = await answer(await library(llm={"timeout": "2s"}), QUESTION, k=6)
    assert result.complete and triggers(result) == ["question", "timeout"]
    assert result.attempts[0].documents == 6 and result.attempts[1].documents <= 3


async def test_a_timeout_with_nothing_to_leave_out_is_tried_again(library, models):
    models.script = [504, reply()]
    result = await answer(await library(documents=1, words=0), QUESTION)
    assert result.complete and triggers(result) == ["question", "timeout"]


async def test_the_loop_works_in_both_engines_and_leaves_the_question_as_it_is(library, models, engine):
    text = 'Is ${parameters.model} "quoted" \\ in $HOME, 図書館?'
    models.script = [503, "{", REFUSAL, reply()]
    result = await answer(
        await library(documents=3, words=10, **{"inference": "Pipelines"} | engine), text, k=1
    )
    assert result.complete and triggers(result) == ["question", "llm_error", "invalid_reply", "incomplete"]
    assert all(prompt.endswith(text) for prompt in models.prompts)
