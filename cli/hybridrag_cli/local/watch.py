"""Notices when the files of a local stack change."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

from hybridrag.readers.formats import format_of
from hybridrag.readers.walk import Patterns, is_hidden
from hybridrag.spec import Spec
from hybridrag_cli.local.form import Form

CHANGES: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent, events.FileDeletedEvent),
    *(events.DirCreatedEvent, events.DirMovedEvent, events.DirDeletedEvent),
]
SETTLE_SECONDS = 0.1
"""An editor's save is several changes, which one sync should cover."""


def stamp(form: Form) -> list[object]:
    """Changes when the manifest or a Secret is edited, or a folder is replaced, which ends its watch."""

    def of(path: Path, fact: str) -> object:
        with suppress(OSError):
            return getattr(path.stat(), fact)
        return None

    folders = [of(folder, fact) for folder in form.folders.values() for fact in ("st_ino", "st_dev")]
    return [*(of(path, "st_mtime_ns") for path in form.inputs), *folders]


class _Handler(events.FileSystemEventHandler):
    """Tells of the changes that concern one source."""

    def __init__(self, root: Path, patterns: Patterns, tell: Callable[[], object]) -> None:
        self._root, self._patterns, self._tell = root, patterns, tell
        self._loop, self._is_due = asyncio.get_running_loop(), False

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        paths = [Path(os.fsdecode(path)) for path in (event.src_path, event.dest_path) if path]
        if not self._is_due and any(self._concerns(path, event.is_directory) for path in paths):
            self._is_due = True
            self._loop.call_soon_threadsafe(self._loop.call_later, SETTLE_SECONDS, self._settle)

    def _settle(self) -> None:
        self._is_due = False
        self._tell()

    def _concerns(self, path: Path, is_folder: bool) -> bool:
        """A log or a build's output that changes all the time must not keep a sync running."""
        if not path.is_relative_to(self._root):
            return self._root.is_relative_to(path)
        if any(map(is_hidden, (inside := path.relative_to(self._root)).parts)):
            return False
        if is_folder:
            return not self._patterns.excludes(f"{inside}/")
        return format_of(str(inside)) is not None and self._patterns.admits(str(inside))


async def follow(form: Form, on_change: Callable[[str], object]) -> None:
    """Gives `on_change` the name of each source whose files may have changed, until it is cancelled.

    Raises OSError if the system allows no more watches.
    """
    observer = Observer()
    for source in Spec.model_validate(form.spec).sources:
        if source.volume and (folder := form.folders[source.name]).is_dir():
            root, patterns = folder / source.volume.path.strip("/"), Patterns(source.include, source.exclude)
            handler = _Handler(root, patterns, partial(on_change, source.name))
            observer.schedule(handler, str(folder), recursive=True, event_filter=CHANGES)
    for name in form.folders:
        on_change(name)
    try:
        observer.start()
        await asyncio.Event().wait()
    finally:
        observer.stop()
