"""The formats, by extension. Each reader is imported when first used, as most syncs need one or none."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import PurePosixPath
from typing import Any, BinaryIO

from hybridrag.documents import limits
from hybridrag.documents.model import Fields, Item, Parsed

# Raise this when a reader's output changes, so that unchanged files are read again.
READERS_VERSION = 1


@dataclass(frozen=True)
class Input:
    """An open file, as a reader is given it."""

    path: str
    stream: BinaryIO
    fields: Fields
    markdown: bool = False


@dataclass(frozen=True)
class Format:
    """Where a format's reader is, and the largest file that it takes."""

    module: str
    function: str
    max_bytes: int = limits.DOCUMENT_FILE_BYTES

    def reader(self) -> Callable[[Input], Iterator[Item]]:
        return getattr(import_module(f"{__name__}.{self.module}"), self.function)  # type: ignore[no-any-return]


_FORMATS = {
    extension: format
    for extensions, format in [
        ((".md", ".markdown"), Format("markdown", "read_markdown")),
        ((".mdx",), Format("markdown", "read_mdx")),
        ((".rst",), Format("text", "read_rst")),
        ((".txt", ".text", ""), Format("text", "read_plain")),
        ((".html", ".htm", ".xhtml"), Format("html", "read_html")),
        ((".pdf",), Format("pdf", "read_pdf")),
        ((".docx",), Format("word", "read_docx")),
        ((".json",), Format("json_records", "read_json", limits.RECORDS_FILE_BYTES)),
        ((".jsonl", ".ndjson"), Format("json_records", "read_json_lines", limits.RECORDS_FILE_BYTES)),
        ((".csv", ".tsv"), Format("csv_records", "read_csv", limits.RECORDS_FILE_BYTES)),
    ]
    for extension in extensions
}

_SAVE_AS = {
    **dict.fromkeys([".doc", ".odt", ".rtf", ".pages"], "DOCX or PDF"),
    **dict.fromkeys([".xls", ".xlsx", ".ods", ".numbers"], "CSV"),
    **dict.fromkeys([".ppt", ".pptx", ".odp"], "PDF"),
}


def is_gzipped(path: str) -> bool:
    return path.lower().endswith(".gz")


def plain_name(path: str) -> PurePosixPath:
    return PurePosixPath(path[:-3] if is_gzipped(path) else path)


def format_of(path: str) -> Format | None:
    return _FORMATS.get(plain_name(path).suffix.lower())


def why_unsupported(path: str) -> str:
    extension = plain_name(path).suffix.lower()
    advice = f". Save it as {_SAVE_AS[extension]}." if extension in _SAVE_AS else ""
    return f"{extension} files are not read{advice}"


def single_document(
    path: str, title: str | None, body: str, metadata: dict[str, Any] | None = None
) -> Iterator[Item]:
    """The entry of a file that is one document."""
    if body.strip():
        yield Parsed(path, title or plain_name(path).stem, body, metadata=metadata or {})
