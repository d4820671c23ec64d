"""What the passages of a search hold, when a search is called weak, and how the splitter scales."""

from bench.rig import Rig, Skip, timed
from bench.rows import Row, Rows, bounded, compared, weak_rows
from hybridrag.passages.structure import split_by_structure
from hybridrag.values import Json
from hybridrag_cli.inputs.evaluation import read_questions
from testkit.shapes import SHAPES

RECALL = 0.878
"""At most 0.005 below the recall on the long documents with weights in fp32."""
RECALL_WITH_PHRASINGS = 0.92
REPLY = 6500
LARGEST = 5_000_000


async def _evidence(rig: Rig, name: str, spec: Json) -> Rows:
    if not rig.evidence:
        raise Skip("it needs --evidence")
    for folder in rig.evidence:
        async with rig.stack(spec) as client:
            rig.sync(client.config, folder / "documents")
            with rig.mcp(client.config) as url:
                own, foreign = rig.evaluate(url, folder, "-k", "5"), rig.evaluate(url, rig.data)
                has_phrasings = any(question.also for question in read_questions(folder))
                best = rig.evaluate(url, folder, "-k", "5", "--also") if has_phrasings else own
        recall, least = best["Evidence@4000"], RECALL_WITH_PHRASINGS if has_phrasings else RECALL
        alone = f"{own['Evidence@4000']:.3f} without phrasings" if has_phrasings else ""
        measure = f"{name}, {folder.name}: evidence recall"
        yield Row(measure, f"{recall:.3f}", alone, "", f"≥ {least}", recall >= least)
        yield bounded("Its median reply", [own["median_reply"], best["median_reply"]], "characters", REPLY)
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
