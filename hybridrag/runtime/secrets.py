"""The values of the Secrets and ConfigMaps that a spec refers to."""

import os
from collections.abc import Callable
from pathlib import Path

from hybridrag.errors import Unavailable
from hybridrag.spec import KeyReference

SECRETS_VARIABLE = "HYBRIDRAG_VAULT"
SECRETS_FOLDER = "/etc/hybridrag"
SecretReader = Callable[[KeyReference], str]
"""Gives the current value of a key in a Secret or ConfigMap, or raises `MissingKey`."""


class MissingKey(Unavailable):
    """A Secret or ConfigMap that the spec names is missing, or lacks the key."""

    def __init__(self, reference: KeyReference) -> None:
        super().__init__(
            f'{reference.kind} "{reference.name}" is missing or has no key "{reference.key}". '
            "Create it in the stack's namespace."
        )


def mounted(reference: KeyReference) -> str:
    """Reads a key as a pod has it. It reads at each use, so values can rotate."""
    return in_folder(Path(os.environ.get(SECRETS_VARIABLE, SECRETS_FOLDER)), reference)


def in_folder(folder: Path, reference: KeyReference) -> str:
    try:
        return (folder / reference.kind.lower() / reference.name / reference.key).read_text()
    except FileNotFoundError:
        raise MissingKey(reference) from None
