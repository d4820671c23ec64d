"""The kinds of source."""

from typing import Any

from hybridrag.sources.base import SourceKind
from hybridrag.sources.bucket import BucketSource
from hybridrag.sources.config_map import ConfigMapSource
from hybridrag.sources.container import ContainerSource
from hybridrag.sources.git.source import GitSource
from hybridrag.sources.urls import UrlsSource
from hybridrag.sources.volume import VolumeSource
from hybridrag.sources.website.source import WebsiteSource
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
"""By the field of `Source` that chooses the kind and holds its settings."""


def kind_of(source: Source) -> SourceKind[Any]:
    [field] = [field for field in SOURCE_KINDS if getattr(source, field) is not None]
    return SOURCE_KINDS[field](getattr(source, field))
