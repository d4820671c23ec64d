"""The operator's view of a stack's Secrets and ConfigMaps. It reaches only the stack's own namespace."""

from collections.abc import Iterable, Mapping

from hybridrag.errors import Unavailable
from hybridrag.runtime.config import Config
from hybridrag.runtime.secrets import MissingKey
from hybridrag.spec import KeyReference, SecretKey, Spec
from hybridrag_operator.workloads.platform import Platform, PlatformError

OPERATOR = "operator"
"""The operator's login, in a managed OpenSearch with security on."""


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


def operator_keys(config: Config) -> list[KeyReference]:
    """What the operator's own client reads."""
    own = [SecretKey(name=config.login_secret(OPERATOR)), config.opensearch_ca]
    return references(config.spec) + (own if config.spec.opensearch.is_secure else [])


class UnreadableKey(Unavailable):
    """The API server refused to give a Secret or ConfigMap, which may well exist."""


class LoadedSecrets:
    """A SecretReader that gives what `load` last fetched. A refused Secret fails only its readers."""

    def __init__(self, platform: Platform) -> None:
        self._platform = platform
        self._data: dict[tuple[str, str], Mapping[str, str]] = {}
        self._refusals: dict[tuple[str, str], PlatformError] = {}

    async def load(self, wanted: Iterable[KeyReference]) -> None:
        for kind, name in {(reference.kind, reference.name) for reference in wanted}:
            try:
                found = await self._platform.read(kind, name)
            except PlatformError as error:
                if error.status is None:
                    raise
                self._refusals[kind, name] = error
            else:
                self._data[kind, name] = found.values
                self._refusals.pop((kind, name), None)

    def __call__(self, reference: KeyReference) -> str:
        if refusal := self._refusals.get((reference.kind, reference.name)):
            cure = "Grant the right to get it" if refusal.status == 403 else "Check the API server"
            raise UnreadableKey(f'{reference.kind} "{reference.name}" cannot be read ({refusal}). {cure}.')
        value = self._data.get((reference.kind, reference.name), {}).get(reference.key)
        if value is None:
            raise MissingKey(reference)
        return value
