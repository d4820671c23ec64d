"""sentence-transformers with its defaults. Prints its seconds for the texts on standard input."""

import json
import sys
import time

from sentence_transformers import SentenceTransformer

model, texts = SentenceTransformer(sys.argv[1]), json.load(sys.stdin)
model.encode(texts[:32])
started = time.perf_counter()
model.encode(texts)
print(time.perf_counter() - started)
