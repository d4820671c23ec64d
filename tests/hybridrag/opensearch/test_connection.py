import json
from contextlib import asynccontextmanager

import pytest
from opensearchpy import TransportError

from hybridrag.opensearch.connection import BREAKER_TRIES, connect_to
from testkit.servers.web import serve


@asynccontextmanager
async def short_of_memory(data_for, times):
    """Gives a client, and the requests that the server has had."""
    requests = []

    def respond(_, body):
        requests.append(body)
        reason = f"[parent] Data too large, data for [{data_for}] would be [1039605648/991.4mb]"
        refusal = {"error": {"type": "circuit_breaking_exception", "reason": reason}}
        status, reply = (429, refusal) if len(requests) <= times else (200, {"result": "created"})
        return status, {"Content-Type": "application/json"}, json.dumps(reply).encode()

    with serve(respond) as url:
        async with connect_to(url) as opensearch:
            yield opensearch, requests


async def test_a_request_that_the_breaker_turned_away_unread_is_sent_again():
    async with short_of_memory("<http_request>", times=2) as (opensearch, requests):
        assert await opensearch.index(index="notes", body={"body": "Owls"}) == {"result": "created"}
    assert requests == [b'{"body":"Owls"}'] * 3


@pytest.mark.parametrize(("data_for", "tries"), [("<http_request>", BREAKER_TRIES), ("<reused_arrays>", 1)])
async def test_a_breaker_that_stays_open_or_stops_a_request_midway_is_reported(data_for, tries):
    async with short_of_memory(data_for, times=100) as (opensearch, requests):
        with pytest.raises(TransportError, match="circuit_breaking_exception"):
            await opensearch.index(index="notes", body={"body": "Owls"})
    assert len(requests) == tries


async def test_each_request_takes_the_route_of_its_moment():
    """This rests on a private method of opensearch-py. Run it before raising the bound on that version."""

    def answering(name):
        def respond(request, _):
            reply = {"server": name, "login": request.headers["authorization"]}
            return 200, {"Content-Type": "application/json"}, json.dumps(reply).encode()

        return serve(respond)

    with answering("node") as url, answering("proxy") as proxy:
        routes = [
            {"headers": {"authorization": "old"}},
            {"headers": {"authorization": "new"}, "proxy": proxy},
        ]
        async with connect_to(url, iter(routes).__next__) as opensearch:
            assert await opensearch.info() == {"server": "node", "login": "old"}
            assert await opensearch.info() == {"server": "proxy", "login": "new"}
