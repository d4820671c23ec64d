import asyncio

from hybridrag.state.progress import Progress, progress_key
from hybridrag.state.receipts import receipts
from hybridrag.sync.store import Store
from testkit.samples import pdf, write
from testkit.servers.web import serve
from testkit.syncing import bodies, documents, job

PROGRESS = progress_key("sync", "documents", "docs")
VOLUME = {"claimName": "files", "path": "/docs/"}


async def test_the_receipt_counts_documents_and_names_what_was_left_out(stack, tmp_path):
    write(tmp_path, {"other.md": "x", "docs/a.md": "A", "docs/logo.png": "x", "docs/z.pdf": "x"})
    receipt = await job(stack, tmp_path, volume=VOLUME)
    assert (receipt.error, receipt.written, receipt.documents) == (None, 1, 1)
    progress = await Progress.read(stack.state, PROGRESS)
    assert (progress.done, progress.total, progress.is_done) == (2, 2, True)
    assert [skipped.path for skipped in receipt.skipped] == ["z.pdf", "logo.png"]
    assert receipt.success.revision == (await documents(stack))["a.md"].revision
    assert await receipts(stack.state) == {("documents", "docs"): receipt}


async def test_a_failed_sync_deletes_nothing_and_keeps_the_last_success(stack, tmp_path):
    good = await job(stack, write(tmp_path, {"docs/a.md": "A"}), volume=VOLUME)
    missing = await job(stack, tmp_path, volume=VOLUME | {"path": "typo"})
    outside = await job(stack, tmp_path / "docs", volume=VOLUME | {"path": ".."})
    assert 'no folder "typo"' in missing.error and "leads out of the source" in outside.error
    assert (outside.success, outside.documents) == (good.success, 1)
    assert not (await job(stack, tmp_path, volume=VOLUME)).problem


async def test_progress_is_saved_while_the_sync_runs(stack, tmp_path, monkeypatch):
    monkeypatch.setattr("hybridrag.jobs.job.REPORT_SECONDS", 0.05)
    seen, store = asyncio.Event(), Store.write

    async def late(*arguments):
        await seen.wait()
        return await store(*arguments)

    monkeypatch.setattr(Store, "write", late)
    running = asyncio.create_task(job(stack, write(tmp_path, {"a.md": "A"}), configMap={"name": "docs"}))
    async with asyncio.timeout(60):
        while not ((progress := await Progress.read(stack.state, PROGRESS)) and progress.total):
            await asyncio.sleep(0.05)
    assert (progress.done, progress.is_done) == (0, False)
    assert not (await receipts(stack.state))["documents", "docs"].finished
    seen.set()
    assert (await running).finished and (await Progress.read(stack.state, PROGRESS)).done == 1


async def test_a_download_has_the_encoding_that_its_server_or_else_its_source_names(stack):
    pages = {
        "/a.txt": (200, {"Content-Type": "text/plain; charset=koi8-r"}, "Привет".encode("koi8-r")),
        "/b.txt": (200, {"Content-Type": "text/plain"}, "Café".encode("cp1252")),
    }
    with serve(lambda request, _: pages[request.path]) as url:
        urls = [{"url": url + path} for path in pages]
        await job(stack, urls=urls, encoding="windows-1252")
        unknown = await job(stack, urls=urls, encoding="ansi-ish")

    assert sorted((await bodies(stack)).values()) == ["Café", "Привет"]
    assert 'The encoding "ansi-ish" is not known' in unknown.error


async def test_the_receipt_says_why_a_manifest_is_left_out_until_include_names_it(stack, tmp_path):
    write(tmp_path, {"pod.yaml": "kind: Pod"})
    [skipped] = (await job(stack, tmp_path, volume={"claimName": "docs"})).skipped
    assert "only if `include` names it" in skipped.reason

    await job(stack, tmp_path, volume={"claimName": "docs"}, include=["*", "*.yaml"])
    assert await bodies(stack) == {"pod.yaml": "```yaml\nkind: Pod\n```"}


async def test_urls_are_read_by_type_and_only_a_failure_that_may_pass_keeps_its_document(stack, secret):
    pages = {
        "/": (200, {"Content-Type": "text/html"}, b"<p>Home"),
        "/get?signature=hunter2": (200, {"Content-Type": "application/pdf"}, pdf("Signed")),
        "/moved.md": (302, {"Location": "/private.md"}, b""),
        "/private.md": (200, {"Content-Type": "text/plain"}, b"# Private"),
    }

    def respond(request, _):
        if request.path == "/private.md" and request.headers["Authorization"] != "Bearer hunter2":
            return 401, {}, b""
        return pages[request.path]

    with serve(respond) as url:
        host = url.removeprefix("http://")
        token = secret("web", {"token": "hunter2\n"})
        urls = [
            {"url": url},
            {"url": f"{url}/get?signature=hunter2"},
            {"url": f"{url}/moved.md", "tokenSecret": token},
        ]
        await job(stack, urls=urls)
        wanted = {host: "Home", f"{host}/get": "Signed\f", f"{host}/moved.md": "# Private"}
        assert await bodies(stack) == wanted

        pages["/get?signature=hunter2"] = (503, {}, b"")
        pages["/private.md"] = (200, {"Content-Type": "text/html"}, b"Sign in")
        receipt = await job(stack, urls=urls)

    del wanted[f"{host}/moved.md"]
    assert await bodies(stack) == wanted and "answered 503" in receipt.problem
    assert "answered 503" in receipt.skipped[0].reason and "a web page" in receipt.skipped[1].reason
    assert (await documents(stack))[f"{host}/get"].url == f"{url}/get"
    down = await job(stack, urls=urls)
    assert "No file could be downloaded" in down.error and down.documents == 2
    assert "hunter2" not in f"{receipt}{down}{await documents(stack)}"
