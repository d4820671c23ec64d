"""A place in an object store, for a source or for backups."""

from typing import Annotated

from pydantic import StringConstraints

from hybridrag.spec.base import Model, Reference, Url


class Bucket(Model):
    """A bucket, or a folder in one."""

    url: Annotated[
        str, StringConstraints(pattern=r"^(s3|gs|az)://[a-z0-9][-._a-z0-9]*(/[^/?#]+)*/?$", max_length=1024)
    ]
    """`s3://bucket/folder`, `gs://bucket/folder` or `az://container/folder`."""
    endpoint: Url | None = None
    """Address of the server: one that speaks S3 in place of AWS, or an Azure storage account."""
    region: Annotated[str, StringConstraints(pattern=r"^[-a-z0-9]+$", max_length=63)] | None = None
    """Region of an S3 bucket; that of the pod's identity, or else `us-east-1`, when absent."""
    secret: Reference | None = None
    """Secret with the keys that docs/sources.md lists; the identity of the `sync` pods when absent."""
