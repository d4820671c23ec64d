import socket

import pytest

from hybridrag_operator.steps.settings import PRIVATE_IP

ADDRESSES = {
    "api.example.com": ["93.184.216.34", "2606:2800:220:1::1"],
    "llm.example.com": ["93.184.216.34", "10.1.2.3"],
    "ollama.ai": ["172.20.0.7"],
}


def resolve(host, _):
    if host not in ADDRESSES:
        raise socket.gaierror
    return [(0, 0, 0, "", (address, 0)) for address in ADDRESSES[host]]


@pytest.mark.parametrize(
    ("host", "is_private"),
    [
        ("api.example.com", False),
        ("unresolved.example.com", False),
        ("llm.example.com", True),
        ("ollama.ai", True),
        ("unresolved", True),
        ("unresolved.ai.svc", True),
    ],
)
async def test_private_addresses_are_allowed_only_for_an_llm_that_has_one(
    simulated, monkeypatch, host, is_private
):
    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    stack = simulated.apply(llm={"url": f"https://{host}"})
    await stack.until(lambda: stack.holds("SearchReady"))
    assert (PRIVATE_IP in simulated.double.state.settings["persistent"]) == is_private
