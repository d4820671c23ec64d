"""Runs in a pod: searches through the stack's Service, and prints one line for each attempt."""

import json
import os
import time
from urllib.request import Request, urlopen

search = {"name": "hybrid_search", "arguments": {"query": "reciprocal rank fusion", "k": 1}}
request = Request(
    os.environ["URL"],
    json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": search}).encode(),
    {
        "Accept": "application/json, text/event-stream",
        "Authorization": f"Bearer {os.environ['TOKEN']}",
        "Content-Type": "application/json",
    },
)
while True:
    try:
        with urlopen(request, timeout=30) as response:
            reply = response.read()
        print("found" if b"reciprocal-rank-fusion.md" in reply else reply)
    except Exception as error:
        print(repr(error))
    time.sleep(0.5)
