"""The files of a test collection, which may be gzipped."""

import gzip
from collections.abc import Iterator
from pathlib import Path

from hybridrag.errors import InvalidInput


def find(folder: Path, *names: str) -> Path:
    for file in (folder / f"{name}{suffix}" for name in names for suffix in ("", ".gz")):
        if file.is_file():
            return file
    raise InvalidInput(
        f"{folder} has no {' or '.join(names)}. Name a folder in BEIR's layout, or one with questions.jsonl."
    )


def numbered_lines(file: Path) -> Iterator[tuple[int, str]]:
    try:
        with (gzip.open if file.suffix == ".gz" else open)(file, "rt", encoding="utf-8-sig") as lines:
            yield from ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    except UnicodeError:
        raise InvalidInput(f"{file} is not UTF-8. Save it as UTF-8.") from None
    except (OSError, EOFError) as error:
        raise InvalidInput(f"{file} cannot be read: {error}.") from None
