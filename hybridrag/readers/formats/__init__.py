"""The formats, by extension. Each reader is imported when first used, as most syncs need one or none."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from pkgutil import resolve_name
from typing import Any, BinaryIO

from hybridrag.readers import limits
from hybridrag.readers.model import FieldNames, File, Item, Parsed, Skipped, Withheld

# Raise this when a reader's output changes, so that unchanged files are read again.
READERS_VERSION = 3

NOT_NAMED = "may hold secrets, so it is indexed only if `include` names it or its extension"


@dataclass(frozen=True)
class Input:
    """An open file, as a reader is given it. `File` explains the fields."""

    path: str
    stream: BinaryIO
    fields: FieldNames
    encoding: str | None = None
    named: bool = False


@dataclass(frozen=True)
class Format:
    """Where a format's reader is, and the largest file that it takes."""

    module: str
    function: str
    max_bytes: int = limits.DOCUMENT_FILE_BYTES
    may_hold_secrets: bool = False

    def reader(self) -> Callable[[Input], Iterator[Item]]:
        return resolve_name(f"{__name__}.{self.module}:{self.function}")  # type: ignore[no-any-return]


def _by_extension(formats: dict[str, Format]) -> dict[str, Format]:
    return {
        extension: format for extensions, format in formats.items() for extension in extensions.split(" ")
    }


_CODE = (
    ".yaml .yml .toml .ini .cfg .conf .properties .xml .tf .hcl .cue .jsonnet .rego .proto .graphql .sql "
    ".sh .bash .zsh .ps1 .py .go .rs .java .kt .scala .groovy .c .h .cc .cpp .hpp .cs .swift "
    ".js .mjs .jsx .ts .tsx .rb .php .pl .lua .r"
)
_FORMATS = _by_extension(
    {
        ".txt .text ": Format("text", "read_plain"),  # The last is a name with no extension.
        ".json": Format("json_records", "read_json", limits.RECORDS_FILE_BYTES),
        ".jsonl .ndjson": Format("json_records", "read_json_lines", limits.RECORDS_FILE_BYTES),
        ".csv .tsv": Format("csv_records", "read_csv", limits.RECORDS_FILE_BYTES),
        ".md .markdown": Format("markdown", "read_markdown"),
        ".mdx": Format("markdown", "read_mdx"),
        ".rst": Format("rst", "read_rst", limits.RST_FILE_BYTES),
        ".adoc .asciidoc": Format("asciidoc", "read_asciidoc", limits.SOURCE_FILE_BYTES),
        ".html .htm .xhtml": Format("html", "read_html"),
        ".pdf": Format("pdf", "read_pdf"),
        ".docx": Format("word", "read_docx"),
        ".odt": Format("odt", "read_odt"),
        ".pptx": Format("slides", "read_pptx"),
        ".xlsx": Format("sheets", "read_xlsx"),
        ".ipynb": Format("notebook", "read_notebook"),
        ".eml": Format("mail", "read_mail", may_hold_secrets=True),
        _CODE: Format("text", "read_code", limits.SOURCE_FILE_BYTES, may_hold_secrets=True),
    }
)

_SAVE_AS = {
    **dict.fromkeys([".doc", ".rtf", ".pages"], "DOCX or PDF"),
    **dict.fromkeys([".xls", ".ods", ".numbers"], "XLSX or CSV"),
    **dict.fromkeys([".ppt", ".odp"], "PPTX or PDF"),
    ".msg": "EML",
}
_FOR_TOOLS = re.compile(
    r"(?i:(gnu)?make|docker|container|jenkins|just|tilt|vagrant|gem|rake|proc|pip|brew|caddy|doxy)file"
    r"|CNAME|(CODE)?OWNERS(_ALIASES)?|BUILD|WORKSPACE|_redirects|_headers"
    r"|(kube)?config|credentials|secrets?|token|passwd|shadow|known_hosts|authorized_keys|id_(rsa|ecdsa|ed25519)"
)
# What an editor or a print driver writes when the author gave no title.
_DEFAULT_TITLE = re.compile(
    r"(?i)untitled( (document|presentation|spreadsheet|page))?[ -]?\d*|\(?(anonymous|no subject)\)?"
    r"|(word )?do[ck]ument[eo]? ?\d*|(pr[eéä]sentation|slide|folie|book|sheet|mappe) ?\d+"
    r"|title|no slide title|(microsoft )?powerpoint[ -]\w+|\w+ (de |do |di )?powerpoint"
    r"|microsoft \w+ - .*|.*\.(docx?|dvi|fm|indd|odt|pdf|pptx?|qx[dp]|rtf|tex|xlsx?)"
)


def plain_name(path: str) -> PurePosixPath:
    return PurePosixPath(path[:-3] if path.lower().endswith(".gz") else path)


def format_of(path: str) -> Format | None:
    return _FORMATS.get(plain_name(path).suffix.lower())


def why_unsupported(path: str) -> str:
    extension = plain_name(path).suffix.lower()
    advice = f". Save it as {_SAVE_AS[extension]}." if extension in _SAVE_AS else ""
    return f"{extension} files are not read{advice}"


def skipped_by_name(file: File) -> Skipped | None:
    """Returns why a file is skipped, if its name alone rules it out."""
    if not (format := format_of(file.name)):
        return Skipped(file.path, why_unsupported(file.name))
    if format.may_hold_secrets and not file.named:
        return Withheld(file.path, NOT_NAMED)
    if _FOR_TOOLS.fullmatch(plain_name(file.name).name):
        return Skipped(file.path, "is for a tool, not for readers")
    return None


def real_title(*candidates: str | None) -> str | None:
    """Returns the first of the titles that is not empty or an editor's default."""
    titles = (" ".join((title or "").split()) for title in candidates)
    return next((title for title in titles if title and not _DEFAULT_TITLE.fullmatch(title)), None)


def single_document(
    path: str,
    title: str | None,
    body: str,
    metadata: dict[str, Any] | None = None,
    updated: str | None = None,
) -> Iterator[Item]:
    """Yields the document of a file that holds only one, unless it has no text."""
    if body.strip():
        title = real_title(title) or plain_name(path).stem
        yield Parsed(path, title, body, metadata=metadata or {}, updated=updated)


def flat_metadata(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flattens values to text and lists of text, which filters can match. Nested keys are dotted."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, dict):
            # YAML aliases can nest without end.
            if prefix.count(".") < 2:
                flat |= flat_metadata(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            if texts := [as_text(item) for item in value if not isinstance(item, dict | list | None)]:
                flat[f"{prefix}{key}"] = texts
        elif text := as_text(value):
            flat[f"{prefix}{key}"] = text
    return flat


def as_text(value: object) -> str:
    if value is None or value != value:  # pandas writes a missing value as NaN
        return ""
    if isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, float) and value.is_integer():  # and a column of whole numbers as 7.0
        return str(int(value))
    return str(value).strip()
