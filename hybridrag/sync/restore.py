"""Puts exported documents back into an index. A backup's Job and `hybridrag sync` both restore this way."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

from hybridrag.api.client import Client
from hybridrag.api.index_client import IndexClient
from hybridrag.errors import ModelError
from hybridrag.index import inspection
from hybridrag.index.layout import cosine
from hybridrag.index.writer import PATIENCE, always
from hybridrag.passages.embedded import embedded_passage
from hybridrag.passages.passage import Passage
from hybridrag.records import Document
from hybridrag.spec import Model
from hybridrag.spec.access import belongs_to_entry
from hybridrag.state.ledger import RESTORED, Ledger, Note
from hybridrag.values import Json

Mode = Literal["replace", "add", "fill"]
"""`replace` overwrites a document that differs. `add` writes only those that the index lacks.

`fill` is for a new index, which remembers its deletes. It also leaves out a document that was deleted there.
"""
_ONLY_IF: dict[Mode, Json] = {
    "replace": {},
    "add": {"op_type": "create"},
    "fill": {"version": 1, "version_type": "external"},
}
SAME_PASSAGE = 0.95
"""The least cosine between one model's vectors for a passage, if one of them is from int8 weights."""
TAKEN_BY_ENTRY = "an entry of mcp.access has written a document with that id under the same source name"


class Restored(Model):
    """What became of some documents, by their keys. Those that it does not name were left as they are."""

    written: list[str] = []
    rejected: dict[str, str] = {}
    """The reason for each."""


async def restore_documents(
    client: Client,
    index: str,
    documents: list[Document],
    mode: Mode,
    *,
    embeds: bool,
    dry_run: bool = False,
    patience: float = PATIENCE,
) -> Restored:
    """A document keeps its vectors if they are from the index's embedder.

    Any other is embedded now if `embeds` is set, and otherwise joins the backlog.
    """
    writer = client.index(index).writer(patience, embeds=embeds, keeps=always if embeds else None)
    keys = [document.key for document in documents]
    held = await writer.retries.persist(lambda: inspection.listing(writer.index, None, keys))
    wanted, rejected = [], {}
    for document in documents:
        if not (entry := held.get(document.key)):
            wanted.append(document)
        elif mode == "replace" and (entry.hash, entry.origin) != (document.hash, document.origin):
            if entry.origin != document.origin and belongs_to_entry(entry.source, entry.origin):
                rejected[document.key] = TAKEN_BY_ENTRY
            else:
                wanted.append(document)
    if wanted and not dry_run:
        rejected |= {one.key: reason for one, reason in await writer.write(wanted, only_if=_ONLY_IF[mode])}
    unwritten = writer.overtaken | rejected.keys()
    return Restored(written=[one.key for one in wanted if one.key not in unwritten], rejected=rejected)


async def without_foreign_vectors(index: IndexClient, documents: list[Document]) -> list[Document]:
    """Drops an export's vectors, unless the index's model gives one of their passages the same vector.

    An export names its model, but another may have had that name. If that cannot be told, they go too.
    It does not matter which engine ran the model.
    """
    embedder = (meta := await index.meta()).embedder
    same = {embedder.model_copy(update={"inference": engine}).id for engine in index.engines}
    documents = [_as_made_by(embedder.id, one) if one.embedder in same else one for one in documents]
    passages = ((one, p) for one in documents if one.embedder == embedder.id for p in one.passages or ())
    if not (found := next(((one, passage) for one, passage in passages if passage.vector), None)):
        return documents
    document, stored = found
    passage = Passage(**stored.model_dump(exclude={"vector", "refused", "digest"}))
    text = embedded_passage(embedder.before_passage, document.title, passage)
    with suppress(ModelError):
        [vector] = await index.engines[embedder.inference].embed_passages(index.index_name, meta, [text])
        if len(vector) == len(stored.vector or ()) and cosine(vector, stored.vector or []) >= SAME_PASSAGE:
            return documents
    return [one.model_copy(update={"passages": None}) for one in documents]


def _as_made_by(embedder: str, document: Document) -> Document:
    if document.embedder == embedder or not document.passages:
        return document
    # A digest covers the embedder too. Without one, the next write of the document works it out.
    passages = [passage.model_copy(update={"digest": None}) for passage in document.passages]
    return document.model_copy(update={"embedder": embedder, "passages": passages})


async def keep_sources(client: Client, index: str, sources: Iterable[str]) -> None:
    """Notes that a person wants these sources back. The operator would delete those that the spec lacks."""
    for source in sources:
        await Ledger(client.state, index, source).update({RESTORED: Note()})
