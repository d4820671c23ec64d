import secrets

import pytest

from hybridrag_operator import install
from tests.deploy.tools import apply


@pytest.fixture
def restricted(apiserver):
    """The name of a new namespace that enforces `restricted`."""
    name = f"deploy-{secrets.token_hex(4)}"
    apply(apiserver, [install.restricted_namespace(name)])
    return name
