"""Stores events in the background, so that recording never delays or fails a call."""

import asyncio
import logging

from opensearchpy import AsyncOpenSearch

from hybridrag.insights.events import Event, insights_alias
from hybridrag.runtime.config import Config
from hybridrag.values import Json

log = logging.getLogger("hybridrag.insights")

BATCH_SECONDS = 2
TIMEOUT = 5
CREATE: Json = {"create": {}}


class Recorder:
    """Sends events in batches. A batch that fails is dropped, so that an outage cannot fill the memory."""

    def __init__(self, config: Config, opensearch: AsyncOpenSearch) -> None:
        self._config, self._opensearch = config, opensearch
        self._batch: list[Json] = []
        self._senders: set[asyncio.Task[None]] = set()

    def add(self, event: Event) -> None:
        if not self._config.spec.insights:
            return
        if not self._batch:
            self._senders.add(sender := asyncio.create_task(self._send_soon()))
            sender.add_done_callback(self._senders.discard)
        self._batch.append(event.record())

    async def finish(self) -> None:
        """Waits until every event has been stored or dropped."""
        await asyncio.gather(*self._senders)

    async def _send_soon(self) -> None:
        await asyncio.sleep(BATCH_SECONDS)
        batch, self._batch = self._batch, []
        try:
            async with asyncio.timeout(TIMEOUT):
                lines: list[Json] = [line for record in batch for line in (CREATE, record)]
                alias = insights_alias(self._config)
                reply = await self._opensearch.bulk(index=alias, body=lines, require_alias=True)
            causes = [item["create"]["error"]["type"] for item in reply["items"] if "error" in item["create"]]
        except Exception as error:
            causes = [type(error).__name__] * len(batch)
        if causes:
            # An error's own text may quote what someone typed.
            log.warning(
                "%d searches and questions are missing from the insights: %s.", len(causes), causes[0]
            )
