"""The program of a local Job. It starts before it has a task, so that no sync waits for its imports."""

import asyncio
import json
import os
import sys
from pathlib import Path

from hybridrag.api.client import Client
from hybridrag.jobs.run import run
from hybridrag.jobs.task import TASK_VARIABLE, parse_task


async def main() -> str | None:
    attempt, folder, variables = json.loads(sys.stdin.readline())
    os.environ.update(variables)
    async with Client.from_env() as client:
        return (await run(client, parse_task(os.environ[TASK_VARIABLE]), attempt, Path(folder))).error


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
