"""The source kind `website`."""

from hybridrag.sources.base import FetchContext, Fetched, SourceKind
from hybridrag.spec import KeyReference, Website


class WebsiteSource(SourceKind[Website]):
    """The pages under one address."""

    default_interval = "1h"

    @property
    def secrets(self) -> list[KeyReference]:
        return [self.settings.token_secret] if self.settings.token_secret else []

    async def fetch(self, context: FetchContext) -> Fetched:
        # The operator loads this file too, and has no use for parsers.
        from hybridrag.sources.website.crawl import Crawl

        return await Crawl(self.settings, context).run()
