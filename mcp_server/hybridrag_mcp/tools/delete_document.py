"""The tool `delete_document`."""

from pydantic import BaseModel, Field

from hybridrag_mcp.access.calls import log_documents
from hybridrag_mcp.tools.arguments import Id, Index, Source
from hybridrag_mcp.tools.base import StackTool, managed_by_source, single_match


class Deleted(BaseModel):
    id: str
    index: str
    deleted: bool = Field(description="False when there was no such document")


class DeleteDocument(StackTool):
    """Deletes one document that no declared source would bring back."""

    name = "delete_document"
    title = "Delete a document"
    limit = 32
    writes = True
    is_slow = True

    async def call(self, id: Id, index: Index = "", source: Source = "") -> Deleted:
        """Delete one document for good.

        Use it only when asked to. It cannot delete documents that the stack keeps in sync with a source.
        """
        log_documents([id])
        view = self.view()
        view.writable_sources(index)
        if found := await view.collection(index).find(id, source):
            document = single_match([own for own in found if view.may_change(index, own)] or found[:1])
            if document.origin == "spec":
                raise managed_by_source(document, "Remove it there: the next sync would bring it back.")
            await view.delete(index, document)
        return Deleted(id=id, index=view.index_name(index), deleted=bool(found))
