"""Notices when the files of a local stack change."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from pathlib import Path

from watchfiles import awatch

from hybridrag.readers.formats import format_of
from hybridrag.readers.walk import Patterns, is_hidden
from hybridrag.spec import Spec
from hybridrag_cli.local.form import Form

TICK_MS = 1000


def stamp(form: Form) -> list[object]:
    """Changes when the manifest or a Secret is edited, or a folder is replaced, which ends its watch."""

    def of(path: Path, fact: str) -> object:
        with suppress(OSError):
            return getattr(path.stat(), fact)
        return None

    folders = [of(folder, fact) for folder in form.folders.values() for fact in ("st_ino", "st_dev")]
    return [*(of(path, "st_mtime_ns") for path in form.inputs), *folders]


async def changed_sources(form: Form) -> AsyncGenerator[set[str]]:
    """Yields the names of the sources whose files have changed, at least once a second."""
    sources = [source for source in Spec.model_validate(form.spec).sources if source.name in form.folders]
    watched = {
        one.name: (form.folders[one.name] / one.volume.path.strip("/"), Patterns(one.include, one.exclude))
        for one in sources
        if one.volume
    }
    if roots := [root for root in form.folders.values() if root.is_dir()]:
        options = {"rust_timeout": TICK_MS, "yield_on_timeout": True, "ignore_permission_denied": True}
        async for changes in awatch(*roots, watch_filter=None, **options):  # type: ignore[arg-type]
            paths = {Path(path) for _, path in changes}
            if paths & {root for root in roots if not root.exists()}:
                break
            yield {name for name, one in watched.items() if any(_concerns(*one, path) for path in paths)}
    while True:
        yield set()
        await asyncio.sleep(TICK_MS / 1000)


def _concerns(root: Path, patterns: Patterns, path: Path) -> bool:
    """A log or a build's output that changes all the time must not keep a sync running."""
    if not path.is_relative_to(root) or any(map(is_hidden, (inside := path.relative_to(root)).parts)):
        return False
    if path.is_file():
        return format_of(inside.as_posix()) is not None and patterns.admits(inside.as_posix())
    return not patterns.excludes(f"{inside.as_posix()}/")
