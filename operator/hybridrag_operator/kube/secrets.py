"""The operator's view of a stack's Secrets and ConfigMaps. It reaches only the stack's own namespace."""

import base64
from collections.abc import Iterable

from hybridrag.runtime.secrets import MissingKey
from hybridrag.spec import KeyReference, SecretKey, Spec
from hybridrag_operator.kube.client import Kube


def references(spec: Spec) -> list[KeyReference]:
    """What a client of the stack reads."""
    found: list[KeyReference | None] = [
        spec.llm.api_key_secret if spec.llm else None,
        spec.embedding.api_key_secret,
        spec.network.ca_bundle,
    ]
    if external := spec.opensearch.external:
        login = external.login_secret
        found += [external.ca_secret, SecretKey(name=login.name) if login else None]
    return [reference for reference in found if reference]


class KubeSecrets:
    """A SecretReader that gives what `load` last fetched from the API server."""

    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._data: dict[tuple[str, str], dict[str, str]] = {}

    async def load(self, wanted: Iterable[KeyReference]) -> None:
        for kind, name in {(reference.kind, reference.name) for reference in wanted}:
            found = await self._kube.get(kind, name, watched=False)
            self._data[kind, name] = (found or {}).get("data", {})

    def __call__(self, reference: KeyReference) -> str:
        value = self._data.get((reference.kind, reference.name), {}).get(reference.key)
        if value is None:
            raise MissingKey(reference)
        return base64.b64decode(value).decode(errors="replace") if reference.kind == "Secret" else value
