import pytest

from hybridrag.insights import recorder
from hybridrag.records import Document

MANUAL = Document(
    id="manual.md",
    title="Manual",
    source="site",
    origin="spec",
    url="https://docs.example.com/guide/manual",
    body="""# Manual

Welcome to the reading rooms.

## Printing

Printers stand on each floor. See [the floor plan](plan.html).

| Paper | Price |
|---|---|
| Glossy | 40p |

```sh
print --glossy poster.pdf
```

## Lockers

Lockers take a coin.
""",
)


@pytest.fixture
def library(serve, monkeypatch):
    monkeypatch.setattr(recorder, "BATCH_SECONDS", 0)

    async def start(**spec):
        server = await serve(**spec)
        await server.client.collection().write([MANUAL])
        return server

    return start
