"""The source kind `configMap`."""

import asyncio

from hybridrag.readers.walk import walk
from hybridrag.sources.base import Fetched, Mount, SourceKind, Workplace
from hybridrag.spec.base import Reference


class ConfigMapSource(SourceKind[Reference]):
    """Each key of a ConfigMap is a file."""

    @property
    def mount(self) -> Mount:
        return Mount("ConfigMap", self.settings.name)

    async def fetch(self, workplace: Workplace) -> Fetched:
        return Fetched(await asyncio.to_thread(walk, workplace.mount, workplace.patterns))
