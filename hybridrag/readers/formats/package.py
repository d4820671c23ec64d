"""The zip archive of XML parts that an office document is."""

import io
import posixpath
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from zipfile import BadZipFile, ZipFile

from lxml import etree

from hybridrag.currency.dates import day_of
from hybridrag.readers import limits
from hybridrag.readers.formats import Input
from hybridrag.readers.model import Unreadable

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_TEMPLATE_DAYS = ("2013-12-23", "2013-01-27")
"""Every file that python-docx or python-pptx makes has the date of that library's template."""
_PARSER = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True, huge_tree=True)


@dataclass
class Package:
    stream: io.BytesIO
    archive: ZipFile

    def xml(self, name: str) -> Any:
        """Parses a part and drops its namespaces, so that strict and ordinary Office Open XML read alike."""
        source = self.archive.read(name)
        limits.check(source.count(b"<"), limits.TAGS, "tags of XML")
        root = etree.fromstring(source, _PARSER)
        for element in root.iter(etree.Element):
            element.tag = element.tag.rpartition("}")[2]
            for key, value in element.items():
                if key[0] == "{":
                    element.set(key.rpartition("}")[2], value)
        return root

    def optional_xml(self, name: str) -> Any:
        """Parses a part, or gives an empty element if the package lacks it."""
        return self.xml(name) if name in self.archive.NameToInfo else etree.Element("missing")

    def related(self, part: str) -> dict[str, tuple[str, str]]:
        """Returns the kind and name of each part that `part` refers to, by the reference's id."""
        folder, name = posixpath.split(part)
        found = {}
        for link in self.optional_xml(posixpath.join(folder, "_rels", f"{name}.rels")):
            target = posixpath.normpath(posixpath.join(folder, link.get("Target"))).lstrip("/")
            if target in self.archive.NameToInfo:
                found[link.get("Id")] = (posixpath.basename(link.get("Type")), target)
        return found

    def parts(self, part: str, kind: str) -> list[str]:
        return [name for found, name in self.related(part).values() if found == kind]

    def title(self) -> str | None:
        return next((self.xml(name).findtext("title") for name in self.parts("", "core-properties")), None)

    def updated(self) -> str | None:
        days = (day_of(self.xml(name).findtext("modified")) for name in self.parts("", "core-properties"))
        return next((day for day in days if day not in _TEMPLATE_DAYS), None)


@contextmanager
def open_package(file: Input, kind: str) -> Iterator[Package]:
    stream = io.BytesIO(data := file.stream.read())
    if data.startswith(_OLE_SIGNATURE):
        raise Unreadable(
            f"is locked with a password, or has an older format. Save it as {kind} with no password."
        )
    allowed = limits.expanded_bytes(len(data), 2 * limits.DOCUMENT_FILE_BYTES)
    try:
        with ZipFile(stream) as archive:
            if sum(member.file_size for member in archive.infolist()) > allowed:
                raise Unreadable(f"expands past its limit of {limits.in_mib(allowed)}. Split it.")
            yield Package(stream, archive)
    except Unreadable:
        raise
    except (BadZipFile, zlib.error, LookupError, ValueError, etree.XMLSyntaxError) as error:
        if "memory" in str(error).lower() or getattr(error, "code", None) == etree.ErrorTypes.ERR_NO_MEMORY:
            raise MemoryError from error
        raise Unreadable(f"is damaged, or is not in the format {kind}. Save it again as {kind}.") from error
