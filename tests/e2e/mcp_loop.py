"""Runs in a pod: four MCP clients search through the Service, on kept connections, and print each outcome."""

import asyncio
import os

from fastmcp import Client


async def search(mode):
    async with Client(os.environ["URL"], auth=os.environ["TOKEN"], mode=mode) as client:
        while True:
            try:
                await client.call_tool("hybrid_search", {"query": "ranking", "k": 1})
                print("ok")
            except Exception as error:
                print(f"failed: {error!r}")
            await asyncio.sleep(0.3)


async def main():
    await asyncio.gather(*map(search, ["auto", "legacy"] * 2))


asyncio.run(main())
