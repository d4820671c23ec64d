"""The tool `rag_query`."""

from itertools import count
from typing import Annotated

from fastmcp import Context
from pydantic import Field

from hybridrag import answers
from hybridrag.answers.results import NO_REPLY
from hybridrag.filters import Filter
from hybridrag.insights.events import Outcome
from hybridrag_mcp import metrics
from hybridrag_mcp.access.calls import log_documents
from hybridrag_mcp.tools.arguments import Also, Index, K
from hybridrag_mcp.tools.base import StackTool


class RagQuery(StackTool):
    name = "rag_query"
    title = "Answer a question"
    limit = 16
    capacity = 20_000
    """The unit is a passage that OpenSearch reads, as in hybrid_search."""
    is_slow = True

    @property
    def is_offered(self) -> bool:
        return self.spec.llm is not None

    async def call(
        self,
        *,
        context: Context,
        question: Annotated[str, Field(description="One question that can be understood on its own")],
        index: Index = "",
        k: K = 5,
        where: Filter,
        also: Also = [],  # noqa: B006
    ) -> answers.Answer:
        """Have this server's own LLM answer a question from the documents, with citations.

        Use it when a finished answer is wanted; it can take most of a minute. To find or read documents, use
        hybrid_search. Each citation's `quote` has the sentences that support the answer. When `complete` is
        false, do not present the answer as settled. When `quoted` is true, it is only quotations.
        """
        view, steps = self.view(), count(1)
        # Its search reads about k passages of each of k documents.
        async with self.budget.spend(k * k):
            with view.recording("question", index, question, where) as event:
                answer = await view.answer(
                    question,
                    index=index,
                    k=k,
                    where=where,
                    also=also,
                    progress=lambda message: context.report_progress(next(steps), message=message),
                )
                event.outcome = _outcome(answer)
        cited = answer.citations
        log_documents([hit.id for hit in cited], sources=[hit.source for hit in cited])
        metrics.count_answer(answer)
        return answer


def _outcome(answer: answers.Answer) -> Outcome:
    if answer.complete:
        return "answered"
    if answer.keyword_only:
        return "keyword_only"
    if answer.unfinished:
        return "unfinished"
    if answer.weak or answer.ending == "no_hits":
        return "nothing_close"
    has_replied = any(attempt.outcome not in NO_REPLY for attempt in answer.attempts)
    return "unanswered" if has_replied else "failed"
