"""What the passages of a search hold, when a search is called weak, and how the splitter scales."""

from bench.rig import Rig, Skip, timed
from bench.rows import Row, Rows, compared, weak_rows
from hybridrag.passages.structure import split_by_structure
from hybridrag.values import Json
from testkit.shapes import SHAPES

RECALL = 0.878
"""At most 0.005 below the recall on the long documents with weights in fp32."""
LARGEST = 5_000_000


async def _evidence(rig: Rig, name: str, spec: Json) -> Rows:
    if not rig.evidence:
        raise Skip("it needs --evidence")
    for folder in rig.evidence:
        async with rig.stack(spec) as client:
            rig.sync(client.config, folder / "documents")
            with rig.mcp(client.config) as url:
                own, foreign = rig.evaluate(url, folder, "-k", "5"), rig.evaluate(url, rig.data)
        recall = own["Evidence@4000"]
        yield Row(
            f"{name}, {folder.name}: evidence recall",
            f"{recall:.3f}",
            "",
            "",
            f"≥ {RECALL}",
            recall >= RECALL,
        )
        for row in weak_rows(own, {rig.data.name: foreign}):
            yield row


def pipelines_evidence(rig: Rig) -> Rows:
    return _evidence(rig, "`Pipelines`", rig.pipelines)


def direct_evidence(rig: Rig) -> Rows:
    return _evidence(rig, "`Direct`", rig.direct)


async def splitting(rig: Rig) -> Rows:
    for shape, make in SHAPES.items():
        large: list[float] = []
        small: list[float] = []
        for length, seconds in [(LARGEST, large), (LARGEST // 10, small)] * rig.rounds:
            body = make(length)
            with timed(seconds):
                assert list(split_by_structure(body, 50))
        yield compared(
            f"Splitting {shape}: 5 million characters, against a tenth", large, small, "s", at_most=15
        )
