"""The source kind `container`. The operator runs the container first, in a pod of its own."""

import asyncio

from hybridrag.errors import InvalidInput
from hybridrag.readers.walk import Listing, Patterns, walk
from hybridrag.sources.base import Fetched, SourceKind, Workplace
from hybridrag.spec.container import FOLDER, Container


class ContainerSource(SourceKind[Container]):
    """The files that the container has left in its folder, which the operator mounts."""

    async def fetch(self, workplace: Workplace) -> Fetched:
        listing = await asyncio.to_thread(walk, workplace.mount, workplace.patterns)
        is_empty = (
            listing == Listing() and await asyncio.to_thread(walk, workplace.mount, Patterns()) == Listing()
        )
        if is_empty and not workplace.allow_mass_delete:
            raise InvalidInput(
                f"Its container ended well, but left no file to read in {FOLDER}. "
                "Make it write there. If the source is meant to be empty, set allowMassDelete."
            )
        return Fetched(listing)
