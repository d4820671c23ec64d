"""What the tools that name one document share."""

from hybridrag.errors import InvalidInput
from hybridrag.records import Document


def only(documents: list[Document]) -> Document:
    if len(documents) > 1:
        sources = ", ".join(sorted(document.source for document in documents))
        raise InvalidInput(f"Several sources have a document with this id: {sources}. Name one as `source`.")
    return documents[0]


def managed_by_source(document: Document, cure: str) -> InvalidInput:
    return InvalidInput(f'The document {document.id!r} belongs to the source "{document.source}". {cure}')
