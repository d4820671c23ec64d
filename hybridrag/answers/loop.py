"""The loop: ask, judge the outcome, change something, ask again."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from opensearchpy import TransportError

from hybridrag.answers.citations import best_matches, dated, quotations, quoted
from hybridrag.answers.drafts import Draft, draft_of
from hybridrag.answers.evidence import Evidence
from hybridrag.answers.prompts import Prompt, cost, fit
from hybridrag.answers.replies import JSON, TEXT, UnusableReply
from hybridrag.answers.results import Answer, Attempt, Citation, Ending, Outcome
from hybridrag.api.client import Client
from hybridrag.errors import ModelError, Unavailable
from hybridrag.failures import Failure, classify
from hybridrag.filters import Filter
from hybridrag.models.chat import Message
from hybridrag.records import Hit
from hybridrag.spec import seconds

Progress = Callable[[str], Awaitable[None]]

BACKOFF = 1.0
TIME_SHARE = 0.7
"""The share of the remaining time that one LLM call may use. The rest is for a shorter call if it fails."""
LONGEST_START = 12_000
"""The most characters of passages in a first prompt, however large the context."""

NO_ANSWER = "The documents do not hold the answer to this question."
NOT_READ = "The passages that were read do not hold the answer to this question."
NOT_PASSED = "No answer passed the check."
PARTIAL = "The documents do not fully answer this question."
OUTDATED = "This comes from an outdated page, and may no longer hold ({})."
DISAGREEMENT = "The documents give different answers:"


class Stop(Exception):
    """Ends the loop, and says why."""

    def __init__(self, ending: Ending) -> None:
        self.ending = ending


PassageChange = Callable[[Draft], Awaitable[str]]
"""Chooses other passages for the next attempt, and returns a description of the change."""


async def _silent(_: str) -> None:
    pass


async def answer(
    client: Client,
    question: str,
    *,
    index: str | None = None,
    k: int = 5,
    where: Filter | None = None,
    also: Sequence[str] = (),
    progress: Progress = _silent,
) -> Answer:
    """Answers a question from an index, with citations. `also` has other phrasings, for the search.

    It raises only when the first search fails. After that the caller gets at least the passages.
    """
    # A small model answers best from little text, and quickest. A large context suggests a large model.
    characters = min(client.llm.context_tokens // 4, LONGEST_START)
    evidence = Evidence(client.index(index), question, k, where, characters, also)
    return await AnswerLoop(client, evidence, progress).run()


class AnswerLoop:
    """Makes the attempts at one question."""

    def __init__(self, client: Client, evidence: Evidence, progress: Progress) -> None:
        self.client, self.evidence, self.progress = client, evidence, progress
        self.limits = client.spec.answers
        self.now = asyncio.get_running_loop().time
        self.deadline = self.now() + seconds(self.limits.time_budget)
        self.prompt = Prompt(evidence.question, JSON, client.llm.system_prompt)
        context = client.llm.context_tokens
        self.context = context - min(self.limits.max_tokens, context // 2)
        if self.prompt.overhead > self.context / 2:
            self.prompt = replace(self.prompt, with_examples=False)
        self.room = self.context
        """How many tokens of excerpts the LLM seems able to read in the time left."""
        self.attempts: list[Attempt] = []
        self.answered: list[list[Message]] = []
        self.best: Draft | None = None
        self.tried: list[PassageChange] = []

    @property
    def time_left(self) -> float:
        return self.deadline - self.now()

    async def run(self) -> Answer:
        await self.progress("Searching")
        try:
            async with asyncio.timeout_at(self.deadline):
                await self.evidence.gather()
        except TimeoutError:
            raise Unavailable("The search used up spec.answers.timeBudget. Try again.") from None
        try:
            if not self.evidence.hits or self.evidence.is_weak:
                raise Stop("no_hits")
            change = "none"
            while True:
                change = await self.remedy(await self.attempt(change))
        except Stop as stop:
            return self.conclude(stop.ending)

    def excerpts(self) -> list[Hit]:
        room = min(self.room, self.context - self.prompt.overhead)
        return self.evidence.ranked(fit(self.evidence.excerpts, room))

    async def attempt(self, change: str) -> Draft | UnusableReply | ModelError:
        if not (excerpts := self.excerpts()):
            raise Stop("llm_failed" if self.attempts else "question_too_long")
        messages = self.prompt.messages(excerpts)
        if messages in self.answered:
            raise Stop("nothing_new")
        await self.progress(f"Asking the LLM again: {change}" if self.attempts else "Asking the LLM")
        started = self.now()
        result: Draft | UnusableReply | ModelError
        try:
            result = self.read(await self.generate(messages, len(excerpts)), excerpts)
        except (UnusableReply, ModelError) as error:
            result = error
        self.attempts.append(
            Attempt(
                trigger=self.attempts[-1].outcome if self.attempts else "question",
                change=change,
                documents=len(excerpts),
                outcome=self.judge(result),
                detail=result.detail if isinstance(result, Draft) else str(result),
                seconds=round(self.now() - started, 2),
            )
        )
        return result

    async def generate(self, messages: list[Message], passages: int) -> str:
        shorter_can_follow = (
            not self.best
            and len(self.attempts) + 1 < self.limits.max_attempts
            and all(attempt.outcome != "timeout" for attempt in self.attempts)
        )
        timeout = self.time_left * (TIME_SHARE if shorter_can_follow else 1)
        try:
            # The HTTP client's own timeout starts again with every byte that arrives.
            async with asyncio.timeout(timeout):
                text = await self.client.generate(messages, schema=self.prompt.form.schema(passages))
        except TimeoutError:
            raise ModelError(f"The LLM did not answer within {timeout:.0f} s.", timed_out=True) from None
        except ModelError:
            raise
        except Unavailable as error:
            raise ModelError(str(error)) from error
        self.answered.append(messages)
        return text

    def read(self, text: str, excerpts: list[Hit]) -> Draft:
        draft = draft_of(text, self.prompt.form, self.evidence.asked, excerpts)
        self.evidence.mark_read(excerpts)
        self.best = max(
            draft, self.best or draft, key=lambda d: (bool(d.citations), d.complete, d.confidence)
        )
        return draft

    def judge(self, result: Draft | UnusableReply | ModelError) -> Outcome:
        if isinstance(result, UnusableReply):
            return "invalid_reply"
        if isinstance(result, ModelError):
            return "timeout" if result.timed_out or result.status in (408, 504) else "llm_error"
        if result.objection:
            return "cut_off" if result.is_cut_off else "unsupported"
        if not result.complete:
            return "incomplete"
        return "low_confidence" if result.confidence < self.limits.min_confidence else "complete"

    async def remedy(self, result: Draft | UnusableReply | ModelError) -> str:
        """Prepares the next attempt, and says what it changes."""
        if self.attempts[-1].outcome == "complete":
            raise Stop("complete")
        if self.time_left <= 0:
            raise Stop("time_budget")
        if len(self.attempts) == self.limits.max_attempts:
            raise Stop("max_attempts")
        if isinstance(result, Draft):
            return await self.choose_other_passages(result)
        if isinstance(result, UnusableReply):
            return self.correct(result)
        if classify(result) is not Failure.PERMANENT:
            return await self.back_off(result)
        if result.status in (400, 422) and result.parameter in (None, "response_format"):
            # Not every server takes a JSON schema.
            return self.simplify()
        raise Stop("llm_failed")

    def correct(self, error: UnusableReply) -> str:
        if self.prompt.objection:
            return self.simplify()
        self.prompt = replace(self.prompt, objection=str(error))
        return "told the model what was wrong"

    def simplify(self) -> str:
        if self.prompt.form is TEXT:
            raise Stop("llm_failed")
        self.prompt = replace(self.prompt, form=TEXT, objection=None)
        return "plain text in place of JSON"

    async def choose_other_passages(self, draft: Draft) -> str:
        """Shows more text to a model that found no answer, and less to one that gave a wrong answer."""
        before, last = self.excerpts(), self.attempts[-1]
        self.room = int(cost(before) * max(1, self.time_left * TIME_SHARE / max(last.seconds, 0.01)))
        # Told of any other objection, a small model answers worse.
        self.prompt = replace(self.prompt, objection=draft.objection if draft.is_cut_off else None)
        # Once is enough for a wrong answer: further guesses mostly pass the check by chance.
        steps = [self.narrow] if draft.objection else [self.read_section, self.widen]
        try:
            async with asyncio.timeout_at(self.deadline):
                for step in (step for step in steps if step not in self.tried):
                    self.tried.append(step)
                    change = await step(draft)
                    if self.prompt.messages(self.excerpts()) not in self.answered:
                        return change
        except TimeoutError:
            raise Stop("time_budget") from None
        except (Unavailable, TransportError):
            self.evidence.warning = "No further passages could be read: OpenSearch did not answer."
        raise Stop("nothing_new")

    async def narrow(self, _: Draft) -> str:
        self.evidence.narrow()
        return "fewer passages: the best sentences"

    async def read_section(self, _: Draft) -> str:
        await self.evidence.read_section()
        return "the whole section of the best sentence"

    async def widen(self, draft: Draft) -> str:
        if self.time_left < self.attempts[-1].seconds:
            raise Stop("time_budget")
        await self.evidence.widen(list(draft.citations))
        return "wider retrieval: passages not yet read"

    async def back_off(self, error: ModelError) -> str:
        failures = sum(attempt.outcome in ("llm_error", "timeout") for attempt in self.attempts)
        wait = (error.retry_after or 0) + BACKOFF * 2 ** (failures - 1) * random.uniform(0.5, 1)
        if wait >= self.time_left:
            raise Stop("time_budget")
        await asyncio.sleep(wait)
        half = cost(self.excerpts()) // 2
        if self.attempts[-1].outcome != "timeout" or not fit(self.evidence.excerpts, half):
            return f"waited {wait:.1f} s"
        self.room = half
        return f"waited {wait:.1f} s, and halved the context"

    def failure(self, ending: Ending) -> str | None:
        """Explains why the LLM could not tell whether the documents hold the answer, if it could not."""
        if not self.attempts:
            return "The question leaves no room for a passage in spec.llm.contextTokens. Shorten it."
        last = self.attempts[-1]
        if last.outcome in ("llm_error", "timeout"):
            start = "The first passages gave no answer, and the next attempt failed." if self.best else None
            return f"{start or 'The LLM gave no answer.'} {last.detail}"
        if last.outcome == "cut_off":
            return "The LLM's reply was cut off by the token limit. Raise spec.answers.maxTokens."
        if self.best and ending == "time_budget" and len(self.answered) == 1:
            return "The first passages gave no answer, and spec.answers.timeBudget left no time for more."
        return None if self.best else f"The LLM gave no answer. Its reply could not be used: {last.detail}"

    def conclude(self, ending: Ending) -> Answer:
        best, is_quoted = self.best, False
        citations: list[Citation]
        if ending == "no_hits":
            text, citations = NO_ANSWER, []
        elif not best:
            text = f"{self.failure(ending)} The citations hold the passages that match best."
            citations = best_matches(self.evidence)
        elif old := [cited for cited in best.citations if cited.outdated]:
            pages = "; ".join(dict.fromkeys(map(dated, old)))
            text, citations = f"{OUTDATED.format(pages)} {best.text}", best.citations
            ending = "outdated" if ending == "complete" else ending
        elif best.rivals:
            citations = sorted(
                [*best.citations, *best.rivals], key=lambda one: one.updated or "", reverse=True
            )
            text, is_quoted = quoted(DISAGREEMENT, citations, with_dates=True), True
            ending = "disagreement" if ending == "complete" else ending
        elif best.citations:
            text, citations = best.text if ending == "complete" else f"{PARTIAL} {best.text}", best.citations
        else:
            has_guessed = any(attempt.outcome == "unsupported" for attempt in self.attempts)
            lead = self.failure(ending) or (NOT_PASSED if has_guessed else NOT_READ)
            text, citations = quotations(self.evidence, lead)
            is_quoted = bool(citations)
        return Answer(
            answer=text,
            complete=ending == "complete",
            quoted=is_quoted,
            citations=citations,
            attempts=self.attempts,
            ending=ending,
            warning=self.evidence.warning,
            weak=self.evidence.is_weak,
            keyword_only=self.evidence.is_keyword_only,
            unfinished=self.evidence.is_unfinished,
            searched_instead=self.evidence.instead,
        )
