"""`hybridrag down`."""

import os
import shutil
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from hybridrag.errors import InvalidInput, Unavailable
from hybridrag_cli.local.find import find

STOP_SECONDS = 30


def down(
    target: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FOLDER|MANIFEST]", help="As given to `up`; the stack that is up by default."
        ),
    ] = None,
    delete_data: Annotated[
        bool, typer.Option("--delete-data", help="Also delete its index and tokens. Your files stay.")
    ] = False,
) -> None:
    """Stop a stack that `hybridrag up` runs, or delete its data."""
    from hybridrag_operator.workloads.local.home import Home

    home = Home.of(target) if target else None
    if not (home.path.exists() if home else any(one.is_running() for one in Home.all())):
        kept = "".join(f"\n  {run.target}" for one in Home.all() if (run := one.run()))
        problem = f"{target} has no local stack." if target else "No local stack is up."
        raise InvalidInput(f"{problem} These have data:{kept}" if kept else problem)
    if delete_data and not target:
        raise InvalidInput("To delete a stack's data, name its folder or its manifest.")
    home = home or find(None).home
    name = run.target if (run := home.run()) else target
    if pid := home.holder():
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
        deadline = time.monotonic() + STOP_SECONDS
        while home.is_running():
            if time.monotonic() > deadline:
                raise Unavailable(f"The stack of {name} does not stop. End process {pid} yourself.")
            time.sleep(0.1)
    if delete_data:
        with home.claimed():
            shutil.rmtree(home.path)
    print(f"The stack of {name} is down, and its data is {'deleted' if delete_data else f'in {home.path}'}.")
