"""Each ending, and what the caller is left with."""

import pytest

from hybridrag.answers import answer
from hybridrag.errors import InvalidInput
from hybridrag.filters import Filter
from hybridrag.models.chat import CutOff
from hybridrag.records import Document
from testkit.double.scripted import HANG, REFUSAL, reply

QUESTION = "When does the library open?"


async def test_a_complete_answer_takes_one_call_and_quotes_the_passage_that_it_names(library, models):
    models.script = [reply(citations=[2])]
    result = await answer(await library(), QUESTION)
    assert (result.answer, result.complete, result.ending) == ("It opens at nine.", True, "complete")
    [cited] = result.citations
    assert cited.quote == "The library opens at nine." and not result.quoted
    assert f"Passage 2 ({cited.title}):" in models.prompts[0] and len(models.requests) == 1


async def test_after_a_weak_search_the_llm_is_not_called(make_client, models, engine):
    client = await make_client(**engine, llm=models.spec["llm"])
    await client.collection().write([Document(id="hours", body="The library opens at nine.")])
    result = await answer(client, "How do volcanoes form under the ocean?")
    assert (result.ending, result.weak, result.citations, models.requests) == ("no_hits", True, [], [])
    assert "do not hold the answer" in result.answer and not result.complete


async def test_when_no_answer_passes_the_best_sentences_are_quoted_in_its_place(library, models):
    models.script = [reply("It opens at ten.")]
    result = await answer(await library(), QUESTION)
    assert (result.ending, result.complete, result.quoted) == ("nothing_new", False, True)
    assert result.answer == (
        "No answer passed the check. These quotations come closest to the question:\n\n"
        "[1]\n> The library opens at nine."
    )
    assert [cited.quote for cited in result.citations] == ["The library opens at nine."]


async def test_a_reply_that_is_always_cut_off_names_the_limit(library, models):
    models.script = [CutOff(reply())]
    result = await answer(await library(), QUESTION)
    assert result.quoted and not result.complete and "spec.answers.maxTokens" in result.answer


async def test_without_hits_the_llm_is_not_called(library, models):
    result = await answer(await library(), QUESTION, where=Filter(sources=["none"]))
    assert (result.ending, result.complete, result.citations, models.requests) == ("no_hits", False, [], [])
    assert "do not hold the answer" in result.answer


async def test_it_ends_when_widening_finds_nothing_new(library, models):
    models.script = [REFUSAL]
    result = await answer(await library(documents=3, words=10), QUESTION, k=2)
    assert (result.ending, result.complete, result.quoted) == ("nothing_new", False, True)
    assert len(set(models.prompts)) == len(models.prompts) == 3 and "do not hold the answer" in result.answer


async def test_it_ends_at_the_cap_and_repeats_no_prompt(library, models):
    models.script = [REFUSAL]
    result = await answer(await library(answers={"maxAttempts": 2}), QUESTION, k=1)
    assert result.ending == "max_attempts" and len(set(models.prompts)) == len(models.prompts) == 2


async def test_it_ends_when_the_time_is_spent(library, models):
    models.script = [HANG]
    result = await answer(await library(answers={"timeBudget": "4s"}), QUESTION)
    assert (result.ending, len(result.citations)) == ("time_budget", 5)
    assert {attempt.outcome for attempt in result.attempts} == {"timeout"}


async def test_a_retry_after_beyond_the_budget_is_not_waited_for(library, models):
    models.script = [(429, {"Retry-After": "3600"})]
    result = await answer(await library(), QUESTION)
    assert (result.ending, len(models.requests)) == ("time_budget", 1)


@pytest.mark.parametrize(
    ("step", "ending", "calls", "cause"),
    [
        (500, "max_attempts", 4, "answered 500"),
        (401, "llm_failed", 1, "spec.llm.apiKeySecret"),
        ("[7]", "llm_failed", 4, "could not be used"),
    ],
)
async def test_a_failing_llm_leaves_the_passages(library, models, step, ending, calls, cause):
    models.script = [step]
    limits = {"maxAttempts": 4 if ending == "max_attempts" else 10}
    result = await answer(await library(answers=limits), QUESTION)
    assert (result.ending, result.complete, len(models.requests)) == (ending, False, calls)
    assert len(result.citations) == 5 and all("opens at nine" in hit.quote for hit in result.citations)
    assert cause in result.answer and "private detail" not in result.model_dump_json()


async def test_a_partial_answer_outlasts_later_failures(library, models):
    models.script = [reply("At nine.", complete=False), REFUSAL, 401]
    result = await answer(await library(), QUESTION, k=1)
    assert result.answer == "The documents do not fully answer this question. At nine."
    assert not result.complete and len(result.citations) == 1


async def test_a_refusal_that_could_not_be_confirmed_leaves_quotations(library, models):
    models.script = [REFUSAL, 401]
    result = await answer(await library(), QUESTION, k=2)
    assert "the next attempt failed" in result.answer and "> The library opens at nine." in result.answer


async def test_a_question_that_fills_the_context_is_not_cut(library, models):
    result = await answer(await library(llm={"contextTokens": 1024}), "library " * 2000)
    assert (result.ending, len(result.citations), models.requests) == ("question_too_long", 5, [])


async def test_an_answer_says_when_its_search_was_by_keyword(library, models):
    client = await library()
    models.embedder_status = 500
    result = await answer(client, QUESTION)
    assert result.complete and "keyword only" in result.warning


async def test_a_stack_without_an_llm_says_so(make_client, models):
    with pytest.raises(InvalidInput, match=r"spec\.llm"):
        await answer(await make_client(**models.spec | {"llm": None}), QUESTION)
