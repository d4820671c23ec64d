"""The day of each file's last commit, from as little of a repository's history as it takes."""

import asyncio
import hashlib
import os
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from hybridrag.readers.model import File
from hybridrag.runtime.heartbeat import beat

COMMITS_AT_FIRST = 200
_LOG = (
    "log", "--format=%x01%H %cs", "--raw", "-c", "-z", "--root", "--no-abbrev", "--no-renames",
    "--no-show-signature", "--no-follow",
)  # fmt: skip

Git = Callable[..., Awaitable[str]]
"""Runs Git with these arguments in the folder of the files, and gives its output."""
Blobs = dict[tuple[str, str], str]
"""The paths of files in a source, by the name and the blob that Git knows each by."""


async def blobs_of(git: Git, root: Path, files: list[File]) -> Blobs:
    """The last commit's blobs for these files. `root` is the folder that `git` runs in."""
    paths = {file.location.relative_to(root).as_posix(): file.path for file in files}
    entries = (line.split("\t", 1) for line in (await git("ls-tree", "-r", "-z", "HEAD")).split("\0") if line)
    return {(name, entry.split()[2]): paths[name] for entry, name in entries if name in paths}


async def last_commits(git: Git, folder: str, wanted: Blobs) -> dict[str, str]:
    """Gives the days of those files whose last commit the history has. It reads no file's content."""
    # Where a shallow history ends, every file seems new.
    ends = (await git("rev-list", "--max-parents=0", "HEAD")).split()
    cut = {
        commit for commit in ends if "\nparent " in (await git("cat-file", "commit", commit)).split("\n\n")[0]
    }
    days: dict[str, str] = {}
    read, count = 0, COMMITS_AT_FIRST
    while len(days) < len(wanted):
        log = await git(*_LOG, f"--skip={read}", f"--max-count={count}", "--", f":(literal){folder}")
        commits = log.split("\1")[1:]
        for commit in commits:
            id, day = commit[: commit.index("\0")].split()
            parts = [part for part in commit.split("\0")[1:] if part.strip()]
            for change, name in () if id in cut else zip(parts[::2], parts[1::2], strict=False):
                if path := wanted.get((name, change.split()[-2])):
                    days.setdefault(path, day)
        if len(commits) < count:
            break
        read, count = read + count, 10 * count
        beat()
    return days


async def dates_in_checkout(files: list[File], *, folder: Path) -> dict[str, str]:
    """The days of the files in a folder that Git has checked out. One that has been edited since has none."""
    folder = (folder if folder.is_dir() else folder.parent).resolve()
    if not (root := next((one for one in (folder, *folder.parents) if (one / ".git").exists()), None)):
        return {}

    async def git(*arguments: str) -> str:
        # These commands start no program that the repository names, and a partial clone fetches nothing.
        environment = os.environ | {"GIT_ALLOW_PROTOCOL": "", "GIT_OPTIONAL_LOCKS": "0"}
        process = await asyncio.create_subprocess_exec(
            "git", *arguments, cwd=root, env=environment, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL
        )
        return (await process.communicate())[0].decode(errors="replace")

    def unedited(blobs: Blobs) -> Blobs:
        return {(name, blob): path for (name, blob), path in blobs.items() if _is_blob(root / name, blob)}

    with suppress(OSError):  # Git is not installed, or a file has just gone.
        wanted = await asyncio.to_thread(unedited, await blobs_of(git, root, files))
        return await last_commits(git, folder.relative_to(root).as_posix(), wanted) if wanted else {}
    return {}


def _is_blob(file: Path, blob: str) -> bool:
    """A checkout may have changed the ends of its lines."""
    beat()
    content, algorithm = file.read_bytes(), "sha1" if len(blob) == 40 else "sha256"
    forms = (content, content.replace(b"\r\n", b"\n"))
    return any(hashlib.new(algorithm, b"blob %d\0%b" % (len(one), one)).hexdigest() == blob for one in forms)
