"""`hybridrag manifests`: print what installs the operator."""

import re
from typing import Annotated

import typer

from hybridrag.errors import HybridRagError

NAMESPACE_NAME = r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
IMAGE_REFERENCE = r"([-.:\w\[\]]+/)?[a-z0-9][-._/a-z0-9]*(:\w[-.\w]{0,127})?(@sha256:[0-9a-f]{64})?"


def manifests(
    image: Annotated[str, typer.Option(help="Image built from this version's Dockerfile.")],
    namespace: Annotated[
        str, typer.Option("--namespace", "-n", help="Where the operator runs.")
    ] = "hybridrag-system",
    watch: Annotated[
        list[str] | None,
        typer.Option(metavar="NAMESPACE", help="Run only this namespace's stacks. Repeat it for more."),
    ] = None,
    operator_only: Annotated[
        bool,
        typer.Option(
            "--operator-only",
            help="Leave out the CRD and the namespace. Use it to uninstall: deleting those deletes stacks.",
        ),
    ] = False,
) -> None:
    """Print the CRD and the operator, for `kubectl apply -f -`."""
    from hybridrag_operator import install

    if not re.fullmatch(IMAGE_REFERENCE, image, re.ASCII):
        raise HybridRagError(f'"{image}" is not an image. Write it as registry.example.com/hybridrag:0.1.0.')
    for name in (namespace, *(watch or ())):
        if not re.fullmatch(NAMESPACE_NAME, name):
            raise HybridRagError(
                f'"{name}" is not a namespace. Give one name of up to 63 lower-case letters, digits and '
                "hyphens; repeat --watch for several."
            )
    lasting = [] if operator_only else [install.definition(), install.restricted_namespace(namespace)]
    typer.echo(install.as_yaml([*lasting, *install.operator(image, namespace, watch or ())]), nl=False)
