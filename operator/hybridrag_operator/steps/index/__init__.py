"""Index: template, index and alias match the spec."""

from hybridrag_operator.steps.index.copying import wind_down
from hybridrag_operator.steps.index.step import observe

__all__ = ["observe", "wind_down"]
