"""The base class of the source kinds, and what a sync gives them and gets back."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Literal, Protocol, TypeVar

from hybridrag.errors import InvalidInput
from hybridrag.readers.contents import ON_DISK, Contents, Dates, no_dates
from hybridrag.readers.walk import Listing, Patterns
from hybridrag.runtime.network import Http
from hybridrag.runtime.secrets import SecretReader
from hybridrag.spec import KeyReference, Network
from hybridrag.values import Json

Settings = TypeVar("Settings")
"""The type of the kind's field in `Source`."""


class SourceCache(Protocol):
    """Named entries that a source keeps from one sync to the next. Any of them may be lost."""

    async def read(self) -> dict[str, Json]: ...

    async def update(self, entries: Mapping[str, Json | None]) -> None:
        """Stores the entries. A value of None removes that entry."""


@dataclass(frozen=True)
class FetchContext:
    """What a source is given to fetch its files with."""

    patterns: Patterns
    scratch: Path
    """An empty folder that lasts for this sync."""
    mount: Path
    """The folder at which the source's ConfigMap or claim is mounted."""
    http: Http
    network: Network
    secrets: SecretReader
    keep_query: Collection[str] = ()
    """The query parameters of an address that may be shown."""
    cache: SourceCache | None = None
    allow_mass_delete: bool = False


@dataclass(frozen=True)
class Mount:
    """The ConfigMap or claim, in the stack's namespace, that holds a source's files."""

    kind: Literal["ConfigMap", "PersistentVolumeClaim"]
    name: str


@dataclass(frozen=True)
class Fetched:
    """A source's files."""

    listing: Listing
    revision: str | None = None
    """The source's own revision, such as a commit. If it has none, the sync uses a digest of the files."""
    contents: Contents = ON_DISK
    dates: Dates = no_dates
    shortfall: str | None = None
    """Why the listing may be incomplete. If this is set, the documents of unlisted files are kept."""


class SourceKind(ABC, Generic[Settings]):
    """One declared source. The operator reads `secrets` and `mount`; only the sync Job calls the rest."""

    default_interval = "10m"

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @property
    def secrets(self) -> list[KeyReference]:
        """The Secrets that the source's Job must be able to read."""
        return []

    @property
    def mount(self) -> Mount | None:
        return None

    @property
    def paths(self) -> Collection[str] | None:
        """The paths of the source's files, if the spec names each one. Any other was removed on purpose."""
        return None

    async def revision(self, context: FetchContext) -> str | None:
        """Returns the current revision, if that is cheap to learn. If it is unchanged, nothing is fetched."""
        return None

    @abstractmethod
    async def fetch(self, context: FetchContext) -> Fetched:
        """Lists the files, after `revision` was called. If it cannot, it raises: an empty list deletes."""


def folder_inside(root: Path, path: str, kind: str) -> Path:
    """Returns the folder that the field `<kind>.path` names, which must be inside `root`."""
    folder = (root / path.lstrip("/")).resolve()
    if not folder.is_relative_to(root.resolve()):
        raise InvalidInput(f'{kind}.path "{path}" leads out of the source. Name a folder inside it.')
    if path and not folder.is_dir():
        raise InvalidInput(f'The source has no folder "{path}". Correct {kind}.path.')
    return folder
