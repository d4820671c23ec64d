"""docs/python.md is the contract."""

import asyncio
import os
import re
import subprocess
import sys

import hybridrag
from testkit.cache import ROOT
from testkit.double.scripted import reply

PAGE = (ROOT / "docs/python.md").read_text()


async def test_the_example_runs_as_it_is_printed(make_client, models):
    client = await make_client(**models.spec)
    models.script = [reply("It opens at nine.")]
    [example] = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    environment = os.environ | {"HYBRIDRAG_STACK": client.config.model_dump_json()}
    printed = await asyncio.to_thread(
        subprocess.check_output, [sys.executable, "-c", example], env=environment, text=True
    )
    assert printed == "Hours: The library opens at nine.\nIt opens at nine. ['hours']\n"
    assert await client.collection().count() == 0


def test_the_page_lists_exactly_the_names_that_the_package_offers():
    assert sorted(re.findall(r"^\| `(\w+)` \|", PAGE, re.MULTILINE)) == sorted(hybridrag.__all__)
    assert all(getattr(hybridrag, name).__name__ == name for name in hybridrag.__all__)


def test_a_collection_shows_only_its_documented_methods():
    documented = re.findall(r"^\| `(?:await|async for \w+ in) (\w+)\(", PAGE, re.MULTILINE)
    assert [name for name in dir(hybridrag.Collection(None)) if name[0] != "_"] == sorted(documented)


def test_importing_the_package_loads_no_dependency():
    """Every command and the parser process import it."""
    program = (
        "import sys, hybridrag; sys.exit(bool({'pydantic', 'opensearchpy', 'httpx'} & sys.modules.keys()))"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
