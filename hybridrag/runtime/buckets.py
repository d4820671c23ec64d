"""Opens buckets, and explains their errors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any
from urllib.parse import quote, urlsplit

from obstore.exceptions import BaseError, InvalidPathError
from obstore.store import ObjectStore, from_url

from hybridrag.errors import Unavailable
from hybridrag.runtime.network import direct_domains
from hybridrag.runtime.secrets import MissingKey, SecretReader
from hybridrag.spec import Bucket, Network, SecretKey

LOGINS = {
    "s3": ["AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY"],
    "gs": ["GOOGLE_SERVICE_ACCOUNT_KEY"],
    "az": [
        "AZURE_STORAGE_ACCOUNT_KEY",
        "AZURE_STORAGE_SAS_KEY",
        "AZURE_CLIENT_ID AZURE_CLIENT_SECRET AZURE_TENANT_ID",
    ],
}
"""By scheme, each set of keys that is enough to log in."""
FURTHER_KEYS = {"s3": ["AWS_SESSION_TOKEN", "AWS_REGION"], "gs": [], "az": ["AZURE_STORAGE_ACCOUNT_NAME"]}
IDENTITY_SERVERS = ["169.254.0.0/16", "metadata.google.internal"]
"""A pod gets its cloud identity from these servers, so they must not be reached through a proxy."""


def open_bucket(
    bucket: Bucket, network: Network, secrets: SecretReader, *, as_stored: bool = False
) -> ObjectStore:
    """Opens a bucket. Paths in it are relative to the folder that its URL names.

    `as_stored` is for downloads. Otherwise Google unpacks a gzip-encoded object and gives no length, which
    the client refuses. It is not for listings, as the client unpacks no reply.
    """
    scheme, _, place = bucket.url.partition("://")
    config: Any = _login(bucket.secret.name, scheme, secrets) if bucket.secret else {}
    if bucket.region and scheme == "s3":
        config["AWS_REGION"] = bucket.region
    if scheme == "s3":
        # Not every store has the bulk delete, and objects are deleted one at a time anyway.
        config["disable_bulk_delete"] = True
    if bucket.endpoint:
        config["base_url" if scheme == "gs" else "endpoint"] = bucket.endpoint.rstrip("/")
        if scheme == "az":
            config.setdefault(
                "AZURE_STORAGE_ACCOUNT_NAME", urlsplit(bucket.endpoint).netloc.partition(".")[0]
            )
    # A large object may take long, so it is silence that counts.
    options: Any = {"allow_http": True, "timeout": "1h", "read_timeout": "60s", "user_agent": "hybridrag"}
    if as_stored and scheme == "gs":
        # Over HTTP/1.1 it sends a large one in chunks, also with no length.
        options |= {"default_headers": {"Accept-Encoding": "gzip"}, "http1_only": False}
    if network.proxy:
        direct = [*direct_domains(network), *IDENTITY_SERVERS]
        if "." not in (host := urlsplit(bucket.endpoint or "").hostname or "."):
            direct.append(host)
        options |= {"proxy_url": network.proxy, "proxy_excludes": ",".join(direct)}
    if network.ca_bundle:
        options["root_certificate"] = secrets(network.ca_bundle)
    retries: Any = {"max_retries": 5, "retry_timeout": timedelta(seconds=90)}
    with explained(bucket):
        return from_url(
            f"{scheme}://{quote(place)}", config=config, client_options=options, retry_config=retries
        )


def _login(secret: str, scheme: str, secrets: SecretReader) -> dict[str, str]:
    logins, found = [login.split() for login in LOGINS[scheme]], {}
    for key in [*FURTHER_KEYS[scheme], *(key for login in logins for key in login)]:
        with suppress(MissingKey):
            if value := secrets(SecretKey(name=secret, key=key)).strip():
                found[key] = value
            # The library would put it in a header, and crash.
            if scheme != "gs" and not (value.isascii() and value.isprintable()):
                raise Unavailable(f'The key {key} of Secret "{secret}" is not one line of ASCII. Mend it.')
    if not any(found.keys() >= set(login) for login in logins):
        wanted = ", or ".join(" and ".join(login) for login in logins)
        raise Unavailable(
            f'Secret "{secret}" is missing, or lacks {wanted}. Create it in the stack\'s namespace.'
        )
    return found


def refusal(error: Exception) -> tuple[int | None, str]:
    """Gives an error's HTTP status, alone and with its error code. The rest of its text may quote a key."""
    said = str(error)
    if not (status := re.search(r"status code: (\d{3})", said)):
        return None, ""
    code = re.search(r"<Code>(\w+)</Code>", said)
    return int(status[1]), status[1] + (f" {code[1]}" if code else "")


@contextmanager
def explained(bucket: Bucket) -> Iterator[None]:
    """Turns the library's errors into what a user can act on."""
    try:
        yield
    except (BaseError, FileNotFoundError) as error:
        raise Unavailable(f"{bucket.url} {_cause(bucket, error)}") from None


def _cause(bucket: Bucket, error: Exception) -> str:
    status, answer = refusal(error)
    summary = str(error).partition("\n")[0]
    login = f'the keys in Secret "{bucket.secret.name}"' if bucket.secret else "the pod's identity"
    if isinstance(error, InvalidPathError):
        return f"has an object whose name cannot be used. {summary[:300]}. Rename it."
    if not bucket.secret and re.search(r"(?i)169\.254|metadata\.google|token|\bsts\.", summary):
        return "needs a login, and the pod has no identity. Set bucket.secret, or sync.serviceAccountName."
    if status == 301 or re.search("(?i)redirect|AuthorizationHeaderMalformed", summary + answer):
        return "is in another region. Set bucket.region."
    if status in (400, 401, 403):
        return f"refuses {login} ({answer}). Check them, and what they are allowed."
    if status == 404:
        return f"does not exist ({answer}). Create the bucket, or correct bucket.url and bucket.endpoint."
    if status:
        return f"answered {answer}. Check the store."
    if "invalid peer certificate" in str(error).lower() or "InvalidCertificate" in str(error):
        return "has a certificate that is not trusted. Add its CA to spec.network.caBundle."
    if "HTTP error" in summary:
        at = f" at {bucket.endpoint}" if bucket.endpoint else ""
        return f"cannot be reached{at}. Check the store, bucket.endpoint and spec.network."
    return f"cannot be used: {summary[:200]}. Check bucket.endpoint and {login}."
