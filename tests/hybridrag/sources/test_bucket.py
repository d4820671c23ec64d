import asyncio
import json
import os
import ssl

import httpx
import pytest
import trustme

from hybridrag.documents.parser import Parser
from hybridrag.documents.walk import Patterns
from hybridrag.errors import Unavailable
from hybridrag.runtime.buckets import explained, open_bucket
from hybridrag.runtime.secrets import mounted
from hybridrag.sources.base import Workplace
from hybridrag.sources.bucket import BucketSource
from hybridrag.spec import Bucket, Network
from testkit.samples import pdf
from testkit.servers.seaweedfs import KEYS
from testkit.servers.server import free_port
from testkit.servers.web import serve
from testkit.syncing import bodies, job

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


async def test_what_goes_wrong_is_named_and_deletes_nothing(stack, bucket, relay, secret):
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
    assert await bodies(stack) == {"a.md": "A", "b.md": "B"}


async def test_a_large_bucket_is_listed_whole(bucket, tmp_path):
    settings, store = bucket
    names, turn = [f"{number % 7}/{number}.md" for number in range(OBJECTS)], asyncio.Semaphore(8)

    async def put(name):
        async with turn:
            await store.put_async(name, b"Text")

    await asyncio.gather(*map(put, names))
    workplace = Workplace(Patterns(), tmp_path, tmp_path, None, Network(), mounted)
    fetched = await BucketSource(Bucket(**settings)).fetch(workplace)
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
