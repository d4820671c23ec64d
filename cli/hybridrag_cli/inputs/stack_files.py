"""The HybridRagStacks in a YAML file, checked as the API server would check them."""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import yaml
from pydantic import ValidationError

from hybridrag.errors import InvalidInput
from hybridrag.spec import Model, Spec
from hybridrag.spec.base import DURATION, QUANTITY, URL
from hybridrag_cli.inputs.warnings import warnings_about
from hybridrag_operator.api.resource import GROUP, KIND, MAX_NAME, NAME_PATTERN, NAME_RULE

WORDING = {
    "extra_forbidden": "unknown field",
    "missing": "required",
    URL: "should start with http:// or https://, and hold no login",
    DURATION: "should be a duration such as 90s, 10m or 24h",
    QUANTITY: "should be a quantity such as 500m or 4Gi",
}
"""By the kind of error, or by the pattern that was not matched."""


class _Resource(Model):
    api_version: Literal["hybridrag.dev/v1alpha1"]
    kind: Literal["HybridRagStack"]
    metadata: dict[str, Any]
    spec: Spec
    status: dict[str, Any] = {}


class Manifest(NamedTuple):
    """One stack in a file, and what is wrong with it."""

    name: str
    body: dict[str, Any]
    problems: list[str]

    @property
    def warnings(self) -> list[str]:
        return [] if self.problems else list(warnings_about(Spec.model_validate(self.body["spec"])))

    def in_namespace(self, chosen: str | None, default: str) -> dict[str, Any]:
        """The body, placed as kubectl places it."""
        namespace = self.body["metadata"].get("namespace", chosen or default)
        if chosen not in (None, namespace):
            raise InvalidInput(f"The file puts {self.name} in the namespace {namespace}, not in {chosen}.")
        return self.body | {"metadata": self.body["metadata"] | {"namespace": namespace}}


def read_stacks(file: Path) -> list[Manifest]:
    """Other kinds are passed over. `-` is the standard input."""
    try:
        documents = list(yaml.safe_load_all(sys.stdin.buffer if str(file) == "-" else file.read_bytes()))
    except OSError as error:
        raise InvalidInput(f"{file} cannot be read: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise InvalidInput(f"{file} is not valid YAML: {error}") from None
    if not (stacks := [_check(_as_stored(body)) for body in _stacks(documents)]):
        raise InvalidInput(f"{file} holds no {KIND}.")
    return stacks


def _stacks(documents: list[Any]) -> Iterator[dict[str, Any]]:
    for body in (document for document in documents if isinstance(document, dict)):
        if body.get("kind") == "List":
            yield from _stacks(body.get("items") or [])
        elif body.get("kind") == KIND or str(body.get("apiVersion")).startswith(f"{GROUP}/"):
            yield body


def _as_stored(value: Any) -> Any:
    """Kubernetes drops a field that is null, and has no dates."""
    if isinstance(value, dict):
        return {str(key): _as_stored(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_as_stored(item) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)


def _check(body: dict[str, Any]) -> Manifest:
    metadata = body.get("metadata")
    name = metadata.get("name", "") if isinstance(metadata, dict) else ""
    problems = []
    if not (isinstance(name, str) and len(name) <= MAX_NAME and re.fullmatch(NAME_PATTERN, name)):
        problems.append(f"metadata.name: {NAME_RULE}")
    try:
        _Resource.model_validate_json(json.dumps(body), strict=True, by_alias=True, by_name=False)
    except ValidationError as error:
        for found in error.errors():
            path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in found["loc"])
            kind = found.get("ctx", {}).get("pattern", found["type"])
            problems.append(f"{path[1:]}: {WORDING.get(kind, found['msg'].removeprefix('Value error, '))}")
    return Manifest(str(name), body, problems)
