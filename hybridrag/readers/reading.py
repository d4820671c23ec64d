"""Reads one file, with the checks that every format shares. `Parser` runs this in a child process."""

import gzip
import json
import re
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, cast

from hybridrag.currency.notices import notices_of
from hybridrag.readers import limits
from hybridrag.readers.formats import Format, Input, flat_metadata, format_of, why_unsupported
from hybridrag.readers.formats.front_matter import settings_of, why_unpublished
from hybridrag.readers.formats.records import NoRecords
from hybridrag.readers.model import (
    Empty,
    FieldNames,
    File,
    Item,
    Parsed,
    Problem,
    Skipped,
    Unreadable,
    Withheld,
)

_GZIP = b"\x1f\x8b"
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
# A terminal's colour code would join the next word. A soft hyphen or a zero-width space would split one.
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\0\xad\u200b\u2060\ufeff]")


def read_file(file: File, fields: FieldNames) -> Iterator[Item]:
    path = file.path
    problems = items = 0
    for item in _items(file, fields):
        items += 1
        if isinstance(item, Problem):
            problems += 1
        if not isinstance(item, Problem) or problems <= limits.PROBLEMS_PER_FILE:
            yield item
    if problems > limits.PROBLEMS_PER_FILE:
        yield Problem(path, f"has {problems - limits.PROBLEMS_PER_FILE:,} more records that cannot be read.")
    if not items:
        is_records = check_size(file).max_bytes == limits.RECORDS_FILE_BYTES
        yield Empty(path, "holds no records") if is_records else Skipped(path, "has no text")


def check_size(file: File, size: int | None = None) -> Format:
    """Returns the file's format, or raises if it is too large. Pass `size` if it is not downloaded yet."""
    format = format_of(file.name)
    if format is None:
        raise Unreadable(why_unsupported(file.name))
    size = file.location.stat().st_size if size is None else size
    if size > format.max_bytes:
        raise Unreadable(
            f"is {limits.in_mib(size)}, over the limit of {limits.in_mib(format.max_bytes)}. Split it."
        )
    return format


def _items(file: File, fields: FieldNames) -> Iterator[Item]:
    path = file.path
    try:
        format = check_size(file)
        with _open(file.location, format) as stream:
            opened = Input(path, stream, fields, file.encoding, file.named)
            settings = settings_of(file.name, opened)
            if cause := why_unpublished(file.name, settings):
                yield Withheld(path, cause)
                return
            for item in format.reader()(opened):
                if isinstance(item, Parsed) and item.id == path and item.exported is None:
                    item = _with_notices(item, flat_metadata(dict(settings)))
                yield _checked(file, item) if isinstance(item, Parsed) else item
    except NoRecords as error:
        yield Empty(path, str(error).removesuffix("."))
    except Unreadable as error:
        yield Problem(path, str(error))
    except UnicodeDecodeError as error:
        byte = error.object[error.start]
        expected = file.encoding if error.encoding == "charmap" else error.encoding.upper()
        yield Problem(
            path,
            f"is not {expected or 'valid'} text (it has the byte 0x{byte:02X}). Save it as UTF-8, "
            "or name its encoding with --encoding or the source's encoding.",
        )
    except RecursionError:
        yield Problem(path, "is nested too deeply to be read. Simplify it, or exclude it.")
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        yield Problem(path, f"is not a whole gzip file ({error}). Copy or compress it again.")
    except OSError as error:
        yield Problem(path, f"cannot be read: {error.strerror}.", transient=True)


@contextmanager
def _open(location: Path, format: Format) -> Iterator[BinaryIO]:
    """Unpacks gzip whatever the name, since a bucket's `Content-Encoding` adds a layer, even to a .gz."""
    allowed = limits.expanded_bytes(location.stat().st_size, format.max_bytes)
    with ExitStack() as layers:
        stream: BinaryIO = layers.enter_context(location.open("rb"))
        if _starts_with(stream, _LFS_POINTER):
            raise Unreadable(
                "is a Git LFS pointer, not the file itself. "
                "Sync a folder or volume that holds the real file, or exclude it."
            )
        for _ in range(2):
            if _starts_with(stream, _GZIP):
                stream = cast(BinaryIO, layers.enter_context(gzip.open(stream)))
                _check_expansion(stream, allowed)
        yield stream


def _starts_with(stream: BinaryIO, start: bytes) -> bool:
    found = stream.read(len(start))
    stream.seek(0)
    return found == start


def _check_expansion(stream: BinaryIO, allowed: int) -> None:
    """Unpacks the stream once, to refuse a gzip bomb or a cut-off download before any of it is indexed."""
    while stream.read(limits.MIB):
        if stream.tell() > allowed:
            raise Unreadable(f"expands past its limit of {limits.in_mib(allowed)}. Unpack or split it.")
    stream.seek(0)


def _with_notices(page: Parsed, settings: dict[str, object]) -> Parsed:
    """What the author wrote counts for more than the date that a program put in the file."""
    updated, outdated, provisional = notices_of(page.title, page.body, settings)
    return replace(
        page, updated=updated or page.updated, outdated=outdated or page.outdated, provisional=provisional
    )


def _checked(file: File, parsed: Parsed) -> Parsed | Problem:
    path = file.path
    subject = "" if parsed.id == path else f'record "{parsed.id[:80]}" '
    try:
        json.dumps(
            [parsed.id, parsed.title, parsed.body, parsed.url, parsed.metadata], ensure_ascii=False
        ).encode()
    except UnicodeEncodeError:
        return Problem(
            path, "has half of a surrogate pair, such as a cut-off emoji, in one record. Remove it."
        )
    if len(parsed.id.encode()) > limits.ID_BYTES:
        return Problem(path, f"{subject}has an id of more than {limits.ID_BYTES:,} bytes. Shorten it.")
    if len(parsed.body) > limits.BODY_CHARACTERS:
        return Problem(
            path,
            f"{subject}has {len(parsed.body):,} characters, over the limit of "
            f"{limits.BODY_CHARACTERS:,} for one document. Split it.",
        )
    if parsed.exported is not None:
        return parsed
    # Search compares code points, and macOS and some PDFs store an accent apart from its letter.
    title, body = (
        unicodedata.normalize("NFC", _INVISIBLE.sub("", text)) for text in (parsed.title, parsed.body)
    )
    return replace(parsed, title=" ".join(title.split()), body=body)
