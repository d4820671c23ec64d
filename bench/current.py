"""Whether the current page comes first in a repository with versions or an archive, and what that costs."""

import json
from pathlib import Path
from statistics import median

from bench.rig import Rig, Skip, timed
from bench.rows import Row, Rows
from hybridrag.api.client import Client
from hybridrag.values import Json

QUESTIONS = Path(__file__).parent / "questions"
SHARE = 0.9


async def _measure(client: Client, name: str, questions: list[Json], rounds: int) -> Rows:
    seconds: list[float] = []
    firsts = {}
    for question in questions * (rounds + 1):
        with timed(seconds):
            firsts[question["question"]] = (await client.index().search(question["question"])).hits[0]
    current, old = ([one for one in questions if one.get("old", False) == is_old] for is_old in (False, True))
    right, found = (
        sum(firsts[one["question"]].id in one["first"] for one in some) for some in (current, old)
    )
    outdated = sum(firsts[one["question"]].outdated for one in current)
    least = round(SHARE * len(current))
    yield Row(
        f"{name}: the right page is first", f"{right} of {len(current)}", "", "", f"≥ {least}", right >= least
    )
    yield Row("An outdated page is first", f"{outdated} of {len(current)}", "", "", "", None)
    yield Row(
        "An old page that is asked for is first", f"{found} of {len(old)}", "", "", "all", found == len(old)
    )
    yield Row("Median search", f"{1000 * median(seconds[len(questions) :]):.0f} ms", "", "", "", None)


async def current(rig: Rig) -> Rows:
    if not rig.repositories:
        raise Skip("it needs --repository")
    for argument in rig.repositories:
        name, _, folder = argument.partition("=")
        questions = list(map(json.loads, (QUESTIONS / f"{name}.jsonl").read_text().splitlines()))
        async with rig.stack(rig.pipelines if rig.has_plugins else rig.direct) as client:
            # A real repository has a few files that cannot be read, for which the command fails.
            rig.start_sync(client.config, Path(folder)).communicate()
            rig.embed(client.config)
            async for row in _measure(client, f"`{client.spec.inference}`, {name}", questions, rig.rounds):
                yield row
