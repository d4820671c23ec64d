import asyncio
import gzip
import json
import os
import ssl
from urllib.parse import unquote

import httpx
import pytest
import trustme

from hybridrag.errors import Unavailable
from hybridrag.readers.parser import Parser
from hybridrag.readers.walk import Patterns
from hybridrag.runtime.buckets import explained, open_bucket
from hybridrag.runtime.secrets import mounted
from hybridrag.sources.base import FetchContext
from hybridrag.sources.bucket import BucketSource
from hybridrag.spec import Bucket, Network
from testkit.samples import pdf
from testkit.servers.seaweedfs import KEYS
from testkit.servers.server import free_port
from testkit.servers.web import serve
from testkit.syncing import bodies, documents, job

OBJECTS = 20_000 if os.environ.get("HYBRIDRAG_TEST_SCALE") else 2_100
"""A page of a listing has 1,000."""
EMPTY = b"<ListBucketResult></ListBucketResult>"


@pytest.fixture
def bucket(s3, secret):
    """The field of a source, and a store on its bucket."""
    settings, store = s3.bucket()
    return settings | {"secret": secret("s3", {key: f"{value}\n" for key, value in KEYS.items()})}, store


@pytest.fixture
def relay(s3):
    """Stands before the store, notes the objects that are asked for, and may answer for it."""

    def respond(request, _):
        if "list-type" not in request.path:
            respond.downloads.append(name := request.path.split("/", 2)[2])
            if status := respond.statuses.get(name):
                return status, {}, b"<Error><Code>AccessDenied</Code></Error>"
        reply = httpx.get(s3.url + request.path, headers=dict(request.headers), trust_env=False)
        return (
            reply.status_code,
            {name: reply.headers.get(name, "") for name in ("ETag", "Last-Modified")},
            reply.content,
        )

    respond.downloads, respond.statuses = [], {}
    with serve(respond) as respond.url:
        yield respond


def listing(bucket, network=None):
    settings = Bucket(**bucket)
    with explained(settings):
        return open_bucket(settings, Network(**network or {}), mounted).list().collect()


async def test_the_index_follows_a_bucket_and_only_what_changed_is_downloaded(stack, bucket, relay):
    settings, store = bucket
    source = settings | {"url": f"{settings['url']}/team docs/", "endpoint": relay.url}
    first = {"same.md": b"Same", "edit.md": b"Before", "drop.md": b"Drop", "é #1?.pdf": pdf("Odd name")}
    unread = {"logo.png": b"x", ".hidden/a.md": b"x", "drafts/a.md": b"x", "folder": b""}
    for name, content in (first | unread).items():
        store.put(f"team docs/{name}", content)
    store.put("team docs old/other.md", b"Other")

    receipt = await job(stack, bucket=source, exclude=["drafts/"])
    assert (sorted(await bodies(stack)), [item.path for item in receipt.skipped]) == (
        sorted(first),
        ["logo.png"],
    )
    assert len(relay.downloads) == len(first)
    assert (await documents(stack))["same.md"].updated == str(
        store.head("team docs/same.md")["last_modified"].date()
    )

    relay.downloads.clear()
    assert (await job(stack, bucket=source, exclude=["drafts/"])).written == 0
    assert relay.downloads == []

    store.put("team docs/edit.md", b"Behind")
    store.put("team docs/new.md", b"New")
    store.delete("team docs/drop.md")
    await job(stack, bucket=source, exclude=["drafts/"])
    assert relay.downloads == ["team%20docs/edit.md", "team%20docs/new.md"]
    assert await bodies(stack) == {
        "same.md": "Same",
        "edit.md": "Behind",
        "new.md": "New",
        "é #1?.pdf": "Odd name\f",
    }


async def test_one_object_at_a_time_is_on_the_disk(stack, bucket, monkeypatch):
    settings, store = bucket
    for number in range(3):
        store.put(f"{number}.md", b"Text")
    read, present = Parser.read, []

    def counting(parser, file):
        present.append(len(list(file.location.parent.iterdir())))
        return read(parser, file)

    monkeypatch.setattr(Parser, "read", counting)
    await job(stack, bucket=settings)
    assert present == [1, 1, 1]


async def test_what_goes_wrong_is_named_and_only_a_refused_object_loses_its_document(
    stack, bucket, relay, secret
):
    settings, store = bucket
    store.put("a.md", b"A")
    await job(stack, bucket=settings)
    faults = {
        'refuses the keys in Secret "wrong" (403 SignatureDoesNotMatch)': {
            "secret": secret("wrong", KEYS | {"AWS_SECRET_ACCESS_KEY": "hunter2"})
        },
        "lacks AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY": {"secret": secret("other", {"accessKey": "a"})},
        "is not one line of ASCII": {"secret": secret("two", KEYS | {"AWS_ACCESS_KEY_ID": "a\nb"})},
        "s3://missing does not exist (404 NoSuchBucket)": {"url": "s3://missing"},
        "holds no objects": {"url": f"{settings['url']}/typo"},
        "cannot be reached at": {"endpoint": f"http://127.0.0.1:{free_port()}"},
    }
    for message, change in faults.items():
        receipt = await job(stack, bucket=settings | change)
        assert message in receipt.error and "hunter2" not in receipt.error

    store.put("a.md", b"Changed")
    store.put("b.md", b"B")
    relay.statuses["a.md"] = 403
    [refused] = (await job(stack, bucket=settings | {"endpoint": relay.url})).skipped
    assert (refused.path, "403 AccessDenied" in refused.reason) == ("a.md", True)
    assert await bodies(stack) == {"b.md": "B"}


@pytest.mark.parametrize("statuses", [{"a.md": 403, "b.md": 403}, {"a.md": 409}, {"a.md": 400}], ids=str)
async def test_a_failed_download_that_may_pass_keeps_its_document_and_shows(stack, bucket, relay, statuses):
    settings, store = bucket
    store.put("a.md", b"A")
    store.put("b.md", b"B")
    await job(stack, bucket=settings)
    store.put("a.md", b"Changed")
    relay.statuses |= statuses
    receipt = await job(stack, bucket=settings | {"endpoint": relay.url})
    assert "a.md: cannot be downloaded" in receipt.shortfall
    assert await bodies(stack) == {"a.md": "A", "b.md": "B"}


@pytest.mark.parametrize("folder", ["", "/docs"])
async def test_an_emptied_bucket_deletes_only_if_that_is_allowed(stack, bucket, folder):
    settings, store = bucket
    source = settings | {"url": settings["url"] + folder}
    store.put("docs/a.md", b"A")
    await job(stack, bucket=source)
    store.delete("docs/a.md")
    refused, allowed = await job(stack, bucket=source), await job(stack, bucket=source, allowMassDelete=True)
    assert "allowMassDelete" in refused.error and (refused.documents, allowed.documents) == (1, 0)


async def test_gzip_encoded_objects_are_unpacked(stack, bucket):
    settings, store = bucket
    objects = {"a.md": b"A", "b.txt.gz": b"B", "c.txt.gz": gzip.compress(b"C"), "d.pdf": pdf("D")}
    for name, content in objects.items():
        store.put(name, gzip.compress(content), attributes={"Content-Encoding": "gzip"})
    await job(stack, bucket=settings)
    assert await bodies(stack) == {"a.md": "A", "b.txt.gz": "B", "c.txt.gz": "C", "d.pdf": "D\f"}


async def test_google_is_asked_for_an_object_as_it_is_stored(stack, secret):
    """Its replies are those that object_store's issue 774 reports: what it unpacks has no ETag."""
    stored = {"packed.md": gzip.compress(b"Packed"), "always-unpacked.md": b"x", "plain.md": b"Plain"}
    date = "<LastModified>2026-01-01T00:00:00Z</LastModified>"
    listed = "".join(f"<Contents><Key>{name}</Key><Size>9</Size>{date}</Contents>" for name in stored)

    def respond(request, _):
        takes_gzip = request.headers["Accept-Encoding"] == "gzip"
        if "list-type" in request.path:
            return 400 if takes_gzip else 200, {}, f"<ListBucketResult>{listed}</ListBucketResult>".encode()
        name = unquote(request.path).removeprefix("/docs/")
        headers = {"Last-Modified": "Thu, 01 Jan 2026 00:00:00 GMT"}
        if name == "plain.md" or (name == "packed.md" and takes_gzip):
            return 200, headers | {"ETag": '"1"'}, stored[name]
        return 200, headers, b"Unpacked"

    key = {"private_key": "", "private_key_id": "", "client_email": "", "disable_oauth": True}
    keys = secret("gcs", {"GOOGLE_SERVICE_ACCOUNT_KEY": json.dumps(key)})
    with serve(respond) as url:
        receipt = await job(stack, bucket={"url": "gs://docs", "endpoint": url, "secret": keys})
    assert await bodies(stack) == {"packed.md": "Packed", "plain.md": "Plain"}
    assert receipt.shortfall.startswith("always-unpacked.md: cannot be downloaded")


def test_an_object_is_deleted_without_the_bulk_call_that_some_stores_lack(secret):
    asked = []

    def respond(request, _):
        asked.append((request.command, request.path))
        return 204 if request.command == "DELETE" else 405, {}, b""

    with serve(respond) as url:
        settings = Bucket(url="s3://docs", endpoint=url, secret=secret("s3", KEYS))
        open_bucket(settings, Network(), mounted).delete("old")
    assert asked == [("DELETE", "/docs/old")]


async def test_a_large_bucket_is_listed_whole(bucket, tmp_path):
    settings, store = bucket
    names, turn = [f"{number % 7}/{number}.md" for number in range(OBJECTS)], asyncio.Semaphore(8)

    async def put(name):
        async with turn:
            await store.put_async(name, b"Text")

    await asyncio.gather(*map(put, names))
    context = FetchContext(Patterns(), tmp_path, tmp_path, None, Network(), mounted)
    fetched = await BucketSource(Bucket(**settings)).fetch(context)
    assert sorted(file.path for file in fetched.listing.files) == sorted(names)


def test_with_no_secret_the_identity_of_the_pod_is_used(bucket, monkeypatch, tmp_path):
    settings, store = bucket
    store.put("a.md", b"A")
    issued = dict(zip(("AccessKeyId", "SecretAccessKey"), KEYS.values(), strict=True))
    issued |= {"Token": "", "Expiration": "2999-01-01T00:00:00Z"}
    (tmp_path / "token").write_text("of-the-pod")

    def agent(request, _):
        return (
            200 if request.headers["Authorization"] == "of-the-pod" else 403,
            {},
            json.dumps(issued).encode(),
        )

    with serve(agent) as url:
        monkeypatch.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", url)
        monkeypatch.setenv("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", str(tmp_path / "token"))
        assert [entry["path"] for entry in listing(settings | {"secret": None})] == ["a.md"]


def test_a_private_ca_and_the_proxy_are_used(secret):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    bucket, asked = {"url": "s3://docs", "secret": secret("s3", KEYS)}, []

    def respond(request, _):
        asked.append(request.path)
        return 200, {}, EMPTY

    with serve(respond, tls) as url, serve(respond) as proxy:
        with pytest.raises(Unavailable, match=r"Add its CA to spec\.network\.caBundle"):
            listing(bucket | {"endpoint": url})
        bundle = secret("cas", {"ca.crt": authority.cert_pem.bytes().decode()}, "configmap")
        listing(bucket | {"endpoint": url}, {"caBundle": bundle, "proxy": proxy})
        listing(bucket | {"endpoint": "http://store.invalid"}, {"proxy": proxy})
    assert asked == ["/docs?list-type=2", "http://store.invalid/docs?list-type=2"]


def test_azure_is_given_its_account_and_key(secret):
    asked = []

    def respond(request, _):
        asked.append((request.path.partition("?")[0], request.headers["Authorization"].partition(":")[0]))
        return 200, {}, b"<EnumerationResults><Blobs/></EnumerationResults>"

    keys = secret("azure", {"AZURE_STORAGE_ACCOUNT_NAME": "acme", "AZURE_STORAGE_ACCOUNT_KEY": "a2V5"})
    with serve(respond) as url:
        listing({"url": "az://docs/team", "endpoint": url, "secret": keys})
    assert asked == [("/docs", "SharedKey acme")]
