"""What every part of the spec is made of: the base model, its rules and the scalar types."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, WithJsonSchema, model_validator
from pydantic.alias_generators import to_camel

# Documents written through the tools or by a plain OpenSearch client belong to this source.
API = "api"

QUANTITY = r"^[0-9]+(\.[0-9]+)?(m|k|[MGTP]i?|Ki)?$"
URL = r"^https?://([-._a-zA-Z0-9]+|\[[:.0-9a-fA-F]+\])(:[0-9]{1,5})?([/?][^\s]*)?$"
DURATION = r"^([1-9][0-9]{0,5}[hms])([0-9]{1,2}[ms]){0,2}$"

# A leading letter keeps an index's name apart from the numbers that follow an alias.
Name = Annotated[str, StringConstraints(pattern=r"^[a-z]([-_a-z0-9]*[a-z0-9])?$", max_length=63)]
ObjectName = Annotated[str, StringConstraints(pattern=r"^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$", max_length=253)]
Key = Annotated[str, StringConstraints(pattern=r"^[-_a-zA-Z0-9][-._a-zA-Z0-9]*$", max_length=253)]
Text = Annotated[str, StringConstraints(min_length=1, max_length=1024)]
Url = Annotated[str, StringConstraints(pattern=URL, max_length=2048)]
Folder = Annotated[str, StringConstraints(max_length=1024)]
Duration = Annotated[str, StringConstraints(pattern=DURATION)]
Size = Annotated[str, StringConstraints(pattern=QUANTITY, max_length=20)]
Quantity = Annotated[int | Size, WithJsonSchema({"x-kubernetes-int-or-string": True, "pattern": QUANTITY})]


_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}


def seconds(duration: Duration) -> int:
    return sum(int(n) * _UNITS[unit] for n, unit in re.findall(r"(\d+)(.)", duration))


@dataclass(frozen=True)
class Rule:
    """A constraint between fields: `cel` for the API server, `holds` for manifests read without one.

    A rule about an edit (one that reads `oldSelf`) has no `holds`.
    """

    message: str
    cel: str
    holds: Callable[[Any], object] = lambda _: True


def _publish_rules(schema: dict[str, Any], model: type["Model"]) -> None:
    if model.rules:
        schema["x-kubernetes-validations"] = [{"rule": r.cel, "message": r.message} for r in model.rules]


class Model(BaseModel):
    """A frozen type with camelCase names in JSON, which refuses unknown fields."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        extra="forbid",
        frozen=True,
        json_schema_extra=_publish_rules,
        serialize_by_alias=True,
        use_attribute_docstrings=True,
        validate_by_name=True,
    )
    rules: ClassVar[tuple[Rule, ...]] = ()

    @model_validator(mode="after")
    def _obey_rules(self) -> Self:
        for rule in self.rules:
            if not rule.holds(self):
                raise ValueError(rule.message)
        return self

    def dump(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)


def keyed_by_name(**limits: Any) -> Any:
    """A list whose names the API server keeps unique, and which server-side apply merges by name."""
    extra: dict[str, Any] = {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"]}
    return Field(json_schema_extra=extra, **limits)


class Reference(Model):
    """Names a Kubernetes object."""

    name: ObjectName
    """Name of the object, in the stack's namespace."""


class KeyReference(Reference):
    """Names one key of a Secret or ConfigMap."""

    kind: ClassVar[str]
    key: Key


class SecretKey(KeyReference):
    """The key of a Secret that holds a token."""

    kind = "Secret"
    key: Key = "token"
    """Key within the Secret."""


class ApiKey(SecretKey):
    """The key of a Secret that holds a model server's API key."""

    key: Key = "apiKey"
    """Key within the Secret."""


class CaSecret(SecretKey):
    """The key of a Secret that holds certificates to trust."""

    key: Key = "ca.crt"
    """Key that holds PEM certificates."""


class CaBundle(KeyReference):
    """The key of a ConfigMap that holds certificates to trust."""

    kind = "ConfigMap"
    key: Key = "ca.crt"
    """Key that holds PEM certificates."""
