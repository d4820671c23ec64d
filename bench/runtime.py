"""onnxruntime alone. Prints the seconds that it takes for the texts on standard input.

Each core gets passages of its own, which is faster than having both work on one. Loading the model is not
timed, and neither is tokenizing or pooling.
"""

import json
import os
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy
import onnxruntime
from tokenizers import Tokenizer

with zipfile.ZipFile(sys.argv[1]) as archive:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(archive.read("model.onnx"), options)
    tokenizer = Tokenizer.from_str(archive.read("tokenizer.json").decode())


def embed(ids: numpy.ndarray) -> None:
    session.run(None, {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0})


tokens = [numpy.array([tokenizer.encode(text).ids]) for text in json.load(sys.stdin)]
started = time.perf_counter()
with ThreadPoolExecutor(os.cpu_count()) as pool:
    list(pool.map(embed, tokens))
print(time.perf_counter() - started)
