"""How a source turns what its files hold into documents."""

import re
from dataclasses import asdict, dataclass, field
from urllib.parse import quote

from pydantic import ValidationError

from hybridrag.errors import InvalidInput
from hybridrag.readers.formats import READERS_VERSION, plain_name
from hybridrag.readers.formats.text import check_encoding
from hybridrag.readers.model import FieldNames, File, Parsed, Unreadable
from hybridrag.readers.walk import Patterns
from hybridrag.records import Document, Origin
from hybridrag.spec.sources import LINK, LINK_RULE
from hybridrag.sync.export import exported_document
from hybridrag.sync.standing import Standing
from hybridrag.values import fingerprint

_FOLDER_PAGES = ("index", "_index", "readme")
"""A site serves such a file as its folder."""


@dataclass(frozen=True)
class Recipe:
    """The settings that shape a source's documents."""

    source: str
    origin: Origin
    fields: FieldNames = field(default_factory=FieldNames)
    metadata: dict[str, str] = field(default_factory=dict)
    link: str | None = None
    encoding: str | None = None
    outdated: list[str] | None = None
    shown: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not re.match(LINK, self.link or ""):
            raise InvalidInput(f"The link cannot be used: {LINK_RULE}.")
        check_encoding(self.encoding)
        Patterns(self.outdated or ())

    @property
    def fingerprint(self) -> str:
        return fingerprint(READERS_VERSION, asdict(self))

    def restores(self, parsed: Parsed) -> bool:
        """Only a person may restore. In a declared source, an export's lines are records like any other."""
        return parsed.exported is not None and self.origin == "cli"

    def document(self, parsed: Parsed, file: File, revision: str | None, standing: Standing) -> Document:
        try:
            if self.restores(parsed):
                return exported_document(parsed)
            metadata, names = parsed.metadata | self.metadata, set(map(str.casefold, self.shown))
            return Document(
                id=parsed.id,
                title=parsed.title,
                body=parsed.body,
                source=self.source,
                origin=self.origin,
                path=file.path,
                url=self._link(parsed, file, revision) or parsed.url or file.url,
                revision=revision,
                updated=parsed.updated or standing.updated,
                outdated=standing.is_outdated(parsed),
                metadata=metadata,
                shown=[key for key in metadata if key.casefold() in names],
                # The records of one file are not editions of each other.
                edition=standing.edition(self.source, parsed) if parsed.id == file.path else None,
            )
        except ValidationError as error:
            where = error.errors()[0]["loc"][0]
            raise Unreadable(f'document "{parsed.id}" has a damaged "{where}". Export it again.') from None

    def _link(self, parsed: Parsed, file: File, revision: str | None) -> str:
        if not self.link:
            return ""
        stem = plain_name(file.path).with_suffix("")
        route = stem.parent if stem.name.lower() in _FOLDER_PAGES else stem
        values = {
            "path": file.path,
            "stem": str(stem),
            "route": f"{route}/" if route.parts else "",
            "id": parsed.id,
            "revision": revision or "",
        }
        return self.link.format_map({name: quote(value) for name, value in values.items()})
