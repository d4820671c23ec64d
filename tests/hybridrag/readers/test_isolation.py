import json
import os
import sys

import pytest
from typer.testing import CliRunner

from hybridrag.readers import limits
from hybridrag.readers.model import File
from hybridrag.readers.parser import Parser
from hybridrag_cli.main import commands
from testkit.samples import write


async def causes_then_a_good_file(parser, folder, bad):
    write(folder, {"good.txt": "Fine. " * 50_000})
    async with parser:
        [problem] = [item async for item in parser.read(File(bad, folder / bad))]
        parser.seconds = limits.PARSER_SECONDS
        [document] = [item async for item in parser.read(File("good.txt", folder / "good.txt"))]
    assert len(document.body) == 299_999
    return str(problem)


async def test_a_file_that_hangs_its_parser_costs_only_itself(tmp_path):
    os.mkfifo(tmp_path / "stuck.txt")
    cause = await causes_then_a_good_file(Parser(seconds=0.3), tmp_path, "stuck.txt")
    assert cause.startswith("stuck.txt: was still being parsed after 0.3 seconds")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a process's memory")
async def test_a_file_that_eats_memory_costs_only_itself(tmp_path):
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(200 * limits.MIB)
    cause = await causes_then_a_good_file(Parser(memory_bytes=150 * limits.MIB), tmp_path, "huge.txt")
    assert cause.startswith("huge.txt: ran its parser out of memory")


def test_read_prints_documents_and_names_what_it_left_out(tmp_path):
    write(tmp_path, {"a.md": "# A", "b.csv": "id,body\n1,x", "c.csv": "id,body\n1,y", "d.png": "x"})
    with (tmp_path / "e.pdf").open("wb") as file:
        file.truncate(300 * limits.MIB)

    result = CliRunner().invoke(commands, ["read", str(tmp_path)])

    assert list(map(json.loads, result.stdout.splitlines())) == [
        {"id": "a.md", "title": "A", "body": "# A"},
        {"id": "1", "title": "", "body": "x"},
    ]
    assert 'error: c.csv: has the duplicate id "1", first seen in b.csv' in result.stderr
    assert "error: e.pdf: is 300 MiB, over the limit of 256 MiB" in result.stderr
    assert "skipped: d.png" in result.stderr and result.exit_code == 1
