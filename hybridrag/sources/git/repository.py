"""Fetches one folder of one commit."""

import asyncio
import os
import re
import signal
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress
from pathlib import Path

from hybridrag.errors import Unavailable
from hybridrag.readers.model import Skipped
from hybridrag.runtime.secrets import SecretReader
from hybridrag.sources.git.access import Access
from hybridrag.spec import Git, Network

TIMEOUT_SECONDS = 1800
_COMMIT = re.compile(r"[0-9a-f]{40}")
_CURES = {
    "Host key verification failed": "Put the server's key (from ssh-keyscan) in the Secret's known_hosts.",
    "Permission denied|Load key": "Check the Secret's ssh-privatekey, which must have no passphrase.",
    "could not read Username": "Name a Secret with username and password in git.secret.",
    "Authentication failed|error: 40[13]": "Check the username and password in the Secret.",
    "certificate": "Add the server's CA to spec.network.caBundle.",
    "No user exists": "The image needs libnss_wrapper to run SSH as this user.",
}


class GitFailed(Unavailable):
    """Git exited with an error. `stderr` may hold credentials; the message does not."""

    def __init__(self, message: str, stderr: str) -> None:
        super().__init__(message)
        self.stderr = stderr


class Repository:
    """A shallow clone. It and the credentials are kept in `scratch`, outside the checked-out folder."""

    def __init__(self, spec: Git, network: Network, secrets: SecretReader, scratch: Path) -> None:
        self.spec, self.scratch = spec, scratch
        self.tree = scratch / "tree"
        self._access = Access(spec, network, secrets, scratch)
        self._settings = self._access.settings | {
            "remote.origin.url": spec.url,
            "core.sparseCheckout": "true",
            "gc.auto": "0",
        }
        self._environment = self._access.environment | {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": str(scratch),
            "GIT_DIR": str(scratch / "repository"),
            "GIT_WORK_TREE": str(self.tree),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_ALLOW_PROTOCOL": "https:http:ssh:git",
        }

    async def commit(self) -> tuple[str, str]:
        """The commit that the ref names now, and the name to fetch it by."""
        self.tree.mkdir()
        await self._git("init", "--quiet", "--template=")
        ref = self.spec.ref
        if _COMMIT.fullmatch(ref):
            return ref, ref
        listed = await self._git("ls-remote", "--", "origin", ref, f"{ref}^{{}}")
        commits = {name: commit for commit, name in map(str.split, listed.splitlines())}
        for name in (ref, f"refs/heads/{ref}", f"refs/tags/{ref}"):
            if name in commits:
                # An annotated tag is listed twice; ^{} marks the commit behind it.
                return commits.get(f"{name}^{{}}", commits[name]), name
        raise Unavailable(
            f'{self._access.name} has no ref "{ref}". Set git.ref to a branch, a tag or a full commit id.'
        )

    async def check_out(self, name: str, folder: str) -> str:
        """Fills `tree`, and gives the commit, which a push may have moved since `commit`."""
        sparse = self.scratch / "repository/info/sparse-checkout"
        sparse.parent.mkdir(exist_ok=True)
        sparse.write_text("/" + re.sub(r"([\\*?\[ ])", r"\\\1", folder) + "/" if folder else "/*")
        try:
            # A server that cannot filter sends every file of the commit instead.
            await self._fetch(name, "--filter=blob:none")
        except GitFailed as error:
            # One that filters, but speaks Git's old protocol, may then refuse to send the files singly.
            if "unadvertised object" not in error.stderr:
                raise
            await self._fetch(name, "--refetch", "--no-filter")
        return (await self._git("rev-parse", "HEAD")).strip()

    async def submodules(self, folder: str) -> list[Skipped]:
        listed = await self._git("ls-tree", "-r", "-d", "-z", f"HEAD:{folder}")
        return [
            Skipped(line.split("\t", 1)[1], "is a Git submodule. Add it as a source of its own.")
            for line in listed.split("\0")
            if line.startswith("160000")
        ]

    async def _fetch(self, name: str, *options: str) -> None:
        await self._git("fetch", "--quiet", "--depth=1", "--no-tags", *options, "--", "origin", name)
        await self._git("checkout", "--quiet", "--force", "--detach", "FETCH_HEAD")

    async def _git(self, *arguments: str) -> str:
        settings = {"GIT_CONFIG_COUNT": str(len(self._settings))}
        for number, (key, value) in enumerate(self._settings.items()):
            settings |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        process = await asyncio.create_subprocess_exec(
            *("git", *arguments),
            cwd=self.tree,
            env=self._environment | settings,
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=PIPE,
            start_new_session=True,
        )
        try:
            output, errors = await asyncio.wait_for(process.communicate(), TIMEOUT_SECONDS)
        except TimeoutError:
            raise Unavailable(
                f"Fetching {self._access.name} took over {TIMEOUT_SECONDS // 60} minutes. "
                "Narrow it with git.path."
            ) from None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        if process.returncode:
            stderr = errors.decode(errors="replace")
            raise GitFailed(self._explain(stderr), stderr)
        return output.decode(errors="replace")

    def _explain(self, errors: str) -> str:
        cure = next(
            (cure for sign, cure in _CURES.items() if re.search(sign, errors)), "Check git.url and git.ref."
        )
        for password in filter(None, self._access.passwords):
            errors = errors.replace(password, "***")
        errors = re.sub(r"(?<=//)[^/\s]*@", "", errors.replace(self.spec.url, self._access.name))
        said = errors.partition("fatal: Could not read from remote")[0].strip() or errors
        lines = [line.removeprefix("fatal: ").strip(" .") for line in said.splitlines() if line.strip()]
        return f"Git could not fetch {self._access.name}: {'; '.join(lines[-2:])[:400]}. {cure}"
