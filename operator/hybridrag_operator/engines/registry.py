"""The driver of each engine, by its name in the spec."""

from hybridrag.index.layout import Embedder
from hybridrag.spec import Spec
from hybridrag_operator.engines.base import EngineDriver
from hybridrag_operator.engines.direct import DirectDriver
from hybridrag_operator.engines.pipelines.driver import PipelinesDriver
from hybridrag_operator.observation.facts import Cluster
from hybridrag_operator.observation.stack import Stack

DRIVERS: dict[str, EngineDriver] = {"Pipelines": PipelinesDriver(), "Direct": DirectDriver()}


def driver_of(user: Spec | Embedder) -> EngineDriver:
    return DRIVERS[user.inference]


def engines_in_use(stack: Stack) -> list[EngineDriver]:
    """The spec's driver, and during a change of engine that of each index which still serves."""
    serving = stack.serving_embedders if stack.facts.get(Cluster) else []
    return [driver_of(stack.spec), *map(driver_of, serving)]
