"""The source kinds whose files are mounted into the sync Job: `configMap`, `volume` and `container`."""

import asyncio
from functools import partial

from hybridrag.errors import InvalidInput
from hybridrag.readers.walk import Listing, Patterns, walk
from hybridrag.sources.base import FetchContext, Fetched, Mount, SourceKind, folder_inside
from hybridrag.sources.commits import dates_in_checkout
from hybridrag.spec import Volume
from hybridrag.spec.base import Reference
from hybridrag.spec.container import FOLDER, Container


class ConfigMapSource(SourceKind[Reference]):
    """Each key of a ConfigMap is a file."""

    @property
    def mount(self) -> Mount:
        return Mount("ConfigMap", self.settings.name)

    async def fetch(self, context: FetchContext) -> Fetched:
        return Fetched(await asyncio.to_thread(walk, context.mount, context.patterns))


class VolumeSource(SourceKind[Volume]):
    """The files in one folder of a claim."""

    @property
    def mount(self) -> Mount:
        return Mount("PersistentVolumeClaim", self.settings.claim_name)

    async def fetch(self, context: FetchContext) -> Fetched:
        folder = folder_inside(context.mount, self.settings.path, "volume")
        listing = await asyncio.to_thread(walk, folder, context.patterns)
        return Fetched(listing, dates=partial(dates_in_checkout, folder=folder))


class ContainerSource(SourceKind[Container]):
    """The files that a container left in its folder. The operator runs it first, in a pod of its own."""

    async def fetch(self, context: FetchContext) -> Fetched:
        listing = await asyncio.to_thread(walk, context.mount, context.patterns)
        is_empty = (
            listing == Listing() and await asyncio.to_thread(walk, context.mount, Patterns()) == Listing()
        )
        if is_empty and not context.allow_mass_delete:
            raise InvalidInput(
                f"Its container ended well, but left no file to read in {FOLDER}. "
                "Make it write there. If the source is meant to be empty, set allowMassDelete."
            )
        return Fetched(listing, dates=partial(dates_in_checkout, folder=context.mount))
