"""`hybridrag purge`."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hybridrag.errors import InvalidInput, Unavailable
from hybridrag_cli.inputs import options
from hybridrag_cli.output import table_of

if TYPE_CHECKING:
    from hybridrag.runtime.config import Config


async def purge(
    name: options.StackName,
    file: Annotated[
        Path | None, typer.Option("--file", "-f", help="Its last manifest, for an external cluster's login.")
    ] = None,
    url: Annotated[str | None, typer.Option(help="The external cluster's address from here.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Delete without asking.")] = False,
    namespace: options.Namespace = None,
    context: options.Context = None,
) -> None:
    """Delete what a deleted stack left behind: claims, Secrets, and objects in an external cluster."""
    from opensearchpy import TransportError

    from hybridrag.api.client import Client
    from hybridrag.opensearch.replies import explain
    from hybridrag_cli.cluster.kubeconfig import requests_to
    from hybridrag_operator.offline.purge import backups_left, left_behind, refuse_if_alive
    from hybridrag_operator.workloads.kubernetes import Installation, Kubernetes
    from hybridrag_operator.workloads.kubernetes.client import Kube
    from hybridrag_operator.workloads.secrets import LoadedSecrets, references

    async with requests_to(context) as (send, default_namespace):
        config = _config(name, file, url, namespace, default_namespace)
        kube = Kube(send, config.namespace)
        await refuse_if_alive(kube, config)
        secrets = LoadedSecrets(Kubernetes(kube, Installation(), config.name))
        await secrets.load(references(config.spec))
        try:
            async with Client(config, secrets) as client:
                found = await left_behind(kube, client)
                if (left := await backups_left(kube, config)) and left.backups:
                    typer.echo(
                        f"These backups stay in {left.location}, and a stack of this name restores them:"
                    )
                    typer.echo(textwrap.indent(table_of(left.backups), "  "))
                typer.echo(f"{config.owner} left {'these' if found else 'nothing'} behind.")
                for leftover in found:
                    typer.echo(f"  {leftover.kind:<12} {leftover.name}")
                if not config.spec.opensearch.external:
                    typer.echo("If it used an external cluster, name that with --file or --url.")
                if found and (yes or typer.confirm("Delete them for good?", abort=True)):
                    # It may have been applied again while the question was open.
                    await refuse_if_alive(kube, config)
                    for leftover in found:
                        await leftover.delete()
                    typer.echo("They are deleted.")
        except TransportError as error:
            raise Unavailable(f"{explain(error)} at {config.opensearch_url}.") from None


def _config(name: str, file: Path | None, url: str | None, namespace: str | None, default: str) -> "Config":
    from pydantic import ValidationError

    from hybridrag.runtime.config import Config
    from hybridrag_cli.inputs.stack_files import read_stacks

    spec: dict[str, Any] = {}
    if file:
        if not (stack := next((stack for stack in read_stacks(file) if stack.name == name), None)):
            raise InvalidInput(f'{file} holds no stack "{name}".')
        if stack.problems:
            raise InvalidInput(f"{name} in {file} is invalid: {'; '.join(stack.problems)}.")
        spec, namespace = stack.body["spec"], stack.in_namespace(namespace, default)["metadata"]["namespace"]
    if url:
        spec.setdefault("opensearch", {}).setdefault("external", {})["url"] = url
    try:
        return Config(name=name, namespace=namespace or default, spec=spec)
    except ValidationError:
        raise InvalidInput("--url takes the http or https address of an external cluster.") from None
