"""A stack as one caller may see it. Tools are given nothing else, so a caller's limits are enforced here."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hybridrag import answers
from hybridrag.api.client import Client
from hybridrag.api.index_client import IndexClient
from hybridrag.errors import InvalidInput
from hybridrag.filters import Filter
from hybridrag.index.layout import Embedder
from hybridrag.insights.events import Event, Kind
from hybridrag.insights.report import InsightsReport, report
from hybridrag.records import Document, Rejection
from hybridrag.spec import Llm
from hybridrag.state.receipts import Receipt, receipts, skipped_by_source, why_absent
from hybridrag_mcp.access.rights import Rights

PATIENCE = 20
"""Seconds of retrying: long enough for an alias swap, and well short of a client's timeout."""


class Forbidden(InvalidInput):
    """The caller lacks the right to do this."""


class View:
    """A stack limited to a caller's rights. What the caller may not read appears not to exist."""

    def __init__(self, client: Client, rights: Rights) -> None:
        self._whole, self._rights = client, rights
        names = filter(rights.has, client.spec.index_names)
        self._visible = client.within({name: rights.scope(name) for name in names})
        self.name, self.spec = client.config.name, self._visible.spec

    def collection(self, index: str = "") -> IndexClient:
        """Returns the client of an index. It is read-only unless the caller's rights are unlimited."""
        return self._visible.index(index)

    def index_name(self, index: str) -> str:
        return self._visible.index_name(index)

    async def answer(self, question: str, **options: Any) -> answers.Answer:
        return await answers.answer(self._visible, question, **options)

    def writable_sources(self, index: str) -> list[str]:
        """Returns the sources that the caller may write to, or raises Forbidden if there are none."""
        if not (sources := self._rights.writable_sources(self.index_name(index))):
            raise Forbidden(f"This token may only read, not write, in the index {self.index_name(index)!r}.")
        return sources

    def may_change(self, index: str, document: Document) -> bool:
        if self._rights.is_unlimited:
            return True
        return document.source in self.writable_sources(index) and document.origin == "api"

    async def write(self, index: str, document: Document) -> list[Rejection]:
        collection = self._to_change(index, document)
        # A sync may have given its source the name of this caller's own, and so have used this key.
        if not self._rights.is_unlimited:
            async for held in collection.read([document.key]):
                if not self.may_change(index, held):
                    raise Forbidden("This token may not use that id. Choose another.")
        return await collection.write([document], patience=PATIENCE)

    async def delete(self, index: str, document: Document) -> None:
        await self._to_change(index, document).delete([document.key], patience=PATIENCE)

    def _to_change(self, index: str, document: Document) -> IndexClient:
        if not self.may_change(index, document):
            own = " and ".join(f'"{source}"' for source in self.writable_sources(index))
            raise Forbidden(f"This token may change only documents of the source {own} that no sync wrote.")
        return self._whole.index(self.index_name(index))

    async def receipts(self) -> list[Receipt]:
        """Returns the receipt of each declared source that the caller may read."""

        def is_visible(index: str, source: str) -> bool:
            scope = self._rights.scope(index)
            return index in self.spec.index_names and (not scope or scope.admits({"source": source}))

        return [
            found for key, found in sorted((await receipts(self._whole.state)).items()) if is_visible(*key)
        ]

    async def why_absent(self, index: str, id: str, source: str) -> list[str]:
        name = self.index_name(index)
        known = [one for one in await self.receipts() if one.index == name and source in ("", one.source)]
        elsewhere = [
            f'The index "{other}" has one.'
            for other in self.spec.index_names
            if other != name and await self.collection(other).find(id, source)
        ]
        return elsewhere or why_absent(id, known, await skipped_by_source(self._whole.state))

    @contextmanager
    def recording(self, kind: Kind, index: str, text: str, where: Filter) -> Iterator[Event]:
        """Records a search or question for the insights, unless it is invalid or cancelled.

        The block sets the event's outcome.
        """
        name = self.index_name(index)
        event = Event(kind, name, text, narrowed=bool(self.collection(name).filters(where)))
        try:
            yield event
        except InvalidInput:
            raise
        except Exception:
            self._whole.recorder.add(event)
            raise
        self._whole.recorder.add(event)

    @property
    def sees_insights(self) -> bool:
        """Whether the caller is an admin or has the stack's own token. An unlimited JWT is not enough."""
        return self._rights.is_admin or (self._rights.is_unlimited and not self.spec.mcp.auth.jwt)

    async def insights(self, index: str, days: int, limit: int) -> InsightsReport:
        if not self.sees_insights:
            raise Forbidden("Only the stack's own token and `admin` entries of spec.mcp.access see insights.")
        client, name = self._whole, index and self.index_name(index)
        return await report(client.opensearch, client.config, index=name, days=days, limit=limit)

    async def index_status(self, timeout: float) -> str:
        """Returns OpenSearch's health status for the indexes that the caller may read."""
        own = [f"{self._whole.config.alias(name)}.*" for name in self.spec.index_names]
        health = await self._whole.opensearch.cluster.health(index=own, request_timeout=timeout)
        return str(health["status"])

    async def problem_of(self, model: Llm | Embedder) -> str | None:
        if isinstance(model, Embedder):
            return await self._whole.engines[model.inference].embedder_problem(model)
        return await self._whole.endpoint(model).problem()
