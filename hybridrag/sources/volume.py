"""The source kind `volume`."""

import asyncio

from hybridrag.readers.walk import walk
from hybridrag.sources.base import Fetched, Mount, SourceKind, Workplace, folder_inside
from hybridrag.spec import Volume


class VolumeSource(SourceKind[Volume]):
    """The files in one folder of a claim."""

    @property
    def mount(self) -> Mount:
        return Mount("PersistentVolumeClaim", self.settings.claim_name)

    async def fetch(self, workplace: Workplace) -> Fetched:
        folder = folder_inside(workplace.mount, self.settings.path, "volume")
        return Fetched(await asyncio.to_thread(walk, folder, workplace.patterns))
