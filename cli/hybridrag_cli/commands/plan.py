"""`hybridrag plan`."""

import asyncio
import contextlib
import dataclasses
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hybridrag.errors import Unavailable
from hybridrag_cli.inputs import options

if TYPE_CHECKING:
    from hybridrag_cli.inputs.stack_files import Manifest
    from hybridrag_operator.offline.edits import Plan


HAS_CONSEQUENCES = 3
"""An exit code. 2 is taken by usage errors."""


def plan(
    file: Annotated[Path, typer.Option("--file", "-f", help="YAML; - for the standard input.")],
    namespace: options.Namespace = None,
    context: options.Context = None,
    as_json: options.Json = False,
) -> None:
    """Show what applying a manifest would do, and write nothing.

    Exits with 1 if something blocks it, with 3 if it has consequences, and otherwise with 0.
    """
    from hybridrag_cli.inputs.stack_files import read_stacks

    plans = [asyncio.run(_plan(stack, namespace, context)) for stack in read_stacks(file)]
    if as_json:
        typer.echo(json.dumps([dataclasses.asdict(one) for one in plans]))
    else:
        typer.echo("\n".join(line for one in plans for line in _lines(one)))
    if any(one.blocks for one in plans):
        raise typer.Exit(1)
    raise typer.Exit(HAS_CONSEQUENCES if any(one.consequences for one in plans) else 0)


async def _plan(stack: "Manifest", namespace: str | None, context: str | None) -> "Plan":
    from hybridrag_cli.cluster.forward import StackInCluster
    from hybridrag_cli.cluster.kubeconfig import requests_to
    from hybridrag_operator.api.resource import KIND
    from hybridrag_operator.offline import plan
    from hybridrag_operator.offline.edits import Plan
    from hybridrag_operator.workloads.kubernetes.client import Kube

    if stack.problems:
        return Plan(stack.name, is_new=False, blocks=stack.problems)
    async with requests_to(context) as (send, default_namespace):
        proposed = stack.in_namespace(namespace, default_namespace)
        namespace = proposed["metadata"]["namespace"]
        live = await Kube(send, str(namespace)).get(KIND, stack.name)
        with contextlib.ExitStack() as exits:
            tunnel: str | Unavailable | None = None
            if live and "external" not in live["spec"]["opensearch"]:
                try:
                    pods = StackInCluster(stack.name, namespace, context, "opensearch")
                    tunnel = exits.enter_context(pods.forwarded())
                except Unavailable as error:
                    tunnel = error
            return await plan.plan(send, proposed, live, tunnel)


def _lines(plan: "Plan") -> Iterator[str]:
    if plan.blocks:
        verdict = "is blocked"
    elif plan.is_new:
        verdict = "is new"
    else:
        verdict = f"changes {', '.join(plan.changes)}" if plan.changes else "is unchanged"
    yield typer.style(f"{plan.stack} {verdict}", bold=True)
    if plan.changes and plan.is_complete and not plan.blocks and not plan.consequences:
        yield "  Nothing restarts, and no document is re-embedded or deleted."
    for label, colour, messages in (
        ("Blocked", "red", plan.blocks),
        ("Consequence", "yellow", plan.consequences),
        ("Waiting", "cyan", plan.waits),
        ("Not checked", "bright_black", plan.unchecked),
    ):
        yield from (f"  {typer.style(f'{label:<12}', fg=colour)} {message}" for message in messages)
