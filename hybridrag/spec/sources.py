"""Where documents come from."""

import re
from typing import Annotated

from pydantic import Field, StringConstraints

from hybridrag.spec.base import (
    API,
    Duration,
    Folder,
    Key,
    Model,
    Name,
    ObjectName,
    Reference,
    Rule,
    SecretKey,
    Text,
    Url,
)
from hybridrag.spec.bucket import Bucket
from hybridrag.spec.container import Container

Patterns = Annotated[list[Text], Field(max_length=100)]
KINDS = ("configMap", "volume", "git", "urls", "bucket", "website", "container")
PLACEHOLDERS = ("path", "stem", "route", "id", "revision")
LINK_RULE = f"a link's placeholders are {', '.join(f'{{{name}}}' for name in PLACEHOLDERS)}"
LINK = f"^([^{{}}]|[{{]({'|'.join(PLACEHOLDERS)})[}}])*$"


class Volume(Model):
    """A folder on a claim."""

    claim_name: ObjectName
    """PersistentVolumeClaim to mount, read-only."""
    path: Folder = ""
    """Folder within the volume."""


class Git(Model):
    """A folder in a repository."""

    url: Annotated[
        str,
        StringConstraints(
            pattern=r"^((https?|git)://[^\s/@]+|ssh://[^-\s/][^\s/]*|\w[-.\w]*@\w[-.\w]*:[^-\s/]?[^\s/]*)(/\S*)?$",
            max_length=2048,
        ),
    ]
    """HTTPS, SSH or Git address of the repository, with no password in it."""
    ref: Annotated[str, StringConstraints(pattern=r"^\w[-+./@\w]*$", max_length=255)] = "HEAD"
    """Branch, tag or full commit id."""
    path: Folder = ""
    """Folder within the repository. Only it is checked out."""
    secret: Reference | None = None
    """Secret with `username` and `password` (HTTPS), or `ssh-privatekey` and `known_hosts` (SSH)."""


class Download(Model):
    """One file to download."""

    url: Url
    """Address of one file."""
    token_secret: SecretKey | None = None
    """Bearer token for it."""


class Website(Model):
    """The pages under one address."""

    url: Annotated[str, StringConstraints(pattern=r"^https?://[^\s/?#@]+(/[^\s?#]*)?$", max_length=2048)]
    """Address of the site, or of the part of it to read, with no query."""
    max_pages: Annotated[int, Field(ge=1, le=50_000)] = 1000
    """The crawl stops after this many pages, and then keeps those that it has not reached."""
    token_secret: SecretKey | None = None
    """Bearer token for the site. It is sent to no other host."""


class Fields(Model):
    """Which fields of a record make a document."""

    id: Text | None = None
    """Field that holds a record's id; `id` or `_id` when absent."""
    title: Text | None = None
    """Field that holds its title; `title` when absent."""
    body: Text | None = None
    """Field that holds its text; `body`, `text` or `content` when absent."""
    url: Text | None = None
    """Field that holds its link; `url` when absent."""
    updated: Text | None = None
    """Field that holds the date of its last change; `updated`, `modified`, `date` or the like when absent."""
    metadata: Annotated[list[Text], Field(max_length=100)] = []
    """Fields to keep as metadata, besides the record's own `metadata` object."""


class Source(Model):
    """One place that documents come from."""

    name: Name
    """Shown on every hit. Removing or renaming a source removes its documents."""
    index: Name | None = None
    """Index to fill; the first when absent."""
    config_map: Reference | None = None
    """Each key of this ConfigMap is a file."""
    volume: Volume | None = None
    """Files on a claim."""
    git: Git | None = None
    """Files in a repository."""
    urls: Annotated[list[Download], Field(min_length=1, max_length=1000)] | None = None
    """Files to download."""
    bucket: Bucket | None = None
    """Objects in S3, Google Cloud Storage or Azure Blob Storage."""
    website: Website | None = None
    """Pages of a website."""
    container: Container | None = None
    """Files that a container of your own puts in a folder."""
    include: Patterns = []
    """Read only paths that match, in `.gitignore` syntax."""
    exclude: Patterns = []
    """Leave out paths that match."""
    interval: Duration | None = None
    """Time between syncs; 10m when absent, or 1h for a website. A ConfigMap is synced when it changes."""
    metadata: dict[str, str] = {}
    """Added to every document, for filters."""
    show_metadata: Annotated[list[Text], Field(max_length=10)] | None = None
    """Keys of metadata that each hit carries, such as `owner`."""
    outdated: Patterns | None = None
    """More paths whose documents are outdated. One that starts with `!` never is, and with `[]` none is."""
    link: Text | None = None
    """Template of each hit's link, with `{path}`, `{stem}`, `{route}`, `{id}` and `{revision}`."""
    keep_query: Annotated[list[Key], Field(max_length=20)] | None = None
    """Query parameters of `urls` that stay in their links. The others may be credentials, and are hidden."""
    encoding: Annotated[str, StringConstraints(pattern=r"^[-.:\w]+$", max_length=40)] | None = None
    """Encoding of the text files that state none, such as `windows-1252`; UTF-8 when absent."""
    fields: Fields | None = None
    """Names of the fields in JSON, JSON Lines and CSV records."""
    allow_mass_delete: bool = False
    """Let a sync delete when all files are missing, or most of a source that has 20 documents or more."""

    rules = (
        Rule(
            f"a source takes exactly one of {', '.join(KINDS[:-1])} and {KINDS[-1]}",
            f"[{', '.join(f'has(self.{kind})' for kind in KINDS)}].exists_one(kind, kind)",
            lambda self: sum(kind in self.dump() for kind in KINDS) == 1,
        ),
        Rule(
            f'the source name "{API}" is kept for documents written through the tools',
            f"self.name != '{API}'",
            lambda self: self.name != API,
        ),
        Rule(
            LINK_RULE,
            f"!has(self.link) || self.link.matches('{LINK}')",
            lambda self: re.match(LINK, self.link or ""),
        ),
        Rule(
            "keepQuery needs urls",
            "!has(self.keepQuery) || has(self.urls)",
            lambda self: self.keep_query is None or self.urls,
        ),
    )
