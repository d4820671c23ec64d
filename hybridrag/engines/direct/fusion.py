"""Score fusion with the arithmetic of neural-search, so that both engines rank alike."""

from collections import defaultdict
from statistics import fmean, stdev

from hybridrag.spec import Retrieval

FLOOR = 0.001
RANK_CONSTANT = 60


def _z_score(scores: list[float]) -> list[float]:
    if min(scores) == max(scores):
        return scores
    mean, deviation = fmean(scores), stdev(scores)
    return [(score - mean) / deviation if score > mean else FLOOR for score in scores]


def _min_max(scores: list[float]) -> list[float]:
    low, high = min(scores), max(scores)
    return [((score - low) / (high - low) or FLOOR) if high > low else 1.0 for score in scores]


def _rrf(scores: list[float]) -> list[float]:
    return [1 / (RANK_CONSTANT + rank) for rank in range(1, len(scores) + 1)]


def fuse(keyword: dict[str, float], vector: dict[str, float], retrieval: Retrieval) -> dict[str, float]:
    """Takes two rankings, and gives one; all best first."""
    normalize = {"z_score": _z_score, "min_max": _min_max, "rrf": _rrf}[retrieval.fusion]
    fused: dict[str, float] = defaultdict(float)
    for ranking, weight in ((keyword, retrieval.keyword_weight), (vector, 1 - retrieval.keyword_weight)):
        if ranking:
            for key, score in zip(ranking, normalize(list(ranking.values())), strict=True):
                fused[key] += weight * score
    return dict(sorted(fused.items(), key=lambda item: -item[1]))
