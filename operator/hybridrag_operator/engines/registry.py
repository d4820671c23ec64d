"""The care of each engine, by its name in the spec."""

from hybridrag.index.layout import Embedder
from hybridrag.spec import Spec
from hybridrag_operator.engines.base import EngineCare
from hybridrag_operator.engines.direct import DirectCare
from hybridrag_operator.engines.pipelines.care import PipelinesCare
from hybridrag_operator.observation.facts import Cluster
from hybridrag_operator.observation.stack import Stack

CARE: dict[str, EngineCare] = {"Pipelines": PipelinesCare(), "Direct": DirectCare()}


def care_of(user: Spec | Embedder) -> EngineCare:
    return CARE[user.inference]


def engines_in_use(stack: Stack) -> list[EngineCare]:
    """The spec's, and during a change of engine that of each index which still serves."""
    serving = stack.serving_embedders if stack.facts.get(Cluster) else []
    return [care_of(stack.spec), *map(care_of, serving)]
