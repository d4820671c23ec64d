"""A repository as a source."""

import posixpath

from hybridrag.readers.walk import walk
from hybridrag.sources.base import Fetched, SourceKind, Workplace, folder_inside
from hybridrag.sources.git.repository import Repository
from hybridrag.spec import Git, KeyReference, SecretKey


class GitSource(SourceKind[Git]):
    """One folder of the commit that a ref names."""

    @property
    def secrets(self) -> list[KeyReference]:
        return [SecretKey(name=self.settings.secret.name)] if self.settings.secret else []

    async def revision(self, workplace: Workplace) -> str:
        self._repository = Repository(self.settings, workplace.network, workplace.secrets, workplace.scratch)
        commit, self._ref = await self._repository.commit()
        return commit

    async def fetch(self, workplace: Workplace) -> Fetched:
        repository, patterns = self._repository, workplace.patterns
        path = posixpath.normpath(f"/{self.settings.path}").strip("/")
        commit = await repository.check_out(self._ref, path)
        listing = walk(folder_inside(repository.tree, path, "git"), patterns)
        listing.skipped += [item for item in await repository.submodules(path) if patterns.admits(item.path)]
        return Fetched(listing, commit)
