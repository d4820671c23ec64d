"""Plain text and source code, and the decoding that all text formats share."""

import io
from collections.abc import Iterator

from w3lib.encoding import read_bom

from hybridrag.errors import InvalidInput
from hybridrag.readers.formats import Input, plain_name, single_document
from hybridrag.readers.formats.markup import fenced
from hybridrag.readers.model import Item, Skipped, Unreadable


class _Text(io.TextIOWrapper):
    def close(self) -> None:
        """Leaves the underlying file open, since its owner closes it."""


def decoded(file: Input, declared: str | None = None) -> io.TextIOWrapper:
    by_bom, bom = read_bom(file.stream.read(4))
    file.stream.seek(len(bom or b""))
    return _Text(file.stream, encoding=by_bom or declared or file.encoding or "utf-8")


def check_encoding(name: str | None) -> None:
    try:
        "".encode(name or "utf-8")
    except LookupError:
        raise InvalidInput(
            f'The encoding "{name}" is not known. Name one such as windows-1252 or shift_jis.'
        ) from None


def refuse_binary(text: str) -> str:
    if "\0" in text:
        raise Unreadable("has NUL bytes, so it is binary or UTF-16. Save it as UTF-8 text, or exclude it.")
    return text


def text_of(file: Input, declared: str | None = None) -> str:
    # In a body a form feed ends a page, which only a PDF has.
    lines = refuse_binary(decoded(file, declared).read()).replace("\f", "\n").split("\n")
    return "\n".join(map(str.rstrip, lines)).strip("\n")


def read_plain(file: Input) -> Iterator[Item]:
    text = text_of(file)
    if not plain_name(file.path).suffix and text.startswith(("#!", "-----BEGIN ")):
        return iter([Skipped(file.path, "is a script or a key, not a document")])
    return single_document(file.path, None, text)


def read_code(file: Input) -> Iterator[Item]:
    name, text = plain_name(file.path), text_of(file)
    return single_document(file.path, name.name, text and fenced(text, name.suffix[1:].lower()))
