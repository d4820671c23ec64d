"""All that a source's last sync left out. Its receipt has room only for the first few."""

from hybridrag.api.client import Client
from hybridrag.sync.receipts import Receipt, SkippedItem, receipts, state_alias


def _key(receipt: Receipt) -> str:
    return f"skipped/{receipt.index}/{receipt.source}"


def _overflows(receipt: Receipt) -> bool:
    return receipt.skipped_count > len(receipt.skipped)


async def keep_skipped(client: Client, receipt: Receipt, items: list[SkippedItem]) -> None:
    if _overflows(receipt):
        owner = {"kind": "skipped", "index": receipt.index, "source": receipt.source}
        body = owner | {"items": [item.dump() for item in items]}
        await client.opensearch.index(
            index=state_alias(client), id=_key(receipt), body=body, require_alias=True
        )


async def skipped_by_source(client: Client) -> dict[str, list[SkippedItem]]:
    found = (await receipts(client)).values()
    keys = [_key(receipt) for receipt in found if _overflows(receipt)]
    whole = {
        key: [SkippedItem(**item) for item in record["items"]]
        async for key, record in client.open(state_alias(client)).records(keys, ["items"])
    }
    return {receipt.source: whole.get(_key(receipt), receipt.skipped) for receipt in found}
