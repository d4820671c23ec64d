import base64
import random
import ssl

import pytest
import trustme
from pydantic import ValidationError

from hybridrag.records import record_key
from hybridrag.spec import Git
from testkit.servers.web import Repository, serve
from testkit.syncing import bodies, documents, job


@pytest.fixture
def repository(tmp_path):
    repository = Repository(tmp_path / "repository")
    with serve(repository.respond) as url:
        repository.url = f"{url}/docs.git"
        yield repository


async def test_a_commit_changes_exactly_the_documents_it_touches(stack, embedder, repository):
    source = {
        "git": {"url": repository.url, "path": "./my docs/"},
        "link": "https://example.com/{revision}/{path}",
    }
    first = repository.commit({f"my docs/{name}.md": name for name in ("same", "edit", "move", "drop")})
    await job(stack, **source)
    repository.git("mv", "my docs/move.md", "my docs/moved.md")
    repository.git("rm", "my docs/drop.md")
    second = repository.commit({"my docs/edit.md": "edited", "my docs/same.md": "same\r\n"})

    receipt = await job(stack, **source)

    assert (receipt.written, receipt.deleted, receipt.success.revision) == (2, 2, second)
    assert {id: (document.revision, document.url) for id, document in (await documents(stack)).items()} == {
        path: (revision, f"https://example.com/{revision}/{path}")
        for path, revision in [("same.md", first), ("edit.md", second), ("moved.md", second)]
    }


async def test_neither_history_nor_other_folders_are_fetched(stack, repository):
    noise = random.Random(1).randbytes
    repository.commit({"docs/a.md": noise(200_000)})
    repository.commit({"docs/a.md": "A", "video.bin": noise(200_000), "src/docs/b.md": noise(200_000)})
    await job(stack, git={"url": repository.url, "path": "docs"})
    assert await bodies(stack) == {"a.md": "A"}
    assert sum(size for _, size in repository.requests) < 20_000


async def test_an_unchanged_commit_is_fetched_only_when_the_index_lost_a_document(stack, repository):
    pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 9\n"
    commit = repository.commit({"a.md": "A", "big.pdf": pointer})
    repository.git("update-index", "--add", "--cacheinfo", f"160000,{commit},vendor")
    repository.git("commit", "--message=Add a submodule")
    first = await job(stack, git={"url": repository.url})
    repository.requests.clear()

    second = await job(stack, git={"url": repository.url})

    assert not any(b"command=fetch" in body for body, _ in repository.requests)
    assert (second.skipped, second.success.revision) == (first.skipped, first.success.revision)
    assert "LFS pointer" in second.skipped[0].reason and "submodule" in second.skipped[1].reason
    await stack.collection().delete([record_key("docs", "a.md")])
    assert (await job(stack, git={"url": repository.url})).written == 1


async def test_a_ref_is_a_branch_a_tag_or_a_commit(stack, repository):
    old = repository.commit({"a.md": "Old"})
    repository.git("tag", "--annotate", "v1", "--message=One")
    new = repository.commit({"a.md": "New"})
    for ref, commit in [("main", new), ("v1", old), (new, new), (old, old)]:
        assert (await job(stack, git={"url": repository.url, "ref": ref})).success.revision == commit
    assert 'has no ref "master"' in (await job(stack, git={"url": repository.url, "ref": "master"})).error
    assert 'no folder "typo"' in (await job(stack, git={"url": repository.url, "path": "typo"})).error


async def test_https_takes_its_ca_and_password_from_the_vault(secret, make_client, embedder, repository):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    bundle = secret("ca", {"ca.crt": authority.cert_pem.bytes().decode()}, "configmap")
    stack = await make_client(**embedder.spec, network={"caBundle": bundle})
    repository.commit({"a.md": "A"})
    repository.authorization = "Basic " + base64.b64encode(b"bot:p@ss $word\\n%s").decode()

    with serve(repository.respond, tls) as url:
        git = {"url": f"{url}/docs.git"}
        anonymous = await job(stack, git=git)
        wrong = await job(
            stack, git=git | {"secret": secret("a", {"username": "bot", "password": "hunter2"})}
        )
        login = secret("b", {"username": "bot\n", "password": "p@ss $word\\n%s\n"})
        right = await job(stack, git=git | {"secret": login})

    assert "Name a Secret" in anonymous.error
    assert "Check the username and password" in wrong.error and "hunter2" not in wrong.error
    assert (right.error, right.documents) == (None, 1)


@pytest.mark.parametrize(
    "git",
    [
        {"url": "--upload-pack=true"},
        {"url": "ssh://-v/docs.git"},
        {"url": "file:///docs"},
        {"url": "https://bot:hunter2@example.com/docs.git"},
        {"url": "https://example.com/docs.git", "ref": "--help"},
    ],
)
def test_an_option_or_a_password_is_not_an_address_or_a_ref(git):
    with pytest.raises(ValidationError):
        Git(**git)
