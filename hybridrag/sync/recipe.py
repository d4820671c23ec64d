"""How a source turns what its files hold into documents."""

import re
from dataclasses import asdict, dataclass, field
from urllib.parse import quote

from pydantic import ValidationError

from hybridrag.documents.formats import READERS_VERSION
from hybridrag.documents.model import Fields, File, Parsed, Unreadable
from hybridrag.records import Document, Origin
from hybridrag.values import fingerprint

_PLACEHOLDER = re.compile(r"\{(path|id|revision)\}")


@dataclass(frozen=True)
class Recipe:
    """The settings that shape a source's documents."""

    source: str
    origin: Origin
    fields: Fields = field(default_factory=Fields)
    metadata: dict[str, str] = field(default_factory=dict)
    link: str | None = None

    @property
    def fingerprint(self) -> str:
        return fingerprint(READERS_VERSION, asdict(self))

    def restores(self, parsed: Parsed) -> bool:
        """Only a person may restore. In a declared source, an export's lines are records like any other."""
        return parsed.exported is not None and self.origin == "cli"

    def document(self, parsed: Parsed, file: File, revision: str | None) -> Document:
        try:
            if parsed.exported is not None and self.restores(parsed):
                own = {name: getattr(parsed, name) for name in ("id", "title", "body", "url", "metadata")}
                return Document(**parsed.exported | own)
            return Document(
                id=parsed.id,
                title=parsed.title,
                body=parsed.body,
                source=self.source,
                origin=self.origin,
                path=file.path,
                url=self._link(parsed, file, revision) or parsed.url or file.url,
                revision=revision,
                metadata=parsed.metadata | self.metadata,
            )
        except ValidationError as error:
            where = error.errors()[0]["loc"][0]
            raise Unreadable(f'document "{parsed.id}" has a damaged "{where}". Export it again.') from None

    def _link(self, parsed: Parsed, file: File, revision: str | None) -> str:
        values = {"path": file.path, "id": parsed.id, "revision": revision or ""}
        return _PLACEHOLDER.sub(lambda name: quote(values[name[1]]), self.link or "")
