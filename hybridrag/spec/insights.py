"""The record of what people search for and ask."""

from typing import Annotated

from pydantic import StringConstraints

from hybridrag.spec.base import Model


class Insights(Model):
    """Stores what people type, with its outcome but not with their names."""

    keep: Annotated[str, StringConstraints(pattern=r"^[1-9][0-9]{0,2}[dh]$")] = "30d"
    """How long a search or a question is kept, in days or hours."""
