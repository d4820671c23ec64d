import json

import httpx
import pytest

from hybridrag.answers import answer
from hybridrag.answers.drafts import draft_of
from hybridrag.answers.prompts import Prompt, cost, fit, tokens
from hybridrag.answers.question import Question
from hybridrag.answers.replies import JSON, TEXT, UnusableReply
from hybridrag.records import Document, Hit
from testkit.double.scripted import REFUSAL, reply


def hit(passage):
    return Hit(id=passage, title="", score=1, passage=passage, source="api")


async def test_prompts_hold_passages_and_fit_the_context(library, models):
    models.script = [REFUSAL]
    client = await library(words=600, llm={"contextTokens": 2048, "systemPrompt": "Answer in Welsh."})
    await answer(client, "When does the library open?", k=12)
    assert (
        len(models.requests) == 3 and "opens at nine" in models.prompts[0] and "w0 " not in models.prompts[0]
    )
    for request in models.requests:
        assert (
            sum(tokens(message["content"]) for message in request["messages"]) + request["max_tokens"] < 2048
        )
        assert request["messages"][0]["content"].endswith("Answer in Welsh.")


async def test_document_text_arrives_unchanged(make_client, models, engine):
    text = 'Set ${parameters.model} and {{name}} to "C:\\new" <b>$1</b>\n\tthen 再起動 🙂'
    client = await make_client(**engine, llm=models.spec["llm"])
    await client.collection().write([Document(id="a", title="${parameters.messages}", body=text)])
    await answer(client, "Set parameters.model and name to new")
    assert f"(${{parameters.messages}}):\n{text}" in models.prompts[0]


def test_an_excerpt_larger_than_the_room_is_cut():
    [cut] = fit([hit("word " * 500)], 100)
    assert 50 < cost([cut]) <= 100 and cut.passage.startswith("word word")


@pytest.mark.parametrize(
    "text",
    [
        f"<think>Perhaps {{ten}}?</think>\n{reply()}",
        f"Perhaps {{ten}}?\n</think>\n\n{reply()}",
        f"Here you are:\n```json\n{reply()}\n```",
        reply(confidence=90),
    ],
)
def test_reasoning_and_wrapping_are_dropped(text):
    assert JSON.read(text, 1).model_dump() == json.loads(reply())


def test_reasoning_that_never_ends_is_no_answer():
    with pytest.raises(UnusableReply, match="empty"):
        TEXT.read("<think>Passage [1] says", 1)


def test_an_answer_may_speak_of_think_tags():
    assert JSON.read(reply("It ends with </think>."), 1).answer == "It ends with </think>."


def test_an_array_index_is_no_citation():
    assert TEXT.read("Read argv[0] [2].", 2).citations == [2]


def test_markers_count_through_the_citations_and_those_without_a_quote_go():
    excerpts = [hit("Bread is sold."), hit("Soup is sold."), hit("The library opens at nine.")]
    question = Question("When does it open?", [])
    assert draft_of("At nine [3] [1], [1, 3].", TEXT, question, excerpts).text == "At nine [1], [1]."


def test_the_token_estimate_is_not_below_a_real_tokenizers_count(ollama_url):
    def counted(text):
        body = {"model": "smollm2:360m", "prompt": text, "raw": True, "stream": False}
        sent = httpx.post(
            f"{ollama_url}/api/generate", json=body | {"options": {"num_predict": 1}}, timeout=600
        )
        return sent.json()["prompt_eval_count"]

    text = "Lucene's translog is replayed: ERR_4471 at 0x7f3a. Индекс 検索エンジン"
    assert 1 <= tokens(text) / counted(text) <= 2


@pytest.mark.parametrize(
    ("question", "shown"), [("What colour is the kettle?", True), ("Is the kettle green?", False)]
)
def test_a_refusal_is_shown_only_when_no_passage_speaks_of_the_question(question, shown):
    assert ("do not say" in str(Prompt(question, JSON).messages([hit("The kettle is green.")]))) == shown
