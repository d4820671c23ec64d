"""Which changes to a folder start a sync, and which local stack a command takes."""

import asyncio
import os
from contextlib import ExitStack

import pytest

from hybridrag.errors import HybridRagError
from hybridrag.runtime.config import Config
from hybridrag_cli.local import form, watch
from hybridrag_cli.local.find import find
from hybridrag_operator.workloads.local.home import Home, Run
from testkit.samples import write


async def test_every_change_to_a_document_is_noticed_and_no_other(tmp_path):
    notes, away = write(tmp_path / "notes", {"a.md": "A", "build/x.md": ""}), tmp_path / "away"
    write(away, {"deep/b.md": "B"})
    changes = [
        lambda: write(notes, {os.fsdecode(b"caf\xe9.txt"): "A name that is not UTF-8"}),
        lambda: write(notes, {"a.md": "Edited"}),
        lambda: write(notes, {".a.md.swp": "Saved"}).joinpath(".a.md.swp").replace(notes / "a.md"),
        lambda: away.rename(notes / "moved"),
        lambda: write(notes, {"moved/deep/b.md": "Edited in a folder that was moved in"}),
        lambda: (notes / "moved").rename(notes / "renamed"),
        lambda: write(notes, {"renamed/deep/b.md": "Edited again"}),
        lambda: (notes / "renamed").rename(away),
        lambda: (notes / "a.md").unlink(),
    ]
    seen = asyncio.Event()

    async def noticed():
        await asyncio.wait_for(seen.wait(), 30)
        await asyncio.sleep(0.3)
        seen.clear()

    found = form.of_folder(notes, {"exclude": ["build/"]}, {})
    following = asyncio.create_task(watch.follow(found, lambda _: seen.set()))
    await noticed()
    write(notes, {"build/x.md": "Built", ".git/index.md": "", "server.pid": "1"})
    (notes / "a.md").read_text()
    await asyncio.sleep(0.5)
    assert not seen.is_set()
    for change in changes:
        change()
        await noticed()
    following.cancel()


def test_a_command_takes_the_only_stack_or_the_one_that_it_is_in_but_never_another(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    monkeypatch.chdir(tmp_path)

    def up(name):
        (target := tmp_path / name).mkdir()
        (held := ExitStack()).enter_context((home := Home.of(target)).claimed())
        run = Run(target=target, port=1, config=Config(name=name, namespace="local", spec={}))
        (home.path / "run.json").write_text(run.model_dump_json())
        return held

    with up("one"):
        assert find(None).run.config.name == "one"
        with up("two"):
            with pytest.raises(HybridRagError, match="Several local stacks are up"):
                find(None)
            assert find("./two").run.config.name == "two"
            monkeypatch.chdir("two")
            assert find(None).run.config.name == "two"
        with pytest.raises(HybridRagError, match=r"No local stack is up for .*two"):
            find(None)
