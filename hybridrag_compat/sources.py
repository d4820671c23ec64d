"""Git and downloads as they were released, before each became a kind of source."""

from pathlib import Path

from hybridrag.api.client import Client
from hybridrag.documents.walk import Listing, Patterns
from hybridrag.runtime.secrets import SecretReader
from hybridrag.sources.base import MOUNT, Workplace
from hybridrag.sources.git import access, repository
from hybridrag.sources.urls import UrlsSource
from hybridrag.spec import Download, Git, Network
from hybridrag_compat.adapting import with_vault


class Repository(repository.Repository):
    __init__ = with_vault(repository.Repository.__init__)


class Access(access.Access):
    def __init__(self, spec: Git, network: Network, vault: SecretReader, scratch: Path) -> None:
        super().__init__(spec, network, vault, scratch)
        self.vault, self.secrets = vault, self.passwords


async def download_all(
    client: Client, downloads: list[Download], patterns: Patterns, scratch: Path
) -> Listing:
    workplace = Workplace(patterns, scratch, MOUNT, client.http, client.spec.network, client.secrets)
    return (await UrlsSource(downloads).fetch(workplace)).listing
