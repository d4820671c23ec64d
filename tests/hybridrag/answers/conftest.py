import pytest

from hybridrag.answers import loop
from hybridrag.records import Document


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr(loop, "BACKOFF", 0.02)


@pytest.fixture
def library(make_client, models):
    """`await library(...)` gives a stack of documents of several passages, each about a library."""

    async def make(documents=12, words=200, llm=None, answers=None, **spec):
        spec = models.spec | {"answers": answers or {}} | spec
        client = await make_client(**spec | {"llm": spec["llm"] | (llm or {})})

        def body(number):
            filler = [f"d{number}w{word}" for word in range(words)]
            lines = [" ".join(filler[start : start + 20]) + "." for start in range(0, len(filler), 20)]
            lines.insert(len(lines) // 2, "The library opens at nine.")
            return "\n\n".join(lines)

        await client.collection().write(
            Document(id=f"branch-{n}", title=f"Branch {n}", body=body(n)) for n in range(documents)
        )
        return client

    return make
