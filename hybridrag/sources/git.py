"""The source kind `git`: one folder of one commit of a repository."""

import asyncio
import os
import posixpath
import pwd
import re
import shlex
import signal
import ssl
import time
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from hybridrag.errors import Unavailable
from hybridrag.readers.model import File, Skipped
from hybridrag.readers.walk import walk
from hybridrag.runtime.network import proxy_for
from hybridrag.runtime.secrets import SecretReader
from hybridrag.sources.base import FetchContext, Fetched, SourceKind, folder_inside
from hybridrag.sources.commits import blobs_of, last_commits
from hybridrag.spec import Git, KeyReference, Network, SecretKey

TIMEOUT_SECONDS = 1800
FIRST_DEPTH = 16
HISTORY_SECONDS, HISTORY_BYTES = 120, 200 * 2**20
"""Past either of these no more history is fetched, and the files that are left get no date."""
_COMMIT = re.compile(r"[0-9a-f]{40}")
_ADVICE = {
    "Host key verification failed": "Put the server's key (from ssh-keyscan) in the Secret's known_hosts.",
    "Permission denied|Load key": "Check the Secret's ssh-privatekey, which must have no passphrase.",
    "could not read Username": "Name a Secret with username and password in git.secret.",
    "Authentication failed|error: 40[13]": "Check the username and password in the Secret.",
    "certificate": "Add the server's CA to spec.network.caBundle.",
    "No user exists": "The image needs libnss_wrapper to run SSH as this user.",
}
_CREDENTIAL_HELPER = r'!f() { printf "username=%s\npassword=%s\n" "$SOURCE_USERNAME" "$SOURCE_PASSWORD"; }; f'


class GitSource(SourceKind[Git]):
    """One folder of the commit that a ref names."""

    @property
    def secrets(self) -> list[KeyReference]:
        return [SecretKey(name=self.settings.secret.name)] if self.settings.secret else []

    async def revision(self, context: FetchContext) -> str:
        self._repository = Repository(self.settings, context.network, context.secrets, context.scratch)
        commit, self._ref = await self._repository.commit()
        return commit

    async def fetch(self, context: FetchContext) -> Fetched:
        repository, patterns = self._repository, context.patterns
        path = posixpath.normpath(f"/{self.settings.path}").strip("/")
        commit = await repository.check_out(self._ref, path)
        listing = walk(folder_inside(repository.tree, path, "git"), patterns)
        listing.skipped += [item for item in await repository.submodules(path) if patterns.admits(item.path)]
        return Fetched(listing, commit, dates=partial(repository.dates, self._ref, path))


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
        self._connection = _Connection(spec, network, secrets, scratch)
        self._settings = self._connection.settings | {
            "remote.origin.url": spec.url,
            "core.sparseCheckout": "true",
            "gc.auto": "0",
            "fetch.unpackLimit": "1",
        }
        self._environment = self._connection.environment | {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": str(scratch),
            "GIT_DIR": str(scratch / "repository"),
            "GIT_WORK_TREE": str(self.tree),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_ALLOW_PROTOCOL": "https:http:ssh:git",
        }

    async def commit(self) -> tuple[str, str]:
        """Returns the commit that the ref names now, and the name to fetch it by."""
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
            f'{self._connection.name} has no ref "{ref}". Set git.ref to a branch, a tag or a full commit id.'
        )

    async def check_out(self, name: str, folder: str) -> str:
        """Checks the folder out into `tree`, and returns the commit, which a push may just have changed."""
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

    async def dates(self, name: str, folder: str, files: list[File]) -> dict[str, str]:
        """Fetches more and more of the history, with no file's content, until it has these files' commits."""
        wanted = await blobs_of(self._git, self.tree.resolve(), files)
        deadline, largest = time.monotonic() + HISTORY_SECONDS, self._size() + HISTORY_BYTES
        days: dict[str, str] = {}
        depth = FIRST_DEPTH
        while True:
            days |= await last_commits(self._git, folder or ".", wanted)
            wanted = {blob: path for blob, path in wanted.items() if path not in days}
            is_whole = not (self.scratch / "repository/shallow").exists()
            if not wanted or is_whole or time.monotonic() > deadline or self._size() > largest:
                return {file.path: days.get(file.path, "") for file in files}
            await self._git("fetch", "--quiet", "--no-tags", f"--deepen={depth}", "--", "origin", name)
            depth *= 4

    def _size(self) -> int:
        return sum(path.stat().st_size for path in (self.scratch / "repository/objects/pack").iterdir())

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
                f"Fetching {self._connection.name} took over {TIMEOUT_SECONDS // 60} minutes. "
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
        advice = next(
            (advice for sign, advice in _ADVICE.items() if re.search(sign, errors)),
            "Check git.url and git.ref.",
        )
        if password := self._environment.get("SOURCE_PASSWORD"):
            errors = errors.replace(password, "***")
        errors = re.sub(r"(?<=//)[^/\s]*@", "", errors.replace(self.spec.url, self._connection.name))
        said = errors.partition("fatal: Could not read from remote")[0].strip() or errors
        lines = [line.removeprefix("fatal: ").strip(" .") for line in said.splitlines() if line.strip()]
        return f"Git could not fetch {self._connection.name}: {'; '.join(lines[-2:])[:400]}. {advice}"


class _Connection:
    """Git's settings and variables for one repository's credentials, proxy and CAs, with their files."""

    def __init__(self, spec: Git, network: Network, secrets: SecretReader, scratch: Path) -> None:
        self.spec, self._secrets, self.scratch = spec, secrets, scratch
        self.name = re.sub(r"(?<=//)[^/]*@|\?.*", "", spec.url)
        """The URL without its login and query, for use in messages."""
        self.settings: dict[str, str] = {}
        self.environment: dict[str, str] = {}
        if spec.url.startswith(("http://", "https://")):
            self._use_http(network)
        elif not spec.url.startswith("git://"):
            self._use_ssh()

    def _secret(self, key: str) -> str:
        assert self.spec.secret
        return self._secrets(SecretKey(name=self.spec.secret.name, key=key))

    def _private_file(self, name: str, text: str) -> Path:
        # OpenSSH refuses a key that others can read, or that has CRLF or no final newline.
        path = self.scratch / name
        path.touch(mode=0o600)
        path.write_text("\n".join(text.strip().splitlines()) + "\n")
        return path

    def _use_http(self, network: Network) -> None:
        self.settings |= {"http.lowSpeedLimit": "1", "http.lowSpeedTime": "120"}
        if proxy := proxy_for(self.spec.url, network):
            self.settings["http.proxy"] = proxy
        if network.ca_bundle:
            public = ssl.get_default_verify_paths().cafile
            bundle = f"{Path(public).read_text() if public else ''}\n{self._secrets(network.ca_bundle)}"
            self.settings["http.sslCAInfo"] = str(self._private_file("ca.crt", bundle))
        if self.spec.secret:
            username, password = (self._secret(key).strip() for key in ("username", "password"))
            self.environment |= {"SOURCE_USERNAME": username, "SOURCE_PASSWORD": password}
            # Bound to this server, so that a redirect elsewhere is not given the password.
            server = urlsplit(self.spec.url)
            self.settings[f"credential.{server.scheme}://{server.netloc}.helper"] = _CREDENTIAL_HELPER

    def _use_ssh(self) -> None:
        if not self.spec.secret:
            raise Unavailable(
                f"{self.name} is reached by SSH. "
                "Name a Secret with ssh-privatekey and known_hosts in git.secret."
            )
        options = {
            "IdentityFile": self._private_file("identity", self._secret("ssh-privatekey")),
            "UserKnownHostsFile": self._private_file("known_hosts", self._secret("known_hosts")),
            "GlobalKnownHostsFile": os.devnull,
            "StrictHostKeyChecking": "yes",
            "IdentitiesOnly": "yes",
            "BatchMode": "yes",
            "ConnectTimeout": 30,
            "ServerAliveInterval": 30,
        }
        command = ["ssh", "-F", os.devnull, *(f"-o{name}={value}" for name, value in options.items())]
        if not _has_passwd_entry():
            # OpenSSH exits when its uid has no name. nss_wrapper lends it one.
            uid, gid = os.getuid(), os.getgid()
            passwd = self._private_file("passwd", f"sync:x:{uid}:{gid}::{self.scratch}:/bin/sh")
            group = self._private_file("group", f"sync:x:{gid}:")
            wrapper = [f"NSS_WRAPPER_PASSWD={passwd}", f"NSS_WRAPPER_GROUP={group}"]
            command = ["env", "LD_PRELOAD=libnss_wrapper.so", *wrapper, *command]
        self.environment |= {"GIT_SSH_COMMAND": shlex.join(command), "GIT_SSH_VARIANT": "ssh"}


def _has_passwd_entry() -> bool:
    try:
        pwd.getpwuid(os.getuid())
    except KeyError:
        return False
    return True
