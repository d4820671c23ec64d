"""Lists the files of a folder that a sync reads."""

import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from pathspec import GitIgnoreSpec

from hybridrag.readers.formats import format_of, skipped_by_name, why_unsupported
from hybridrag.readers.model import File, Problem, Skipped, Unreadable
from hybridrag.runtime.heartbeat import beat


@dataclass
class Listing:
    """The files to read, and what was passed over."""

    files: list[File] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    # Files and folders that are there, or may be, but cannot be read.
    problems: list[Problem] = field(default_factory=list)

    def add(self, item: File | Problem | Skipped) -> None:
        if isinstance(item, File):
            self.files.append(item)
        elif isinstance(item, Problem):
            self.problems.append(item)
        else:
            self.skipped.append(item)

    def readable(self, encoding: str | None = None) -> "Listing":
        """Skips files that their names rule out, and gives `encoding` to those that declare none."""
        listing = Listing([], list(self.skipped), list(self.problems))
        for listed in self.files:
            file = replace(listed, encoding=listed.encoding or encoding)
            listing.add(skipped_by_name(file) or file)
        return listing


class Patterns:
    """Include and exclude patterns, written as in .gitignore."""

    def __init__(self, include: Sequence[str] = (), exclude: Sequence[str] = ()) -> None:
        try:
            self._include = GitIgnoreSpec.from_lines(map(_composed, include or ["*"]))
            self._exclude = GitIgnoreSpec.from_lines(map(_composed, exclude))
        except ValueError as error:
            raise Unreadable(f"{error}. Write include and exclude patterns as in .gitignore.") from error

    def excludes(self, path: str) -> bool:
        """A sync never enters an excluded folder, whatever a later pattern says of the files in it."""
        folders = (f"{folder}/" for folder in PurePosixPath(path).parents[:-1])
        return bool(self._exclude.patterns) and any(map(self._exclude.match_file, [path, *folders]))

    def admits(self, path: str) -> bool:
        return self._include.match_file(path) and not self.excludes(path)

    def verdict(self, path: str) -> bool | None:
        """True if the last of the `include` patterns that matches is plain, and False if it starts with !."""
        return self._include.check_file(path).include

    def names(self, path: str) -> bool:
        """Whether a pattern asks for this file or its extension, and not just for any file in its folder."""
        return any(
            pattern.include and pattern.match_file(path) and not pattern.match_file(f"{path}.other")
            for pattern in self._include.patterns
        )


def walk(root: Path, patterns: Patterns) -> Listing:
    """Lists a folder or one file. Raises if the root cannot be listed, so that it never looks empty."""
    try:
        real = root.resolve(strict=True)
        if real.is_dir():
            found = list(_Walker(real, patterns).folder(real, ""))
        else:
            file = _file(_composed(root.name), real, named=True)
            # The user named this one file, so skipping it is a problem.
            found = [Problem(file.path, file.cause) if isinstance(file, Skipped) else file]
    except OSError as error:
        raise Unreadable(f"{root} cannot be read: {error.strerror}. Check the path.") from error
    return listing_of(_with_refusals(found))


def _with_refusals(found: list[File | Problem | Skipped]) -> list[File | Problem | Skipped]:
    """Turns forbidden files into problems. If all are forbidden, the sync's user is the likely cause."""
    files = [item for item in found if isinstance(item, File)]
    refused = {file.path for file in files if not os.access(file.location, os.R_OK)}
    cause = "cannot be read: Permission denied. Mend its permissions, or exclude it."
    return [
        Problem(item.path, cause, transient=len(refused) == len(files)) if item.path in refused else item
        for item in found
    ]


def file_named(name: str, location: Path, patterns: Patterns) -> File | Skipped | None:
    """Treats a remote file's name as `walk` would. Returns None if the file is hidden or excluded."""
    path = _composed(name)
    if any(map(is_hidden, path.split("/"))) or not patterns.admits(path):
        return None
    if format_of(path) is None:
        return Skipped(path, why_unsupported(path))
    return File(path, location, named=patterns.names(path))


def listing_of(found: Iterable[File | Problem | Skipped]) -> Listing:
    listing = Listing()
    paths: set[str] = set()
    for item in found:
        if isinstance(item, File):
            if item.path in paths:
                cause = "is the name of two files that differ only in how accents are stored. Rename one."
                item = Problem(item.path, cause)
            paths.add(item.path)
        listing.add(item)
    return listing


@dataclass
class _Walker:
    root: Path
    patterns: Patterns

    def folder(self, folder: Path, prefix: str) -> Iterator[File | Problem | Skipped]:
        for child in sorted(folder.iterdir()):
            if is_hidden(child.name):
                continue
            beat()
            path = prefix + _composed(child.name)
            try:
                yield from self._child(child, path)
            except OSError as error:
                cause = f"cannot be read: {error.strerror}. Mend its permissions, or exclude it."
                yield Problem(path, cause, transient=True)

    def _child(self, child: Path, path: str) -> Iterator[File | Problem | Skipped]:
        if child.is_symlink():
            target = Path(os.path.realpath(child))
            if cause := self._why_not_followed(target):
                if self.patterns.admits(path):
                    yield Skipped(path, cause)
                return
            child = target
        if child.is_dir():
            if not self.patterns.excludes(f"{path}/"):
                yield from self.folder(child, f"{path}/")
        elif self.patterns.admits(path):
            yield _file(path, child, self.patterns.names(path))

    def _why_not_followed(self, target: Path) -> str | None:
        if not target.is_relative_to(self.root):
            return "is a link that leaves the folder"
        if not target.exists():
            return "is a link to nothing"
        inside = target.relative_to(self.root)
        # The kubelet keeps a ConfigMap's files in a folder named ..<timestamp>, and links to each.
        if len(inside.parts) > 1 and inside.parts[0].startswith("..") and not _has_links(target):
            return None
        return f"is a link to {_composed(inside.as_posix())}"


def _has_links(target: Path) -> bool:
    return any(path.is_symlink() for path in target.rglob("*"))


def _file(path: str, location: Path, named: bool) -> File | Skipped:
    if format_of(path) is None:
        return Skipped(path, why_unsupported(path))
    if not location.is_file():
        return Skipped(path, "is not a regular file")
    return File(path, location, named=named)


def is_hidden(name: str) -> bool:
    # ~$ starts the lock file of a document that is open in Word.
    return name.startswith((".", "~$")) or name in {"__MACOSX", "lost+found"}


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))
