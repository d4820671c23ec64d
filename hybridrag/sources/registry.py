"""Finds the kind of a declared source."""

from typing import Any

from hybridrag.sources.base import SourceKind
from hybridrag.sources.bucket import BucketSource
from hybridrag.sources.git import GitSource
from hybridrag.sources.mounted import ConfigMapSource, ContainerSource, VolumeSource
from hybridrag.sources.urls import UrlsSource
from hybridrag.sources.website import WebsiteSource
from hybridrag.spec import Source

SOURCE_KINDS: dict[str, type[SourceKind[Any]]] = {
    "config_map": ConfigMapSource,
    "volume": VolumeSource,
    "git": GitSource,
    "urls": UrlsSource,
    "bucket": BucketSource,
    "website": WebsiteSource,
    "container": ContainerSource,
}
"""Each kind, by the field of `Source` that holds its settings."""


def kind_of(source: Source) -> SourceKind[Any]:
    [field] = [field for field in SOURCE_KINDS if getattr(source, field) is not None]
    return SOURCE_KINDS[field](getattr(source, field))
