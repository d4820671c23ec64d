import asyncio
import gzip
import json
import os
import sys
from asyncio.subprocess import PIPE
from types import SimpleNamespace


async def hybridrag(client, *arguments, **environment):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", "from hybridrag_cli.main import app; app()", *map(str, arguments)),
        env=os.environ | {"HYBRIDRAG_STACK": client.config.model_dump_json()} | environment,
        stdout=PIPE,
        stderr=PIPE,
    )
    out, err = await process.communicate()
    return SimpleNamespace(code=process.returncode, out=out.decode(), err=err.decode())


async def test_gzipped_records_become_searchable_and_a_second_sync_parses_nothing(client, tmp_path):
    records = [
        {"_id": 1, "title": "Tides", "text": "The moon pulls the sea."},
        {"_id": 2, "text": "Bread rises."},
    ]
    corpus = tmp_path / "corpus.jsonl.gz"
    corpus.write_bytes(gzip.compress("\n".join(map(json.dumps, records)).encode()))

    first = await hybridrag(client, "sync", corpus)
    second = json.loads((await hybridrag(client, "sync", corpus, "--json")).out)

    assert first.out == 'Source "corpus": 2 written, 0 unchanged, 0 deleted, 0 failed.\n', first.err
    assert (second["files_parsed"], second["written"], second["unchanged"]) == (0, 0, 2)
    hit = (await client.collection().search("ocean")).hits[0]
    assert (hit.id, hit.source, hit.path) == ("1", "corpus", "corpus.jsonl.gz")
