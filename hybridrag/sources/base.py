"""What every kind of source provides."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Literal, Protocol, TypeVar

from hybridrag.errors import InvalidInput
from hybridrag.readers.contents import ON_DISK, Contents
from hybridrag.readers.walk import Listing, Patterns
from hybridrag.runtime.network import Http
from hybridrag.runtime.secrets import SecretReader
from hybridrag.spec import KeyReference, Network
from hybridrag.values import Json

Settings = TypeVar("Settings")
"""The type of the kind's field in `Source`."""

MOUNT = Path("/source")


class Memos(Protocol):
    """What a source keeps from one sync to the next. Any of it may be lost."""

    async def read(self) -> dict[str, Json]: ...

    async def update(self, memos: Mapping[str, Json | None]) -> None:
        """None removes one."""


@dataclass(frozen=True)
class Workplace:
    """What a source is given to fetch its files with."""

    patterns: Patterns
    scratch: Path
    """An empty folder that lasts for this sync."""
    mount: Path
    """Where the source's `mount` is."""
    http: Http
    network: Network
    secrets: SecretReader
    keep_query: Collection[str] = ()
    """The query parameters of an address that may be shown."""
    memos: Memos | None = None
    allow_mass_delete: bool = False


@dataclass(frozen=True)
class Mount:
    """An object in the stack's namespace that holds the files."""

    kind: Literal["ConfigMap", "PersistentVolumeClaim"]
    name: str


@dataclass(frozen=True)
class Fetched:
    """A source's files."""

    listing: Listing
    revision: str | None = None
    """None if the source has no revisions. A digest of the files then serves as one."""
    contents: Contents = ON_DISK
    shortfall: str | None = None
    """Why the listing may lack files, if it may. Those that it does not mention then keep their documents."""


class SourceKind(ABC, Generic[Settings]):
    """One declared source. The operator reads `secrets` and `mount`; only the sync Job calls the rest."""

    default_interval = "10m"

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @property
    def secrets(self) -> list[KeyReference]:
        """What its Job must be able to read."""
        return []

    @property
    def mount(self) -> Mount | None:
        return None

    @property
    def paths(self) -> Collection[str] | None:
        """Those of its files, if the spec names each. Any other has then been taken out."""
        return None

    async def revision(self, workplace: Workplace) -> str | None:
        """The current revision, if that is cheap to learn. While it stays the same, nothing is fetched."""
        return None

    @abstractmethod
    async def fetch(self, workplace: Workplace) -> Fetched:
        """Called after `revision`. It raises if the files cannot be listed, since none would mean deleted."""


def folder_inside(root: Path, path: str, kind: str) -> Path:
    """The folder that the field `<kind>.path` names."""
    folder = (root / path.lstrip("/")).resolve()
    if not folder.is_relative_to(root.resolve()):
        raise InvalidInput(f'{kind}.path "{path}" leads out of the source. Name a folder inside it.')
    if path and not folder.is_dir():
        raise InvalidInput(f'The source has no folder "{path}". Correct {kind}.path.')
    return folder
