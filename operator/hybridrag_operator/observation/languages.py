"""Whether the embedding models read the languages of the documents."""

from collections.abc import Iterator

from hybridrag.index.languages import unread_shares
from hybridrag.models import names
from hybridrag_operator.observation.facts import Documents
from hybridrag_operator.observation.stack import Stack

SHOWN = 3


def language_warning(stack: Stack, documents: Documents) -> str | None:
    if not (found := " ".join(_mismatches(stack, documents))):
        return None
    lines = f"`embedding: {{model: {names.MULTILINGUAL}}}`"
    if stack.spec.embedding.url or stack.spec.embedding.archive or stack.spec.embedding.version:
        lines += ", with no other field"
    if stack.spec.opensearch.external and stack.spec.inference == "Pipelines":
        lines += ". If OpenSearch cannot reach the stack's pods, also set `inference: Direct`"
    return f"{found} Search ranks such documents badly. To switch to a multilingual model, set {lines}."


def _mismatches(stack: Stack, documents: Documents) -> Iterator[str]:
    """A model that is being replaced needs no advice, unless its successor does not work."""
    for index, lineage in stack.lineages.items():
        embedder, counts = stack.embedder, documents.counts.get(index)
        if lineage.serving and not stack.live_model(embedder):
            embedder = lineage.serving.meta.embedder
        if not counts or names.MULTILINGUAL in {
            names.split(one.model)[0] for one in (embedder, stack.embedder)
        }:
            continue
        if unread := unread_shares(embedder, counts.by_language, counts.documents):
            shares = ", ".join(f"{code} {share:.0%}" for code, share in list(unread.items())[:SHOWN])
            yield f'{embedder.model} does not read some languages of the index "{index}" ({shares}).'
